package dsl

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// A builder turns chains into processors. It records each error and continues, so that all errors are reported
// together.
type builder struct {
	*route.Scope
	mistakes *[]error
	place    string
	rules    *builtRules  // the rules that apply to these steps, or nil if none can
	top      bool         // these are the route's top-level steps, not nested ones
	body     reflect.Type // the Go type that the previous steps wrote to the body, or nil if unknown
	last     bool         // these steps end a route that uses [Chain.AsHandler]
}

type buildFunc func(builder) (route.Processor, error)

func ready(p route.Processor) buildFunc {
	return func(builder) (route.Processor, error) { return p, nil }
}

var errNil = errors.New("an expression, a processor or a chain is nil")

func (b builder) at(place string) builder {
	b.Scope, b.place = b.At(place), place
	return b
}

func (b builder) fail(err error) {
	if err != nil {
		*b.mistakes = append(*b.mistakes, route.At(b.place, err))
	}
}

// value checks a required expression, and returns it.
func (b builder) value(e route.Expression) route.Expression {
	if isNil(e) {
		b.fail(errNil)
		return nil
	}
	b.reads(e)
	b.fail(route.Check(e))
	return e
}

// condition checks a required expression, and returns it as a predicate.
func (b builder) condition(e route.Expression) route.Expression {
	if isNil(e) {
		b.fail(errNil)
		return nil
	}
	b.reads(e)
	return b.optional(e)
}

// optional is like condition, but e may be nil.
func (b builder) optional(e route.Expression) route.Expression {
	if e != nil && isNil(e) {
		b.fail(errNil)
		return nil
	}
	e, err := route.Condition(e)
	b.fail(err)
	return e
}

// check records any errors in the expressions, which may be nil.
func (b builder) check(all ...route.Expression) {
	for _, e := range all {
		b.fail(route.Check(e))
	}
}

// apply applies functional options to to. A nil option is recorded as an error.
func apply[T any, O ~func(*T)](b builder, to *T, options []O) {
	for _, set := range options {
		if set == nil {
			b.fail(errors.New("an option is nil"))
		} else {
			set(to)
		}
	}
}

// expect records an error unless c is a chain of kind k, and also records c's own errors. It returns false if c is nil.
func (b builder) expect(c *Chain, k kind) bool {
	if c == nil {
		b.fail(errNil)
		return false
	}
	if c.kind != k {
		b.at(c.place).fail(fmt.Errorf("this chain starts with %s, but is used where %s must start it", c.kind, k))
	}
	b.fail(errors.Join(c.mistakes...))
	return true
}

// branch returns the builder for steps that are nested in the current step.
func (b builder) branch(label string) builder {
	b.Scope, b.top, b.body = b.Branch(label), false, nil
	return b
}

// rule returns the builder for the steps of a route-wide rule, such as an error handler.
func (b builder) rule(label string) builder {
	b.Scope, b.top, b.last, b.body = b.Rule(label), false, false, nil
	return b
}

// each builds the steps of a nested chain, and returns them without joining them into a sequence.
func (b builder) each(c *Chain, k kind) []route.Step {
	if !b.expect(c, k) {
		return nil
	}
	return b.nodes(c.nodes, guardRest)
}

func (b builder) chain(label string, c *Chain, k kind) route.Processor {
	return b.Sequence(b.branch(label).each(c, k)...)
}

func (b builder) steps(c *Chain) route.Processor { return b.chain("", c, kindSteps) }

// branches builds each step of c as a separate branch, as a multicast or a load balancer needs.
func (b builder) branches(c *Chain) (all []route.Processor) {
	if !b.expect(c, kindSteps) {
		return nil
	}
	for rest, n := c.nodes, 1; len(rest) > 0; rest = rest[n:] {
		if rest[0].build == nil { // a chained filter forms one branch with all the steps after it
			n = len(rest)
		}
		all = append(all, b.Sequence(b.branch("").nodes(rest[:n], guardRest)...))
	}
	if all == nil {
		b.fail(errors.New("it has no branch"))
	}
	return all
}

// nodes builds a list of steps. When it reaches a [Chain.Filter], it calls guarded with the filter's condition and the
// remaining steps.
func (b builder) nodes(nodes []node, guarded func(builder, route.Expression, []route.Step) []route.Step) (steps []route.Step) {
	for i, n := range nodes {
		here := b.at(n.place)
		here.Scope, here.last = here.Within(n.name), b.last && n.leads && i == len(nodes)-1
		switch {
		case n.build == nil:
			return append(steps, guarded(here, here.condition(n.guard), b.nodes(nodes[i+1:], guarded))...)
		case n.wait > 0 && route.Internal(private.Key).HasSource(b.Scope) && b.top:
			p, err := processors.Postpone(here.Scope, fmt.Sprint(n.name, "-", n.wait), n.wait, b.Sequence(b.nodes(nodes[i+1:], guarded)...))
			here.fail(err)
			return append(steps, here.Step(p))
		case n.wait > 0 && route.Internal(private.Key).HasSource(b.Scope):
			here.fail(fmt.Errorf("a delay of more than %v would hold the source; move it to the top level of the route, where messages can wait in the state layer", route.LongestHold))
		}
		p, err := n.build(here)
		here.fail(err)
		if !n.keepsBody || b.rules != nil && b.rules.before != nil {
			b.body = here.reads(n.process)
		}
		steps = append(steps, b.rules.applyTo(b, n, here.Step(p)))
	}
	return steps
}

// Definition describes the chain to [route.Engine.Add].
func (c *Chain) Definition() route.Route {
	return route.Route{
		ID: c.id, Place: c.place, From: c.from, Subscription: c.subscription, Middleware: c.middleware, AsHandler: c.asHandler,
		Stopped: c.stopped, Tools: tools{},
		Build: func(s *route.Scope) ([]route.Step, route.ErrorHandler, error) {
			var mistakes []error
			b := builder{Scope: s, mistakes: &mistakes, place: c.place}
			b.expect(c, kindRoute)
			steps, unruled := c.rules.opening(b, c.from), b
			b.rules, b.top, b.last = c.rules.build(b), true, c.asHandler && c.rules.send == nil
			steps = append(steps, b.nodes(c.nodes, guardRest)...)
			handler := c.rules.errorHandler(unruled) // built last, so that its steps get the highest step numbers
			return steps, handler, errors.Join(mistakes...)
		},
	}
}
