package processors

import (
	"context"
	"errors"
	"fmt"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/edi/edibody"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// Change is one thing that [Edit] does. Exactly one of Set, Add and Remove is a path, such as PID-5-1.
type Change struct {
	// Set gives a field or a component the Value. Text takes the place of its first value alone, as in HAPI. A
	// structure such as {"c1": "Doe", "c2": "Jo"} takes the place of the repeat, and a list of those that of the field.
	Set string
	// Add gives a field one more repeat. Or it is the name of a new segment, which goes After another or else to the end of
	// the message, and whose Value is nil or a structure such as {"f1": 1, "f3": "text"}.
	Add, After string
	// Remove takes out a segment or a numbered repeat, and empties a field or a component.
	Remove string
	Value  route.Expression
}

// Edit changes a body of HL7 v2, EDIFACT or X12, and leaves every other byte alone, but for the count of segments in UNT or SE.
// Each value is computed on the message as it came to the step. If a change fails, none is made.
func Edit(changes ...Change) (route.Processor, error) {
	edits, errs := make([]editFunc, len(changes)), make([]error, len(changes))
	for i, c := range changes {
		edits[i], errs[i] = c.compile()
	}
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		if ex.IsNull() {
			return nil
		}
		before, err := edibody.Read(ctx, ex)
		if err != nil {
			return err
		}
		m := before
		for i, c := range changes {
			v, err := c.value(ctx, ex)
			if err != nil {
				return err
			} else if m, err = edits[i](m, v); err != nil {
				return java.Raise(java.IllegalArgument, fmt.Errorf("%s: %w", c.Set+c.Add+c.Remove, err))
			}
		}
		return edibody.Write(ex, before, m)
	}), errors.Join(errs...)
}

type editFunc func(*edi.Message, edi.Value) (*edi.Message, error)

// Check returns the mistake in a change.
func (c Change) Check() error {
	_, err := c.compile()
	return err
}

func (c Change) compile() (editFunc, error) {
	source := c.Set + c.Add + c.Remove
	if source == "" || source != c.Set && source != c.Add && source != c.Remove {
		return nil, errors.New("edit: a change has one of set, add and remove")
	}
	p, err := edi.ParsePath(source)
	var after *edi.Path
	if c.After != "" && err == nil {
		after = new(edi.Path)
		*after, err = edi.ParsePath(c.After)
	}
	addsSegment := c.Add != "" && p.IsSegment()
	switch {
	case err != nil:
	case after != nil && (!addsSegment || !after.IsSegment()):
		err = errors.New("after names the segment that a new segment follows")
	case addsSegment && len(c.Add) > 3:
		err = errors.New("add takes a new segment's name alone, and after gives its place")
	case addsSegment:
		return func(m *edi.Message, v edi.Value) (*edi.Message, error) { return m.AddSegment(p, after, v) }, nil
	case c.Remove != "" && c.Value != nil:
		err = errors.New("remove takes no value")
	case c.Remove != "":
		return func(m *edi.Message, _ edi.Value) (*edi.Message, error) { return m.Remove(p) }, nil
	case p.IsSegment() || c.Value == nil:
		err = errors.New("it needs a field, as in PID-5, and an expression for its value")
	case c.Add != "":
		return func(m *edi.Message, v edi.Value) (*edi.Message, error) { return m.AddRepeat(p, v) }, nil
	default:
		return func(m *edi.Message, v edi.Value) (*edi.Message, error) { return m.Set(p, v) }, nil
	}
	return nil, fmt.Errorf("edit: %s: %w", source, err)
}

func (c Change) value(ctx context.Context, ex *route.Exchange) (edi.Value, error) {
	if c.Value == nil {
		return edi.Value{}, nil
	}
	v, err := c.Value.Evaluate(ctx, ex)
	if structure, ok := java.Of(v).(jsondoc.Value); ok {
		return edi.Value{Structure: &structure}, err
	}
	return edi.Value{Text: textio.Valid(route.Text(v))}, err
}
