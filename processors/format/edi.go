package format

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/edi/edibody"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// HL7 is version 2 in its usual spelling, with pipes. Expressions read such a body whether or not it has been unmarshalled,
// so Unmarshal keeps its bytes: it checks the message, and sets Camel's headers such as CamelHL7MessageType. Marshal leaves
// HL7 as it is, and writes JSON that has the form in which expressions see a message.
type HL7 struct {
	// Lenient leaves out the check of a batch's counts, and that MSH has a message type.
	Lenient bool
}

// hl7Headers are the fields of MSH that Camel makes headers of.
var hl7Headers = []struct {
	name             string
	field, component int
}{
	{"SendingApplication", 3, 1}, {"SendingFacility", 4, 1}, {"ReceivingApplication", 5, 1}, {"ReceivingFacility", 6, 1}, {"Timestamp", 7, 1},
	{"MessageType", 9, 1}, {"TriggerEvent", 9, 2}, {"MessageControl", 10, 1}, {"ProcessingId", 11, 1}, {"VersionId", 12, 1}, {"Charset", 18, 1},
}

// Unmarshal checks the body.
func (h HL7) Unmarshal(ctx context.Context, ex *route.Exchange) error {
	m, err := check(ctx, ex, edi.HL7, h.Lenient)
	if m == nil {
		return err
	}
	msh := edi.Find(m.Text, edi.HL7, "MSH")
	if !h.Lenient && msh.Name != "" && msh.Value(9, 1) == "" {
		return edibody.Fail(&edi.Error{Format: edi.HL7, Segment: 1, Offset: msh.Offset, Problem: "MSH-9 has no message type"})
	}
	for _, h := range hl7Headers {
		if ex.Headers.Delete("CamelHL7" + h.name); msh.Value(h.field, h.component) != "" {
			ex.Headers.Add("CamelHL7"+h.name, strings.Clone(msh.Value(h.field, h.component))) // a slice would keep the whole message in memory
		}
	}
	if security := msh.Value(8, 1); security != "" { // senders put passwords there
		ex.Hide(route.HiddenHeader{Header: route.Header{Name: "CamelHL7Security", Value: strings.Clone(security)}, Secret: true})
	}
	return nil
}

// Marshal writes the body.
func (HL7) Marshal(ctx context.Context, ex *route.Exchange) error {
	return Interchange{}.marshal(ctx, ex, edi.HL7)
}

// check returns the body's segments, or nil if it is null, a stream, or not sound.
func check(ctx context.Context, ex *route.Exchange, f edi.Format, lenient bool) (m *edi.Message, err error) {
	if ex.IsNull() {
		return nil, nil
	} else if ex.Stream() == nil {
		if m, err = edibody.Read(ctx, ex); err != nil {
			return nil, err
		}
	}
	for u, err := range edibody.Walk(ex) {
		switch {
		case err == nil && u.Header().Format != f:
			return nil, edibody.Fail(fmt.Errorf("it is %s, and not %s", u.Header().Format, f))
		case lenient && m != nil:
			return m, nil
		case err != nil:
			return nil, err
		case u.Fault != nil && !lenient:
			return nil, edibody.Fail(u.Fault)
		}
	}
	return m, nil
}

// Interchange is what [EDIFACT] and [X12] share. Unmarshal keeps the bytes, checks every count and control number, and gives a
// body of one message the headers that a split would. Marshal leaves EDI as it is, and writes JSON that has the form in
// which expressions see a message.
//
// With a Sender and a Receiver, Marshal puts the body's messages into one new envelope, in the place of any that they had,
// and writes their trailers. The body may then be a list of messages too.
type Interchange struct {
	// Lenient leaves out the check of counts and control numbers.
	Lenient bool
	// Sender and Receiver give an ID, with an optional qualifier after a colon, as in 4000001000005:14.
	Sender, Receiver route.Expression
	// ControlNumber may be nil. The default comes from the clock.
	ControlNumber route.Expression
	// Version is EDIFACT's syntax, as in UNOC:3, or X12's GS-8, as in 004010. The default is that of the old envelope.
	Version string
	// GroupType is X12's GS-1. The default follows from the old envelope or the messages' type.
	GroupType string
	// Test marks the interchange as one.
	Test bool
}

