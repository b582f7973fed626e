package dsl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// rules holds the settings that apply to a whole route: error handling, completions, interceptors and message history.
// They are either set on the route itself or shared through [Rules].
type rules struct {
	handler          *handler
	clauses          []clause
	completions      []completion
	each, from, send []Interception
	history          bool
}

// Rules starts a set of rules that several routes can share, like Camel's routeConfiguration. The chain accepts an
// error handler, [Chain.OnException], [Chain.OnCompletion], the Intercept methods and [Chain.MessageHistory]. See
// [Chain.Apply].
func Rules() *Chain { return &Chain{kind: kindRules, place: caller(1)} }

// Apply adds the rules to routes, which must have been built with this package, and returns routes. A route's own error
// handler and clauses take precedence.
//
// The rules' steps are built separately for each route. To keep tap IDs unique, a wire tap among them that has an ID
// gets the route's ID appended, as in audit.orders.
func (c *Chain) Apply(routes ...route.Definition) []route.Definition {
	for _, r := range routes {
		to := r.(interface{ chain() *Chain }).chain()
		if to.mistakes = append(to.mistakes, c.mistakes...); c.kind != kindRules || c.nodes != nil {
			to.mistakes = append(to.mistakes, route.At(c.place, fmt.Errorf("Apply needs a chain that starts with %s and has no steps", kindRules)))
		}
		own, shared := &to.rules, c.rules
		own.handler, own.history = cmp.Or(own.handler, shared.handler), own.history || shared.history
		own.clauses, own.completions = append(own.clauses, shared.clauses...), append(own.completions, shared.completions...)
		own.each, own.from, own.send = append(own.each, shared.each...), append(own.from, shared.from...), append(own.send, shared.send...)
	}
	return routes
}

func (c *Chain) chain() *Chain { return c }

// rule records an error unless c is a route or was started with [Rules]. It returns the source location of the call.
func (c *Chain) rule(method string) string {
	place := c.here()
	if c.kind != kindRoute && c.kind != kindRules {
		c.mistakes = append(c.mistakes, route.At(place, fmt.Errorf("%s belongs on the route, not on nested steps", method)))
	}
	return place
}

// MessageHistory records each step that an exchange enters, in [processors.HistoryProperty].
func (c *Chain) MessageHistory() *Chain {
	c.rule("MessageHistory")
	c.rules.history = true
	return c
}

type completion struct {
	processors.Completion
	steps *Chain
}

// OnCompletion runs steps when the routing of an exchange has ended. o.Steps is ignored.
func (c *Chain) OnCompletion(o processors.Completion, steps *Chain) *Chain {
	c.rule("OnCompletion")
	c.rules.completions = append(c.rules.completions, completion{o, steps})
	return c
}

// Interception describes steps that are inserted into a route without being written in it: before every step, at the
// start of the route, or before a send.
type Interception struct {
	Steps *Chain
	// When, if set, limits the interception to the exchanges that match.
	When route.Expression
	// URI, if set, limits the interception to the endpoints that match it. It is an exact URI, a prefix followed by *,
	// or a regular expression. The property CamelInterceptedEndpoint holds the endpoint that matched.
	URI string
	// Skip and After apply only to sends. Skip omits the intercepted send, and After is an endpoint to send to
	// afterwards.
	Skip  bool
	After string
}

// Intercept runs i before every step.
func (c *Chain) Intercept(i Interception) *Chain { return c.intercept(&c.rules.each, i) }

// InterceptFrom runs i when an exchange enters the route.
func (c *Chain) InterceptFrom(i Interception) *Chain { return c.intercept(&c.rules.from, i) }

// InterceptSendToEndpoint runs i before every send, except the sends of wire taps and of the dead letter channel.
func (c *Chain) InterceptSendToEndpoint(i Interception) *Chain { return c.intercept(&c.rules.send, i) }

func (c *Chain) intercept(list *[]Interception, i Interception) *Chain {
	c.rule("an interception")
	*list = append(*list, i)
	return c
}

