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
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// Chain is a list of steps. [From] starts one that is a route, [When] and [Otherwise] one that is a
// branch, [Catch] and [Finally] one for errors, [Rules] one that several routes share, and [Steps]
// one to nest in a pattern. Its methods add to it and return it.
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
	stopped      bool
	asHandler    bool
	middleware   []message.HandlerMiddleware
	rules        rules
	when         route.Expression
	on           []processors.Matcher
	mistakes     []error // found while the chain was written
}

type kind string

const (
	kindRoute   kind = "From"
	kindBranch  kind = "When or Otherwise"
	kindSteps   kind = "Steps"
	kindCatch   kind = "Catch"
	kindFinally kind = "Finally"
	kindRules   kind = "Rules"
)

// A node is a step that has not been built yet. One that guards the rest of its chain has a
// condition instead of a build function.
type node struct {
	name, place string
	build       buildFunc
	guard       route.Expression
	process     route.Processor // that the user has given
	keepsBody   bool
	leads       bool          // a send that ends it, or is it, has nothing after it
	wait        time.Duration // of a delay that is too long to hold a source for
	bare        bool          // it only frames other steps, so nothing intercepts it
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

func (c *Chain) add(name string, build buildFunc) *Chain {
	if c.name != "" {
		name, c.name = c.name, ""
	}
	c.nodes = append(c.nodes, node{name: name, place: c.here(), build: build})
	return c
}

// leading marks the step that was added last: see node.leads.
func (c *Chain) leading() *Chain {
	c.last().leads = true
	return c
}

// keepingBody marks the step that was added last as one that leaves the body as it is.
func (c *Chain) keepingBody() *Chain {
	c.last().keepsBody = true
	return c
}

func (c *Chain) last() *node { return &c.nodes[len(c.nodes)-1] }

// Around wraps the step that was added last, as in To(uri).Around(processors.Variables{...}.Around).
func (c *Chain) Around(wrap func(route.Processor) route.Processor) *Chain {
	if len(c.nodes) == 0 || c.last().build == nil || wrap == nil {
		c.mistakes = append(c.mistakes, route.At(caller(1), errors.New("there is no step for Around to wrap, or nothing to wrap it in")))
		return c
	}
	inner := c.last().build
	c.last().keepsBody, c.last().process = false, nil
	c.last().build = func(b builder) (route.Processor, error) {
		p, err := inner(b)
		return wrap(p), err
	}
	return c
}
