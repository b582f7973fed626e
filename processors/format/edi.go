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

// HL7 is HL7 version 2 in its usual pipe-delimited encoding.
//
// Expressions can read an HL7 body whether or not it has been unmarshalled, so Unmarshal keeps the bytes. It checks the
// message, and sets Camel's headers such as CamelHL7MessageType. Marshal leaves an HL7 body unchanged. It converts a
// JSON body to HL7, if the JSON has the structure in which expressions see a message.
type HL7 struct {
	// Lenient skips the checks that a batch's counts are right and that MSH has a message type.
	Lenient bool
}

// hl7Headers lists the MSH fields that Camel copies into headers.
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
			// Clone the value, because a substring would keep the whole message in memory.
			ex.Headers.Add("CamelHL7"+h.name, strings.Clone(msh.Value(h.field, h.component)))
		}
	}
	if security := msh.Value(8, 1); security != "" { // senders put passwords in MSH-8
		ex.Hide(route.HiddenHeader{Header: route.Header{Name: "CamelHL7Security", Value: strings.Clone(security)}, Secret: true})
	}
	return nil
}

// Marshal writes the body.
func (HL7) Marshal(ctx context.Context, ex *route.Exchange) error {
	return Interchange{}.marshal(ctx, ex, edi.HL7)
}

// check validates the body and returns the parsed message. The message is nil if the body is null, a stream, or
// invalid.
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

// Interchange is the options that [EDIFACT] and [X12] share.
//
// Unmarshal keeps the bytes, and checks every count and control number. If the body contains exactly one message, it
// also sets the headers that a split would set. Marshal leaves an EDI body unchanged. It converts a JSON body to EDI,
// if the JSON has the structure in which expressions see a message.
//
// If Sender and Receiver are set, Marshal puts the body's messages into one new envelope, which replaces any that they
// had, and writes their trailers. The body may then also be a list of messages.
type Interchange struct {
	// Lenient skips the check of counts and control numbers.
	Lenient bool
	// Sender and Receiver give an ID, with an optional qualifier after a colon, as in 4000001000005:14.
	Sender, Receiver route.Expression
	// ControlNumber gives the new envelope's control number. If it is nil, the number is derived from the clock.
	ControlNumber route.Expression
	// Version is EDIFACT's syntax identifier, such as UNOC:3, or X12's GS-8, such as 004010. The default is the old
	// envelope's version.
	Version string
	// GroupType is X12's GS-1. The default is derived from the old envelope or from the messages' type.
	GroupType string
	// Test marks the new envelope as a test interchange.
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

// Check returns an error if the options are invalid.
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
			return nil //nolint:nilerr // a body with several messages, or a malformed one under Lenient, has no single set of headers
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
	texts, isJSON, err := messageTexts(ex, f)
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

// messageTexts returns the body as EDI text. A JSON list of strings gives one text for each string, other JSON is
// converted to EDI, and any other body is returned as it is.
func messageTexts(ex *route.Exchange, f edi.Format) (texts []string, isJSON bool, _ error) {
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
			return "", route.Permanent(errors.New("the envelope's sender, receiver or control number is empty for this message"))
		}
	}
	text, err := e.Wrap(f, texts, time.Now())
	if err != nil {
		return "", edibody.Fail(err)
	}
	return text, nil
}
