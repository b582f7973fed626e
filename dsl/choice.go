package dsl

import (
	"errors"

	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// Filter lets only the exchanges that match cond go on through the rest of this chain.
func (c *Chain) Filter(cond route.Expression) *Chain {
	c.add("filter", nil)
	c.nodes[len(c.nodes)-1].guard = cond
	return c
}

func guardRest(s *route.Scope, filter node, rest []route.Step) []route.Step {
	return []route.Step{{Name: filter.name, Processor: processors.Filter(filter.guard, s.Sequence(rest...))}}
}

// If runs steps for the exchanges that match cond. Then every exchange goes on: this is Camel's
// filter with a block.
func (c *Chain) If(cond route.Expression, steps *Chain) *Chain {
	return c.add("filter", func(s *route.Scope) (route.Processor, error) {
		then, err := steps.sequence(s, kindSteps)
		return processors.Filter(cond, then), errors.Join(check(cond), err)
	})
}

// When starts a branch of a [Chain.Choice], for the exchanges that match cond.
func When(cond route.Expression) *Chain {
	c := &Chain{kind: kindBranch, when: cond, place: caller(1)}
	c.mistakes = []error{route.At(c.place, check(cond))}
	return c
}

// Otherwise starts the last branch of a [Chain.Choice], for the exchanges that matched no other.
func Otherwise() *Chain { return &Chain{kind: kindBranch, place: caller(1)} }

// Choice runs the first branch that an exchange matches. Then every exchange goes on.
func (c *Chain) Choice(branches ...*Chain) *Chain {
	return c.add("choice", func(s *route.Scope) (route.Processor, error) {
		if len(branches) == 0 {
			return nil, errors.New("choice: it has no branch")
		}
		var built []processors.Branch
		var errs []error
		for i, b := range branches {
			steps, err := b.sequence(s, kindBranch)
			if errs = append(errs, err); err != nil {
				continue
			}
			if b.when == nil && i < len(branches)-1 {
				errs = append(errs, route.At(b.place, errors.New("choice: Otherwise must be the last branch")))
			}
			built = append(built, processors.Branch{When: b.when, Steps: steps})
		}
		return processors.Choice(built...), errors.Join(errs...)
	})
}

// Stop ends the routing of an exchange, without an error. Its source is acknowledged.
func (c *Chain) Stop() *Chain {
	return c.add("stop", func(*route.Scope) (route.Processor, error) { return processors.Stop(), nil })
}
