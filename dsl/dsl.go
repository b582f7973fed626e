// Package dsl is the fluent builder of routes.
//
//	dsl.From("kafka:clinical.lab.results").
//		WireTap("kafka:obs.clinical.lab.results").
//		Copy().Process(redact.PHI(key)).End().
//		To("kafka:emr.lab.results.inbound")
//
// No method fails: [route.Engine.Add] reports every mistake at once, each with its file and line.
// Start with [From].
package dsl

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route"
)

// Chain is a list of steps. [From] starts one that is a route, [When] and [Otherwise] one that is a
// branch, and [Steps] one to nest in a pattern. Its methods add to it and return it.
type Chain struct {
	kind   kind
	place  string
	placed bool // by At
	nodes  []node
	at     string // overrides the place of what is added next
	name   string // overrides the name of the next step

	from         string
	id           string
	subscription string
	middleware   []message.HandlerMiddleware
	onError      func(*route.Scope) (route.ErrorHandler, error)
	when         route.Expression
	mistakes     []error // found while the chain was written
}

type kind string

const (
	kindRoute  kind = "From"
	kindBranch kind = "When or Otherwise"
	kindSteps  kind = "Steps"
)

// A node is a step that has not been built yet. One that guards the rest of its chain has a
// condition instead of a build function.
type node struct {
	name, place string
	build       func(*route.Scope) (route.Processor, error)
	guard       route.Expression
}

// From starts a route that reads uri.
func From(uri string) *Chain { return &Chain{kind: kindRoute, from: uri, place: caller(1)} }

// Steps starts a chain to nest in a pattern, such as the steps for each part of a split.
func Steps() *Chain { return &Chain{kind: kindSteps, place: caller(1)} }

// caller returns the file and line that are skip calls above its own caller.
func caller(skip int) string {
	_, file, line, _ := runtime.Caller(skip + 1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}

// At is for front ends that read routes from files. It gives the place, such as routes.yaml:3:5,
// where what follows is written. The first call gives the chain's own place.
func (c *Chain) At(place string) *Chain {
	if c.at = place; !c.placed {
		c.place, c.placed = place, true
	}
	return c
}

// Named gives the next step the name that logs and dead letters call it by.
func (c *Chain) Named(name string) *Chain {
	c.name = name
	return c
}

// here returns the place of the builder method that calls it through one helper.
func (c *Chain) here() string {
	if c.at != "" {
		return c.at
	}
	return caller(3)
}

func (c *Chain) add(name string, build func(*route.Scope) (route.Processor, error)) *Chain {
	if c.name != "" {
		name, c.name = c.name, ""
	}
	c.nodes = append(c.nodes, node{name: name, place: c.here(), build: build})
	return c
}

// Definition describes the chain to [route.Engine.Add].
func (c *Chain) Definition() route.Route {
	return route.Route{
		ID: c.id, Place: c.place, From: c.from, Subscription: c.subscription, Middleware: c.middleware,
		Build: func(s *route.Scope) (steps []route.Step, onError route.ErrorHandler, err error) {
			steps, err = buildNodes(s, c.nodes, guardRest)
			var handlerErr error
			if c.onError != nil {
				onError, handlerErr = c.onError(s)
			}
			return steps, onError, errors.Join(c.expect(kindRoute), err, handlerErr)
		},
	}
}

// expect reports a chain that was started in the wrong way for where it is used.
func (c *Chain) expect(k kind) error {
	if c.kind != k {
		return route.At(c.place, fmt.Errorf("this chain starts with %s, but is used where %s must start it", c.kind, k))
	}
	return errors.Join(c.mistakes...)
}

// sequence builds a nested chain.
func (c *Chain) sequence(s *route.Scope, k kind) (route.Processor, error) {
	if c == nil {
		return nil, errors.New("the steps are nil")
	}
	steps, err := buildNodes(s, c.nodes, guardRest)
	return s.Sequence(steps...), errors.Join(c.expect(k), err)
}

// buildNodes builds every node, going on past a mistake so as to report them all. guarded builds a
// chained filter, given the steps that follow it.
func buildNodes(s *route.Scope, nodes []node, guarded func(*route.Scope, node, []route.Step) []route.Step) ([]route.Step, error) {
	var steps []route.Step
	var errs []error
	for i, n := range nodes {
		if n.build == nil {
			rest, err := buildNodes(s, nodes[i+1:], guarded)
			errs = append(errs, route.At(n.place, check(n.guard)), err)
			return append(steps, guarded(s, n, rest)...), errors.Join(errs...)
		}
		p, err := n.build(s.At(n.place))
		steps, errs = append(steps, route.Step{Name: n.name, Processor: p}), append(errs, route.At(n.place, err))
	}
	return steps, errors.Join(errs...)
}

// check returns the mistake in an expression or a processor.
func check[T any](part T) error {
	if any(part) == nil {
		return errors.New("an expression or processor is nil")
	}
	return route.Check(part)
}
