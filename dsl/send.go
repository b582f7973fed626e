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

// To sends the exchange to uri, and continues once the destination has confirmed it. An option's value may be a
// [Simple] template, as in file:out?fileName=${header.id}.json.
func (c *Chain) To(uri string) *Chain { return c.add("to "+label(uri), sender(uri, false)).leading() }

// ToD is like [Chain.To], but the destination's name may be a [Simple] template too, as in
// kafka:orders.${header.region}. Text from a message cannot change the scheme or add an option. If the whole URI is a
// template, the restrictions of [Addresses] apply to its result.
func (c *Chain) ToD(uri string) *Chain { return c.add("toD "+label(uri), sender(uri, true)).leading() }

// RoutingSlip sends the exchange to each of the endpoints that e gives, in turn. See [Addresses].
func (c *Chain) RoutingSlip(e route.Expression) *Chain {
	return c.add("routingSlip", func(b builder) (route.Processor, error) { return processors.RoutingSlip(b.recipients(e)), nil })
}

// DynamicRouter sends the exchange to the endpoints that e gives, and evaluates e again until it gives no endpoint.
func (c *Chain) DynamicRouter(e route.Expression) *Chain {
	return c.add("dynamicRouter", func(b builder) (route.Processor, error) { return processors.DynamicRouter(b.recipients(e)), nil })
}

// Enrich calls the endpoint that uri gives, as [Chain.ToD] would, and combines the exchange with the reply by using s.
// With the zero Strategy, the reply replaces the message.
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

// uriTemplate returns the text of e if e is a constant or a Simple template. ok reports whether that text is a URI with
// a fixed scheme.
func uriTemplate(e route.Expression) (text string, ok bool) {
	if v, constant := lang.ConstantOf(e); constant {
		text = route.Text(v)
	} else if t, isTemplate := e.(*lang.Template); isTemplate {
		text = t.Source()
	}
	_, err := route.ParseURI(text)
	return text, err == nil
}

// label returns a URI in a form that is safe to log.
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

// filler returns a function that evaluates the templates in u for an exchange. It leaves alone the options whose
// templates the component evaluates itself.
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

// ending makes a send return its message to Watermill as a produced message, if the send ends a route that uses
// [Chain.AsHandler].
func (b builder) ending(send route.Processor) route.Processor {
	if !b.last {
		return send
	}
	return route.Internal(private.Key).Last(b.Scope, send)
}

// computed wraps open, which opens a destination that is computed from a message, so that interceptors apply to the
// send. Each send is wrapped in a sequence, which keeps it in order with the sends that call other routes. All the
// sends share one step name, because their URIs contain text from a message.
func (b builder) computed(name string, open func(route.URI) (route.Processor, error)) func(route.URI) (route.Processor, error) {
	b.rules.expectAnySend()
	return func(u route.URI) (route.Processor, error) {
		to, err := open(u)
		return b.Sequence(route.Step{Name: name, Processor: b.rules.onSend(b, u.String(), b.ending(to))}), err
	}
}

// Addresses is an expression that gives endpoint URIs, together with the options of [processors.Recipients]. A step
// that expects Addresses also accepts a plain expression, and then uses the default options.
//
// A constant may name any endpoint. A URI that comes from a message may only name a channel: it cannot have options,
// and its scheme must be in Schemes. The default Schemes are direct, seda, mock, log, kafka, amqp and rabbitmq.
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

// sendToOne sends to the single URI that e gives. If e gives none, nothing is sent.
func (b builder) sendToOne(e route.Expression) route.Processor {
	a := addresses(e)
	a.Delimiter = "false"
	return processors.RoutingSlip(b.recipients(a))
}
