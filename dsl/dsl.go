// Package dsl is the fluent builder of routes.
//
//	dsl.From("kafka:clinical.lab.results").
//		WireTap("kafka:obs.clinical.lab.results").
//		Copy().Process(redact.PHI(key)).End().
//		To("kafka:emr.lab.results.inbound")
//
// No method returns an error. Instead, [route.Engine.Add] reports all the errors together, each with its file and line.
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

// Chain is a list of steps. Its methods append to the chain and return it. The function that starts a chain decides
// where the chain can be used:
//
//   - [From] starts a route.
//   - [Steps] starts steps to nest in a pattern.
//   - [When] and [Otherwise] start a branch of a choice.
//   - [Catch] and [Finally] start a clause that deals with errors.
//   - [Rules] starts rules that several routes share.
type Chain struct {
	kind   kind
	place  string
	placed bool // At has set place
	nodes  []node
	at     string // overrides the source location of the steps that are added next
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
	mistakes     []error // errors found while the chain was being assembled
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

// A node is a step that has not been built yet. The node of a [Chain.Filter] has a guard condition instead of a build
// function.
type node struct {
	name, place string
	build       buildFunc
	guard       route.Expression
	process     route.Processor // the user's processor, if the step is a Process
	keepsBody   bool
	leads       bool          // the step is a send, or does nothing more after a nested send; see builder.last
	wait        time.Duration // the length of a delay that is too long to keep a source message unacknowledged
	bare        bool          // the step only groups other steps, so interceptors skip it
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

// At sets the source location, such as routes.yaml:3:5, that errors report for the steps added after it. The first call
// also sets the location of the chain itself. At is for front ends that read routes from files.
func (c *Chain) At(place string) *Chain {
	if c.at = place; !c.placed {
		c.place, c.placed = place, true
	}
	return c
}

// Named sets the name of the next step, which logs and dead letters show.
func (c *Chain) Named(name string) *Chain {
	c.name = name
	return c
}

// here returns the source location of the user's call to a builder method. That method must call here through exactly
// one helper, such as add.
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

// leading sets node.leads on the step that was added last.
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
