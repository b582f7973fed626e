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

// Strategy combines exchanges into one: the members of a group, the parts of a split, the replies
// of a multicast, or a message and what enriches it.
type Strategy struct {
	// Add returns the group with next in it. At first group is nil. It may change and return either.
	// A group that has been saved is rebuilt with it, so it should depend on nothing else.
	Add func(ctx context.Context, group, next *route.Exchange) (*route.Exchange, error)
	// Complete, if set, gives the group its final form.
	Complete func(group *route.Exchange) error

	show    func(group *route.Exchange) error // brings the body up to date, for an expression
	mistake error
}

// Check returns the mistake in a strategy that was built wrongly.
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

// Join keeps the first exchange, with all the bodies as text and the delimiter between them.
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

// GroupBodies keeps the first exchange, with the bodies as a list.
func GroupBodies() Strategy {
	return listOf(func(ex *route.Exchange) string { return java.JSON(valueOf(ex)) })
}

// groupedProperty marks a body that [GroupMessages] has made.
const groupedProperty = "CamelGroupedExchange"

type groupedMessage struct {
	Headers map[string]json.RawMessage `json:"headers"`
	Body    json.RawMessage            `json:"body"`
}

// GroupMessages makes a list of objects that each have "headers" and "body". A split of that list
// gives the messages back.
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

// add is Add with a panic as an error, and a nil result as no change.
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

// merge makes ex the combination of original and reply.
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
