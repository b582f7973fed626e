package dsl

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// A builder turns chains into processors. It notes each mistake and goes on, so as to report them all.
type builder struct {
	*route.Scope
	mistakes *[]error
	place    string
	rules    *builtRules  // nil for steps that no rule reaches
	top      bool         // the steps are the route's own, and no step follows them
	body     reflect.Type // that the steps before are known to have left, or nil
	last     bool         // the steps end a route that has [Chain.AsHandler]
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

// value checks an expression that must be given.
func (b builder) value(e route.Expression) route.Expression {
	if isNil(e) {
		b.fail(errNil)
		return nil
	}
	b.reads(e)
	b.fail(route.Check(e))
	return e
}

// condition returns a predicate that must be given.
func (b builder) condition(e route.Expression) route.Expression {
	if isNil(e) {
		b.fail(errNil)
		return nil
	}
	b.reads(e)
	return b.optional(e)
}

// optional returns a predicate that may be nil.
func (b builder) optional(e route.Expression) route.Expression {
	if e != nil && isNil(e) {
		b.fail(errNil)
		return nil
	}
	e, err := route.Condition(e)
	b.fail(err)
	return e
}

// check notes the mistakes in expressions that may be nil.
func (b builder) check(all ...route.Expression) {
	for _, e := range all {
		b.fail(route.Check(e))
	}
}

// apply gives options to what they configure.
func apply[T any, O ~func(*T)](b builder, to *T, options []O) {
	for _, set := range options {
		if set == nil {
			b.fail(errors.New("an option is nil"))
		} else {
			set(to)
		}
	}
}

// expect reports whether c was started in the right way for where it is used.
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

// branch returns the builder for steps within the current one.
func (b builder) branch(label string) builder {
	b.Scope, b.top, b.body = b.Branch(label), false, nil
	return b
}

// rule returns the builder for steps that cover the whole route.
func (b builder) rule(label string) builder {
	b.Scope, b.top, b.last, b.body = b.Rule(label), false, false, nil
	return b
}

// each builds the steps of a nested chain, each on its own.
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

// branches builds a chain whose steps are alternatives, as those of a multicast are.
func (b builder) branches(c *Chain) (all []route.Processor) {
	if !b.expect(c, kindSteps) {
		return nil
	}
	for rest, n := c.nodes, 1; len(rest) > 0; rest = rest[n:] {
		if rest[0].build == nil { // a chained filter guards all that follows
			n = len(rest)
		}
		all = append(all, b.Sequence(b.branch("").nodes(rest[:n], guardRest)...))
	}
	if all == nil {
		b.fail(errors.New("it has no branch"))
	}
	return all
}

// nodes builds a list of steps. guarded builds a chained filter, given the steps that follow it.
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
			here.fail(fmt.Errorf("a delay of more than %v would hold the source; make it one of the route's own steps, where messages can wait in the state layer", route.LongestHold))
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
			handler := c.rules.errorHandler(unruled) // last, so that its steps get the last numbers
			return steps, handler, errors.Join(mistakes...)
		},
	}
}
