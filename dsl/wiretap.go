package dsl

import (
	"errors"

	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

// Tap is a chain whose last step is a wire tap. Steps that are added to it process the original message. Use [Tap.Copy]
// to add steps that process only the copy.
type Tap struct {
	*Chain
	copy Copy
}

// Copy collects the steps that process a tap's copy, until [Copy.End] or [Copy.To] closes the list.
type Copy struct {
	main  *Chain
	steps []*Chain
	open  string // the source location of the Copy call, or "" once the list is closed
}

// WireTap sends a copy of each exchange to uri, which may be a template as in [Chain.ToD]. The chain continues with the
// original.
//
// Unless [wiretap.ID] is given, the tap's ID is ROUTE.tapN, such as orders.tap1. ROUTE is the route's ID, and N counts
// all of the route's taps from 1, including the taps that have an explicit ID.
func (c *Chain) WireTap(uri string, options ...wiretap.Option) *Tap {
	t := &Tap{Chain: c, copy: Copy{main: c}}
	c.add("wireTap "+label(uri), func(b builder) (route.Processor, error) {
		u, _ := route.ParseURI(uri) // send reports an invalid URI
		return wiretap.New(b.Scope, b.Label(u), func(s *route.Scope) (route.Processor, []route.Step, error) {
			// The route's rules do not apply to a copy. Otherwise an interceptor that taps every send would tap its own
			// sends.
			var mistakes []error
			within := builder{Scope: s, mistakes: &mistakes, place: b.place}
			observer, steps := within.send(uri, true), t.copy.build(within.branch("copy"))
			return observer, steps, errors.Join(mistakes...)
		}, options...)
	}).keepingBody()
	return t
}

// Copy opens the list of steps that process only the copy, before it is sent to the tap's URI.
//
// From(a).WireTap(b).Copy().Process(p).To(c) sends p's result to b and the untouched original to c.
func (t *Tap) Copy(steps ...*Chain) *Copy {
	t.copy.steps, t.copy.open = append(t.copy.steps, steps...), caller(1)
	return &t.copy
}

// Process runs p on the copy alone.
func (c *Copy) Process(p route.Processor) *Copy {
	c.steps = append(c.steps, Steps().At(caller(1)).Process(p))
	return c
}

// End closes the copy's steps. The chain continues with the original.
func (c *Copy) End() *Chain {
	c.open = ""
	return c.main
}

// To closes the copy's steps and sends the ORIGINAL message to uri. It is End().To(uri): the copy
// goes to the URI that was given to WireTap, and nothing done to it, such as redaction, applies here.
func (c *Copy) To(uri string) *Chain {
	return c.End().add("to "+label(uri), sender(uri, false)).leading()
}

func (c *Copy) build(b builder) []route.Step {
	if c.open != "" {
		b.at(c.open).fail(errors.New("this Copy is left open; close it with End or To"))
	}
	var nodes []node
	for _, chain := range c.steps {
		if b.expect(chain, kindSteps) {
			nodes = append(nodes, chain.nodes...)
		}
	}
	return b.nodes(nodes, guardCopy)
}

// guardCopy builds a [Chain.Filter] among a copy's steps so that it stops a copy that does not match. Merely skipping
// the remaining steps would still send the copy to the observer, possibly without a step that redacts it.
func guardCopy(b builder, cond route.Expression, rest []route.Step) []route.Step {
	stopUnless := processors.Choice(processors.Branch{When: cond, Steps: b.Sequence()}, processors.Branch{Steps: processors.Stop()})
	return append([]route.Step{b.Step(stopUnless)}, rest...)
}
