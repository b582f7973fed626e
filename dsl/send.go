package dsl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// To sends the exchange to uri, and goes on once it is safe there. An option's value may be a
// [Simple] template, as in file:out?fileName=${header.id}.json.
func (c *Chain) To(uri string) *Chain { return c.add("to "+label(uri), sender(uri, false)).leading() }

// ToD is [Chain.To] for a destination whose name is a [Simple] template too, as in
// kafka:orders.${header.region}. Text from a message cannot change the scheme or add an option. A
// template that is the whole URI gives one of the [Addresses].
func (c *Chain) ToD(uri string) *Chain { return c.add("toD "+label(uri), sender(uri, true)).leading() }

// RoutingSlip sends the exchange to each of the endpoints that e gives, in turn. See [Addresses].
func (c *Chain) RoutingSlip(e route.Expression) *Chain {
	return c.add("routingSlip", func(b builder) (route.Processor, error) { return processors.RoutingSlip(b.recipients(e)), nil })
}

// DynamicRouter sends the exchange to the endpoints that e gives, and asks again until there are none.
func (c *Chain) DynamicRouter(e route.Expression) *Chain {
	return c.add("dynamicRouter", func(b builder) (route.Processor, error) { return processors.DynamicRouter(b.recipients(e)), nil })
}

// Enrich calls the endpoint that uri gives, as [Chain.ToD] would, and has the strategy combine the
// exchange with the reply. With the zero strategy the reply takes its place.
func (c *Chain) Enrich(uri route.Expression, s processors.Strategy) *Chain {
	return c.add("enrich", func(b builder) (route.Processor, error) {
		b.fail(s.Check())
		route.Internal(private.Key).LooksUp(b.Scope)
		if template, ok := uriTemplate(uri); ok {
			return processors.Enrich(b.send(template, true), s), nil
		}
		return processors.Enrich(b.sendToOne(uri), s), nil
	})
}

// PollEnrich takes a message from the seda: or file: endpoint that uri gives. See [processors.PollEnrich].
func (c *Chain) PollEnrich(uri route.Expression, timeout time.Duration, s processors.Strategy) *Chain {
	return c.add("pollEnrich", func(b builder) (route.Processor, error) {
		template, ok := uriTemplate(b.value(uri))
		if !ok {
			return nil, errors.New("pollEnrich: the endpoint must start with a fixed scheme, as in file:in?fileName=${header.name}")
		}
		u, _ := route.ParseURI(template)
		where, templateErr := b.filler(u)
		open, err := b.Poller(u, b.fillsIn(u))
		return processors.PollEnrich(func(ctx context.Context, ex *route.Exchange) (route.Poller, error) {
			filled, err := where(ctx, ex)
			if err != nil {
				return nil, err
			}
			return open(filled)
		}, timeout, s), errors.Join(templateErr, err, s.Check())
	})
}

// uriTemplate returns the URI that e is a constant or a template of, if its scheme is fixed.
func uriTemplate(e route.Expression) (text string, ok bool) {
	if v, constant := lang.ConstantOf(e); constant {
		text = route.Text(v)
	} else if t, isTemplate := e.(*lang.Template); isTemplate {
		text = t.Source()
	}
	_, err := route.ParseURI(text)
	return text, err == nil
}

// label returns a URI as logs may show it.
func label(uri string) string {
	u, err := route.ParseURI(uri)
	if err != nil && strings.HasPrefix(uri, "$") {
		return uri
	}
	return u.String()
}

func sender(uri string, dynamic bool) buildFunc {
	return func(b builder) (route.Processor, error) { return b.send(uri, dynamic), nil }
}

func isTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "$simple{")
}

func (b builder) fillsIn(u route.URI) func(route.URIOption) bool {
	return func(o route.URIOption) bool { return b.FillsIn(u.Scheme, o) }
}

// filler returns what completes u for an exchange, and leaves the component's own templates as they are.
func (b builder) filler(u route.URI) (func(context.Context, *route.Exchange) (route.URI, error), error) {
	isOwn := func(o route.URIOption) bool { return isTemplate(o.Value) && !b.FillsIn(u.Scheme, o) }
	own := slices.DeleteFunc(slices.Clone(u.Options), func(o route.URIOption) bool { return !isOwn(o) })
	u.Options = slices.DeleteFunc(slices.Clone(u.Options), isOwn)
	fill, err := lang.URI(u, b.PathKind(u.Scheme))
	return func(ctx context.Context, ex *route.Exchange) (route.URI, error) {
		filled, err := fill(ctx, ex)
		filled.Options = append(filled.Options, own...)
		return filled, err
	}, err
}