// EDIFACT is UN/EDIFACT, with the separators that UNA gives. See [Interchange].
type EDIFACT struct{ Interchange }

// Unmarshal checks the body.
func (e EDIFACT) Unmarshal(ctx context.Context, ex *route.Exchange) error {
	return e.unmarshal(ctx, ex, edi.EDIFACT)
}

// Marshal writes the body.
func (e EDIFACT) Marshal(ctx context.Context, ex *route.Exchange) error {
	return e.marshal(ctx, ex, edi.EDIFACT)
}

// X12 is ASC X12, with the separators that ISA gives. See [Interchange].
type X12 struct{ Interchange }

// Unmarshal checks the body.
func (x X12) Unmarshal(ctx context.Context, ex *route.Exchange) error {
	return x.unmarshal(ctx, ex, edi.X12)
}

// Marshal writes the body.
func (x X12) Marshal(ctx context.Context, ex *route.Exchange) error {
	return x.marshal(ctx, ex, edi.X12)
}

// Check returns the mistake in the settings.
func (i Interchange) Check() error {
	if (i.Sender == nil) != (i.Receiver == nil) || i.Sender == nil && (i.ControlNumber != nil || i.Version != "" || i.GroupType != "" || i.Test) {
		return errors.New("a new envelope needs a sender and a receiver")
	}
	return errors.Join(route.Check(i.Sender), route.Check(i.Receiver), route.Check(i.ControlNumber))
}

func (i Interchange) unmarshal(ctx context.Context, ex *route.Exchange, f edi.Format) error {
	if m, err := check(ctx, ex, f, i.Lenient); m == nil {
		return err
	}
	var headers route.Headers
	for u, err := range edibody.Walk(ex) {
		if err != nil || u.IsMessage() && headers != nil {
			return nil //nolint:nilerr // only a lenient check lets such a body through, and it then has no one envelope
		} else if u.IsMessage() {
			headers = u.Part().Headers
		}
	}
	for _, h := range headers {
		ex.Headers.Set(h.Name, h.Value)
	}
	return nil
}

func (i Interchange) marshal(ctx context.Context, ex *route.Exchange, f edi.Format) error {
	if ex.IsNull() {
		return nil
	}
	texts, isJSON, err := spelled(ex, f)
	if err != nil {
		return err
	}
	text := strings.Join(texts, "")
	if i.Sender != nil {
		if text, err = i.wrap(ctx, ex, f, texts); err != nil {
			return err
		}
	}
	if m, err := edi.Parse(text); err != nil {
		return edibody.Fail(err)
	} else if m.Format != f {
		return edibody.Fail(fmt.Errorf("it is %s, and not %s", m.Format, f))
	} else if !isJSON && i.Sender == nil {
		return nil
	}
	return ex.SetValue(text)
}

// spelled returns the body's text, or that of each message in a body that is JSON.
func spelled(ex *route.Exchange, f edi.Format) (texts []string, isJSON bool, _ error) {
	text, err := ex.Decoded()
	if err != nil || !jsondoc.IsContainer(text) {
		return []string{text}, false, err
	}
	root, err := parse(ex)
	if err != nil {
		return nil, true, err
	}
	for element := range root.Children() {
		if root.Kind() != jsondoc.Array || element.Kind() != jsondoc.String {
			if text, err = edi.FromJSON(f, root); err != nil {
				return nil, true, edibody.Fail(err)
			}
			return []string{text}, true, nil
		}
		texts = append(texts, element.Text())
	}
	return texts, true, nil
}

func (i Interchange) wrap(ctx context.Context, ex *route.Exchange, f edi.Format, texts []string) (string, error) {
	e := edi.Envelope{Version: i.Version, GroupType: i.GroupType, Test: i.Test}
	for to, from := range map[*string]route.Expression{&e.Sender: i.Sender, &e.Receiver: i.Receiver, &e.ControlNumber: i.ControlNumber} {
		if from == nil {
			continue
		}
		v, err := from.Evaluate(ctx, ex)
		if *to = route.Text(v); err != nil {
			return "", err
		} else if *to == "" {
			return "", route.Permanent(errors.New("the message gives no text for the envelope's sender, receiver or control number"))
		}
	}
	text, err := e.Wrap(f, texts, time.Now())
	if err != nil {
		return "", edibody.Fail(err)
	}
	return text, nil
}
