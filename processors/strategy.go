package processors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// Strategy combines exchanges into one: the members of a group, the parts of a split, the replies of a multicast, or a
// message and the reply that enriches it.
type Strategy struct {
	// Add adds next to group, and returns the result. group is nil in the first call. Add may modify and return either
	// argument. It is also used to rebuild a saved group, so it should depend only on its arguments.
	Add func(ctx context.Context, group, next *route.Exchange) (*route.Exchange, error)
	// Complete, if set, is called after the last Add to give the group its final form.
	Complete func(group *route.Exchange) error

	show    func(group *route.Exchange) error // updates the body, so that an expression can read an open group
	mistake error
}

// Check returns an error if the strategy is invalid.
func (s Strategy) Check() error {
	if s.Add == nil && s.Complete != nil {
		return errors.New("a strategy with no Add combines nothing, so its Complete would never be called")
	}
	return s.mistake
}

// UseLatest keeps the last exchange.
func UseLatest() Strategy {
	return Strategy{Add: func(_ context.Context, _, next *route.Exchange) (*route.Exchange, error) { return next, nil }}
}

// Join keeps the first exchange, and sets its body to the text of all the bodies, separated by delimiter.
func Join(delimiter string) Strategy {
	return Strategy{
		Add: func(_ context.Context, group, next *route.Exchange) (_ *route.Exchange, err error) {
			if next.IsNull() {
				return cmp.Or(group, next), nil
			}
			text := route.Text(valueOf(next))
			if group == nil || group.IsNull() {
				group = cmp.Or(group, next)
				return group, group.SetValue(textio.Encoded{Data: text, Charset: textio.UTF8})
			}
			err = group.SetBody(append(append(group.Body(), delimiter...), text...))
			group.SetCharset(string(textio.UTF8))
			return group, err
		},
		Complete: func(group *route.Exchange) error { return group.SetValue(group.Value()) },
	}
}

// valueOf returns the body as the expression ${body} does, but without its schema.
func valueOf(ex *route.Exchange) any {
	if _, isText := ex.Value().(string); isText {
		if text, err := ex.Decoded(); err == nil {
			return ex.Verbatim(text)
		}
	}
	return ex.Value()
}

// GroupBodies keeps the first exchange, and sets its body to the list of all the bodies.
func GroupBodies() Strategy {
	return listOf(func(ex *route.Exchange) string { return java.JSON(valueOf(ex)) })
}

// groupedProperty marks a body that [GroupMessages] has made.
const groupedProperty = "CamelGroupedExchange"

type groupedMessage struct {
	Headers map[string]json.RawMessage `json:"headers"`
	Body    json.RawMessage            `json:"body"`
}

// GroupMessages makes a list with one object for each message. Each object has the members "headers" and "body".
// Splitting that list restores the messages.
func GroupMessages() Strategy {
	s := listOf(func(ex *route.Exchange) string {
		m := groupedMessage{map[string]json.RawMessage{}, json.RawMessage(java.JSON(valueOf(ex)))}
		for _, h := range ex.Headers {
			m.Headers[h.Name] = json.RawMessage(java.JSON(h.Value))
		}
		return route.Text(m)
	})
	asList := s.Complete
	s.Complete = func(group *route.Exchange) error {
		group.Headers = slices.DeleteFunc(group.Headers, func(h route.Header) bool { return h.Name != headername.WatermillID })
		group.Properties()[groupedProperty] = true
		return asList(group)
	}
	return s
}

func listOf(element func(*route.Exchange) string) Strategy {
	return Strategy{
		Add: func(_ context.Context, group, next *route.Exchange) (*route.Exchange, error) {
			if group == nil {
				return next, next.SetValue("[" + element(next) + "]")
			}
			list := group.Body()
			return group, group.SetBody(append(list[:len(list)-1], ","+element(next)+"]"...))
		},
		Complete: func(group *route.Exchange) error { return group.SetValue(route.JSON(group.Text())) },
	}
}

// add calls Add. It returns a panic as an error, and treats a nil result as an unchanged group.
func (s Strategy) add(ctx context.Context, group, next *route.Exchange) (result *route.Exchange, err error) {
	err = route.Try(ctx, route.ProcessorFunc(func(ctx context.Context, next *route.Exchange) (err error) {
		result, err = s.Add(ctx, group, next)
		return err
	}), next)
	if result == nil || err != nil {
		return group, err
	}
	route.Internal(private.Key).Succeed(result, next)
	return result, nil
}

func (s Strategy) complete(ctx context.Context, group *route.Exchange) error {
	if s.Complete == nil {
		return nil
	}
	return route.Try(ctx, route.ProcessorFunc(func(_ context.Context, group *route.Exchange) error { return s.Complete(group) }), group)
}

// merge replaces ex with the combination of original and reply.
func (s Strategy) merge(ctx context.Context, ex, original, reply *route.Exchange) error {
	group, err := s.add(ctx, nil, original.Copy())
	if err == nil {
		group, err = s.add(ctx, group, reply)
	}
	if err == nil && group != nil {
		err = s.complete(ctx, group)
		original = group
	}
	ex.Become(original)
	return err
}

// UseOriginal keeps the exchange that a split, a multicast or an enrich began with.
func UseOriginal() Strategy {
	return Strategy{Add: func(context.Context, *route.Exchange, *route.Exchange) (*route.Exchange, error) { return nil, nil }}
}
