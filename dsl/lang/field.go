package lang

import (
	"context"
	"fmt"
	"iter"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/edi/edibody"
	"github.com/sakia-go/sakia/internal/parts"
	"github.com/sakia-go/sakia/route"
)

// Field compiles a path that selects a value in an HL7 v2, EDIFACT or X12 body. It implements Camel's hl7terser, and
// accepts HAPI's paths, such as /.PID-3(1)-1. Segments and repeats count from 0, and fields and components from 1.
// Further forms are:
//
//   - NAD[BY]-2 selects from the NAD segment whose first field is BY.
//   - OBR(1)/OBX-5 selects from the first OBX under the second OBR.
//   - (*) instead of an index gives a list of all the matches.
//
// An empty or missing value is nil. As a predicate, a path is true if it has a value.
func Field(path string) (route.Expression, error) {
	p, err := edi.ParsePath(path)
	if err != nil {
		return nil, fmt.Errorf("field %q: %w", path, err)
	}
	return field{p}, nil
}

type field struct{ path edi.Path }

func (f field) Source() string { return f.path.String() }

func (f field) Condition() (route.Expression, error) {
	return route.ExpressionFunc(func(ctx context.Context, ex *route.Exchange) (any, error) {
		v, err := f.values(ctx, ex)
		list, isList := v.([]any)
		for _, each := range list {
			if each != nil {
				return true, err
			}
		}
		return v != nil && !isList, err
	}), nil
}

func (f field) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	v, err := f.values(ctx, ex)
	if list, ok := v.([]any); ok {
		return route.JSON(route.Text(list)), err
	}
	return v, err
}

// values returns nil, a string, or a list whose elements are nil or strings.
func (f field) values(ctx context.Context, ex *route.Exchange) (any, error) {
	if ex.Text() == "" { // null, or a copy with headers only
		return nil, nil
	}
	m, err := edibody.Read(ctx, ex)
	if err != nil {
		return nil, fmt.Errorf("field %q: %w", f.path, err)
	}
	values, err := m.Get(f.path)
	if err != nil {
		return nil, route.Permanent(fmt.Errorf("field %q: %w", f.path, err))
	}
	list := make([]any, max(len(values), 1))
	for i, v := range values {
		if v != "" {
			list[i] = v
		}
	}
	if f.path.IsList() {
		return list[:len(values)], nil
	}
	return list[0], nil
}

// Messages returns an expression for a split that gives the messages of an HL7 batch, or of EDIFACT or X12
// interchanges. It keeps one message in memory at a time, so a streaming split can use it on a file of any size.
//
// Each part carries the values of its envelopes in headers such as edi_sender and edi_type. An EDIFACT or X12 part is a
// complete interchange with one message, because only the envelope defines the separators and the charset.
//
// A wrong count or control number in a message fails only that part. The same error in a group or an interchange fails
// the whole body, before any part is routed.
func Messages() route.Expression { return messages{} }

type messages struct{}

func (m messages) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	all := []string{}
	for part, err := range m.Parts(ctx, ex) {
		var text string
		if err == nil {
			text, err = part.(parts.Part).Text()
		}
		if all = append(all, text); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (messages) Parts(_ context.Context, ex *route.Exchange) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		if ex.IsNull() {
			return
		}
		for u, err := range edibody.Walk(ex) {
			if err == nil && !u.IsMessage() && u.Fault != nil {
				err = edibody.Fail(u.Fault)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
		for u, err := range edibody.Walk(ex) {
			if err != nil {
				yield(nil, err)
			} else if u.IsMessage() && !yield(u.Part(), nil) {
				return
			}
		}
	}
}
