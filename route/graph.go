package route

import (
	"context"
	"iter"
	"sync/atomic"
)

// A node is a step as operators see it: a place to count at, to draw, and to attach a tap to.
type node struct {
	route       *runningRoute
	number      int
	name        string
	tap, detour string
	sends       []send
	branches    []*branch
	// makesReceipts is set before the engine starts: see [WatchConfig.Receipts].
	makesReceipts bool

	entered, failed atomic.Int64
	attached        atomic.Pointer[[]*tap]
}

// A branch is steps that follow one another, in a route or within one of its steps.
type branch struct {
	label string
	nodes []*node
}

// A send is an endpoint that a step sends to. The sink is nil if a message completes the URI.
type send struct {
	uri  URI
	sink Processor
}

// Within adds a step to the route's diagram, and returns the scope to build it in.
func (s *Scope) Within(name string) *Scope {
	within := *s
	within.node = &node{route: s.route, number: len(s.route.nodes), name: name}
	s.route.nodes, s.branch.nodes = append(s.route.nodes, within.node), append(s.branch.nodes, within.node)
	return &within
}

// Branch returns the scope for steps that lie within the current one.
func (s *Scope) Branch(label string) *Scope {
	within := *s
	within.branch = &branch{label: label}
	s.node.branches = append(s.node.branches, within.branch)
	return &within
}

// Rule returns the scope for steps that a rule, such as an error handler, gives to the whole route. A
// tap among them gets the route's ID after its own.
func (s *Scope) Rule(label string) *Scope {
	within := *s
	within.shared, within.branch = true, &branch{label: label}
	s.route.rules = append(s.route.rules, within.branch)
	return &within
}

// Step returns p as the step that [Scope.Within] has added.
func (s *Scope) Step(p Processor) Step { return Step{Name: s.node.name, Processor: p, node: s.node} }

// Counted returns a step as a processor that is counted, for use outside a [Sequence].
func (s Step) Counted() Processor {
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		s.node.enter(ctx, ex)
		return s.Process(ctx, ex)
	})
}

func (s *Scope) noteSend(u URI, sink Processor) {
	if s.node != nil {
		s.node.sends = append(s.node.sends, send{u, sink})
	}
}

func (n *node) enter(ctx context.Context, ex *Exchange) {
	ex.at = n
	n.entered.Add(1)
	if taps := n.attached.Load(); taps != nil {
		for _, t := range *taps {
			_ = t.live.Process(ctx, ex) // a best-effort tap has no error
		}
	}
}

// all yields n and the nodes within it.
func (n *node) all() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for todo := []*node{n}; len(todo) > 0 && yield(todo[0]); todo = todo[1:] {
			for _, b := range todo[0].branches {
				todo = append(todo, b.nodes...)
			}
		}
	}
}
