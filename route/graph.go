package route

import (
	"context"
	"sync/atomic"

	"github.com/sakia-go/sakia/route/internal/graph"
)

// A node is a step of the route's graph, to which live taps can be attached.
type node struct {
	graph.Node
	route *runningRoute
	// attached lists the step's live taps. Versions share it, like the counters, so a live tap survives a change to the
	// route.
	attached *atomic.Pointer[[]*tap]
}

// newNode returns a node. If the previous version has a step of the same name that is not yet matched, the node takes
// over that step's counters and live taps.
func (r *runningRoute) newNode(number int, name, place string) *node {
	n := &node{route: r, Node: graph.Node{Route: &r.Route, Number: number, Name: name, Place: place}}
	if former := r.formerSteps[name]; len(former) > 0 {
		n.Counts, n.attached, r.formerSteps[name] = former[0].Counts, former[0].attached, former[1:]
	} else {
		n.Counts, n.attached = &graph.Counts{}, &atomic.Pointer[[]*tap]{}
	}
	return n
}

// Within adds a step to the route's diagram, and returns the scope to build it in.
func (s *Scope) Within(name string) *Scope {
	within := *s
	within.node = s.route.newNode(len(s.route.nodes), name, s.place)
	s.route.nodes = append(s.route.nodes, within.node)
	s.route.Nodes, s.branch.Nodes = append(s.route.Nodes, &within.node.Node), append(s.branch.Nodes, &within.node.Node)
	return &within
}

// Branch returns the scope for steps that are nested in the current step.
func (s *Scope) Branch(label string) *Scope {
	within := *s
	within.branch = &graph.Branch{Label: label}
	s.node.Branches = append(s.node.Branches, within.branch)
	return &within
}

// Rule returns the scope for the steps of a rule that applies to the whole route, such as an error handler. The ID of a
// tap among those steps gets the route's ID as a suffix.
func (s *Scope) Rule(label string) *Scope {
	within := *s
	within.shared, within.branch = true, &graph.Branch{Label: label}
	s.route.Rules = append(s.route.Rules, within.branch)
	return &within
}

// Step returns p as the step that [Scope.Within] has added.
func (s *Scope) Step(p Processor) Step { return Step{Name: s.node.Name, Processor: p, node: s.node} }

func (n *node) enter(ctx context.Context, ex *Exchange) {
	ex.at = n
	n.Entered.Add(1)
	if taps := n.attached.Load(); taps != nil {
		for _, t := range *taps {
			_ = t.live.Process(ctx, ex) // a best-effort tap never returns an error
		}
	}
}

// Feeder is a sink that can tell whether a given source reads the messages sent to it. For any other sink, the engine
// assumes so if the two schemes and paths are equal.
type Feeder interface {
	Feeds(Source) bool
}

// Inspector is a source or a sink that can ask its broker about its channels.
type Inspector interface {
	Inspect(context.Context) ([]ChannelStatus, error)
}

// Marker is a source that can tell when it has caught up to a point in time, even if new messages keep arriving.
type Marker interface {
	// Mark returns a function that reports whether every message that was in the channel at the time of Mark has been
	// acknowledged.
	Mark(*Scope) (reached func() bool, err error)
}

// noteSend records that the current step sends to u. sink is nil if the URI is completed for each message.
func (s *Scope) noteSend(u URI, sink Processor, local bool) {
	if s.node == nil {
		return
	}
	send := graph.Send{URI: u, Computed: sink == nil, Local: local, Sink: sink}
	if f, ok := sink.(Feeder); ok {
		send.ReadBy = func(r *graph.Route) bool {
			reads, ok := r.Source.(Source)
			return ok && f.Feeds(reads)
		}
	}
	if i, ok := sink.(Inspector); ok {
		send.Inspect = i.Inspect
	}
	s.node.Sends = append(s.node.Sends, send)
}

// noteReads records the source that the route reads. For a source that wraps another, it records the wrapped source.
func (r *runningRoute) noteReads(source Source) {
	r.Source, r.Inspect, r.Mark = source, nil, nil
	_, r.HasTransactions = source.(transactional)
	if i, ok := source.(Inspector); ok {
		r.Inspect = i.Inspect
	}
	if m, ok := source.(Marker); ok {
		r.Mark = func() (func() bool, error) { return m.Mark(r.scope) }
	}
}