func (i Interception) covers(label string) bool {
	matches := java.Pattern(strings.Replace(i.URI, "://", ":", 1))
	return i.URI == "" || matches(label)
}

// A builtInterception is an [Interception] that has been built for one route.
type builtInterception struct {
	when         route.Expression
	steps, after route.Processor
}

func (i Interception) build(b builder) (built builtInterception) {
	if b = b.rule("intercept"); i.Steps != nil {
		b = b.at(i.Steps.place)
	}
	if i.After != "" {
		built.after = b.send(i.After, false)
	}
	built.when, built.steps = b.optional(i.When), b.Sequence(b.each(i.Steps, kindSteps)...)
	return built
}

func (i builtInterception) step(endpoint string) route.Step {
	const name = "CamelInterceptedEndpoint"
	u, _ := route.ParseURI(endpoint)
	steps := Func(func(ctx context.Context, ex *route.Exchange) error {
		if endpoint != "" {
			ex.Properties()[name] = u.Canonical()
			ex.Headers.Set(name, u.Canonical())
		}
		return i.steps.Process(ctx, ex)
	})
	return route.Step{Name: "intercept", Processor: processors.Choice(processors.Branch{When: i.when, Steps: steps})}
}

// opening returns the steps that the rules insert at the start of a route that reads uri.
func (r rules) opening(b builder, uri string) (steps []route.Step) {
	for _, c := range r.completions {
		if c.Restore != 0 {
			b.KeepOriginals()
		}
		c.When, c.Steps = b.optional(c.When), b.Sequence(b.rule("on completion").each(c.steps, kindSteps)...)
		steps = append(steps, route.Step{Name: "onCompletion", Processor: c.Completion})
	}
	slices.Reverse(steps) // completions run in reverse order of registration
	u, _ := route.ParseURI(uri)
	for _, i := range r.from {
		if i.covers(b.Label(u)) {
			steps = append(steps, i.build(b).step(b.Label(u)))
		}
	}
	return steps
}

// builtRules are the rules that wrap a route's individual steps and sends. A nil *builtRules has no rules.
type builtRules struct {
	rules
	before []route.Step
	// sends are built on first use, so that a wire tap in an interception that never applies is not listed.
	sends []func() builtInterception
}

func (r rules) build(b builder) *builtRules {
	built := &builtRules{rules: r}
	for _, i := range r.each {
		built.before = append(built.before, i.build(b).step(""))
	}
	for _, i := range r.send {
		built.sends = append(built.sends, sync.OnceValue(func() builtInterception { return i.build(b) }))
	}
	return built
}

func (r *builtRules) applyTo(b builder, n node, step route.Step) route.Step {
	if r != nil && r.history {
		step.Processor = processors.Recorded(step)
	}
	if r != nil && r.before != nil && !n.bare {
		step = route.Step{Name: step.Name, Processor: b.Sequence(append(slices.Clip(r.before), step)...)}
	}
	return step
}

// expectAnySend builds all the send interceptions in advance. A computed destination calls onSend while the engine
// runs, when it is too late to build them.
func (r *builtRules) expectAnySend() {
	for i := 0; r != nil && i < len(r.sends); i++ {
		r.sends[i]()
	}
}

// onSend wraps send in the interceptions that match the endpoint's label.
func (r *builtRules) onSend(b builder, label string, send route.Processor) route.Processor {
	if r == nil {
		return send
	}
	for n, i := range slices.Backward(r.send) {
		if !i.covers(label) {
			continue
		}
		built, afterLabel := r.sends[n](), strings.SplitN(i.After, "?", 2)[0]
		plain := route.Step{Name: "to an intercepted endpoint", Processor: send}
		steps := []route.Step{builtInterception{steps: built.steps}.step(label)}
		if !i.Skip {
			steps = append(steps, plain)
		}
		if built.after != nil && !i.Skip {
			steps = append(steps, route.Step{Name: "to " + afterLabel, Processor: built.after})
		}
		send = processors.Choice(processors.Branch{When: built.when, Steps: b.Sequence(steps...)}, processors.Branch{Steps: b.Sequence(plain)})
	}
	return send
}