func (b builder) send(uri string, dynamic bool) route.Processor {
	u, err := route.ParseURI(uri)
	incomplete := isTemplate(u.Path) && b.PathKind(u.Scheme) != route.LiteralPath
	switch {
	case err != nil && dynamic && strings.HasPrefix(uri, "$"):
		whole, err := lang.Simple(uri)
		if b.fail(err); err != nil {
			return nil
		}
		return b.sendToOne(whole)
	case err != nil:
	case incomplete && !dynamic:
		err = fmt.Errorf("%s: only toD fills in the name of a destination", u)
	case !incomplete && !slices.ContainsFunc(u.Options, b.fillsIn(u)):
		to, err := b.To(u)
		b.fail(err)
		return b.rules.onSend(b, b.Label(u), b.ending(to))
	default:
		where, templateErr := b.filler(u)
		open, err := b.Dynamic(u, b.fillsIn(u))
		b.fail(errors.Join(templateErr, err))
		return processors.ToD(where, b.computed("toD "+u.String(), open))
	}
	b.fail(err)
	return nil
}

// ending makes a send a produced message, if it ends a route that has [Chain.AsHandler].
func (b builder) ending(send route.Processor) route.Processor {
	if !b.last {
		return send
	}
	return route.Internal(private.Key).Last(b.Scope, send)
}

// computed returns open for destinations that are known only when a message comes. As a sequence of
// its own, each keeps order with those that call routes. They go by one name, since their own hold
// text from a message.
func (b builder) computed(name string, open func(route.URI) (route.Processor, error)) func(route.URI) (route.Processor, error) {
	b.rules.expectAnySend()
	return func(u route.URI) (route.Processor, error) {
		to, err := open(u)
		return b.Sequence(route.Step{Name: name, Processor: b.rules.onSend(b, u.String(), b.ending(to))}), err
	}
}

// Addresses is an expression that gives endpoints, with the options of [processors.Recipients]. Any
// other expression stands for one with the defaults.
//
// A constant may name any endpoint. What a message gives may only name a channel, with no options,
// of one of the Schemes: by default direct, seda, mock, log, kafka, amqp and rabbitmq.
type Addresses struct {
	route.Expression
	Delimiter     string
	IgnoreInvalid bool
	Schemes       []string
}

func addresses(e route.Expression) Addresses {
	a, ok := e.(Addresses)
	if !ok {
		a.Expression = e
	}
	if a.Schemes == nil {
		a.Schemes = []string{"direct", "seda", "mock", "log", "kafka", "amqp", "rabbitmq"}
	}
	return a
}

func (b builder) recipients(e route.Expression) processors.Recipients {
	a := addresses(e)
	r := processors.Recipients{Addresses: b.value(a.Expression), Delimiter: a.Delimiter, IgnoreInvalid: a.IgnoreInvalid}
	fixed := map[string]route.Processor{}
	if v, ok := lang.ConstantOf(a.Expression); ok && !a.IgnoreInvalid {
		for _, uri := range r.Split(v) {
			fixed[uri] = b.Sequence(route.Step{Name: "to " + label(uri), Processor: b.send(uri, false)})
		}
	}
	var open func(route.URI) (route.Processor, error)
	if len(fixed) == 0 {
		open = processors.Cached(b.computed("to a computed address", route.Internal(private.Key).Computed(b.Scope)))
	}
	r.Open = func(address string) (route.Processor, error) {
		if to := fixed[address]; to != nil {
			return to, nil
		}
		u, err := lang.Address(address, a.Schemes)
		if err != nil {
			return nil, err
		}
		return open(u)
	}
	return r
}

// sendToOne sends to the one address that e gives, if it gives any.
func (b builder) sendToOne(e route.Expression) route.Processor {
	a := addresses(e)
	a.Delimiter = "false"
	return processors.RoutingSlip(b.recipients(a))
}
