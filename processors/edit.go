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

// Change is one modification made by [Edit]. Exactly one of Set, Add and Remove must be set, to a path such as PID-5-1.
type Change struct {
	// Set is the field or component that receives Value. What is replaced depends on the value:
	//   - Text replaces only the first value, as in HAPI.
	//   - A structure such as {"c1": "Doe", "c2": "Jo"} replaces the repeat.
	//   - A list of structures replaces the whole field.
	Set string
	// Add is either a field, which gets Value as one more repeat, or the name of a new segment. A new segment is
	// inserted after the segment that After names, or at the end of the message if After is empty. The Value of a new
	// segment is nil or a structure such as {"f1": 1, "f3": "text"}.
	Add, After string
	// Remove is a segment or a numbered repeat to delete, or a field or component to empty.
	Remove string
	Value  route.Expression
}

// Edit changes an HL7 v2, EDIFACT or X12 body. All other bytes are kept, except that the segment count in UNT or SE is
// updated. Every value is evaluated on the message as it was before the step. If any change fails, none is applied.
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

// Check returns an error if the change is invalid.
func (c Change) Check() error {
	_, err := c.compile()
	return err
}

func (c Change) compile() (editFunc, error) {
	source := c.Set + c.Add + c.Remove
	if source == "" || source != c.Set && source != c.Add && source != c.Remove {
		return nil, errors.New("edit: each change needs exactly one of set, add and remove")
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
		err = errors.New("after names the segment that a new segment follows; give segment names in both add and after, such as NTE and OBX")
	case addsSegment && len(c.Add) > 3:
		err = errors.New("to add a segment, give only its name in add, and use after for its position")
	case addsSegment:
		return func(m *edi.Message, v edi.Value) (*edi.Message, error) { return m.AddSegment(p, after, v) }, nil
	case c.Remove != "" && c.Value != nil:
		err = errors.New("remove takes no value")
	case c.Remove != "":
		return func(m *edi.Message, _ edi.Value) (*edi.Message, error) { return m.Remove(p) }, nil
	case p.IsSegment() || c.Value == nil:
		err = errors.New("the change needs a field, such as PID-5, and an expression for its value")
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
