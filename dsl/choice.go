package dsl

import (
	"errors"
	"strings"

	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// Filter passes only the exchanges that match cond to the rest of this chain.
func (c *Chain) Filter(cond route.Expression) *Chain {
	c.add("filter", nil)
	c.last().guard = cond
	return c
}

func guardRest(b builder, cond route.Expression, rest []route.Step) []route.Step {
	return []route.Step{b.Step(processors.Filter(cond, b.Sequence(rest...)))}
}

// If runs steps for the exchanges that match cond. Every exchange then continues with the next step, as after Camel's
// filter with a block.
func (c *Chain) If(cond route.Expression, steps *Chain) *Chain {
	return c.add("filter", func(b builder) (route.Processor, error) {
		return processors.Filter(b.condition(cond), b.chain(describe(cond), steps, kindSteps)), nil
	}).leading()
}

// When starts a branch of a [Chain.Choice], for the exchanges that match cond.
func When(cond route.Expression) *Chain {
	c := &Chain{kind: kindBranch, when: cond, place: caller(1)}
	if cond == nil {
		c.mistakes = []error{route.At(c.place, errNil)}
	}
	return c
}

// Otherwise starts the last branch of a [Chain.Choice], for the exchanges that matched no other.
func Otherwise() *Chain { return &Chain{kind: kindBranch, place: caller(1)} }

// Choice runs the first branch that an exchange matches. Every exchange then continues with the next step.
func (c *Chain) Choice(branches ...*Chain) *Chain {
	return c.add("choice", func(b builder) (route.Processor, error) {
		if len(branches) == 0 {
			return nil, errors.New("choice: it has no branch")
		}
		var built []processors.Branch
		for i, branch := range branches {
			if branch == nil {
				b.fail(errNil)
				continue
			}
			label := "otherwise"
			if branch.when != nil {
				label = strings.TrimSpace("when " + describe(branch.when))
			}
			steps := b.chain(label, branch, kindBranch)
			if branch.kind == kindBranch && branch.when == nil && i < len(branches)-1 {
				b.at(branch.place).fail(errors.New("choice: Otherwise must be the last branch"))
			}
			b.at(branch.place).reads(branch.when)
			built = append(built, processors.Branch{When: b.at(branch.place).optional(branch.when), Steps: steps})
		}
		return processors.Choice(built...), nil
	}).leading()
}

// Detour runs steps only while the named switch is on. on is the switch's initial state, and [route.DetourOn] changes
// it. Every exchange then continues with the next step.
func (c *Chain) Detour(name string, on bool, steps *Chain) *Chain {
	return c.add("detour "+name, func(b builder) (route.Processor, error) {
		return processors.Detour(b.Switch(name, on), b.steps(steps)), nil
	}).leading()
}

// Stop ends the routing of an exchange without an error. The source message is acknowledged.
func (c *Chain) Stop() *Chain { return c.add("stop", ready(processors.Stop())) }
