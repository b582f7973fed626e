package graph

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route/status"
)

// Watch knows the ways by which messages reach a monitor, through an engine's routes and taps, and tells
// when those that exist have arrived.
type Watch struct {
	Graph *Graph
	// Step is the monitor, and Tap the one among whose steps it is, or "".
	Step *Node
	Tap  string
	// Status describes the monitor.
	Status func() status.Monitor
	// Receipts says that the monitor waits for deliveries. A route that sends a message out and then passes
	// it towards the monitor makes the receipt itself. What that route has not read is therefore not
	// waited for, and its sends towards the monitor get the time of delivery.
	Receipts bool

	root    atomic.Pointer[inflow]
	awaited sync.Map // what CatchUp is waiting for, as keys
}

// An inflow is a route whose messages may reach a monitor.
type inflow struct {
	route *Route
	above []*inflow
	feeds []*Node // the steps that send to it
	// viaBroker says that a broker lies between it and the monitor.
	viaBroker bool
	// afterSend says that a destination can hold its messages up before they are passed towards the monitor.
	afterSend bool

	// How many messages it had finished when it was last seen to move, or to be up to date.
	finished uint64
	moved    time.Time
}

// Trace finds the ways, once all routes are there and again when they change. The caller holds the graph's lock.
func (w *Watch) Trace() {
	root := w.inflow(w.Step.Route, nil, false)
	root.afterSend = w.Graph.followsDelivery(w.Step)
	w.root.Store(root)
}

func (w *Watch) inflow(r *Route, below []*Route, viaBroker bool) *inflow {
	in, g := &inflow{route: r, viaBroker: viaBroker}, w.Graph
	links, below := g.linksTo(r), append(slices.Clip(below), r)
	// A monitor with one way in gets its starts that way too, so no send there makes a receipt.
	sole := !r.HasSource && len(links) == 1 && len(below) == 1
	for _, l := range links {
		in.feeds = append(in.feeds, l.from)
		from, afterSend := l.from.Route, g.followsDelivery(l.from)
		if w.Receipts && !sole && afterSend {
			l.from.MakesReceipts.Store(true)
			continue
		} else if slices.Contains(below, from) {
			continue
		}
		i := slices.IndexFunc(in.above, func(other *inflow) bool { return other.route == from })
		if i < 0 {
			i, in.above = len(in.above), append(in.above, w.inflow(from, below, viaBroker || r.HasSource))
		}
		in.above[i].afterSend = in.above[i].afterSend || afterSend
	}
	return in
}

// withinEngine are the schemes whose sends deliver nothing.
var withinEngine = []string{"direct", "seda", "log", "store", "lake", "controlbus"}

// followsDelivery reports whether a message may have been sent out of the engine, by the step's own route,
// before it reaches that step.
func (g *Graph) followsDelivery(step *Node) (follows bool) {
	g.delivers(&step.Route.Main, false, nil, func(n *Node, delivered bool) { follows = follows || n == step && delivered })
	return follows
}

// delivers reports whether a message may have been sent out after the steps of b, and tells visit the same
// before each. callers ends a recursion.
func (g *Graph) delivers(b *Branch, delivered bool, callers []*Route, visit func(*Node, bool)) bool {
	for _, n := range b.Nodes {
		visit(n, delivered)
		after := delivered
		for _, inner := range n.Branches {
			after = g.delivers(inner, delivered, callers, visit) || after
		}
		for _, s := range n.Sends {
			after = after || !slices.Contains(withinEngine, s.URI.Scheme) || s.URI.Scheme == "direct" && slices.ContainsFunc(g.Routes, func(r *Route) bool {
				return s.Feeds(r) && !slices.Contains(callers, r) && g.delivers(&r.Main, false, append(slices.Clip(callers), r), func(*Node, bool) {})
			})
		}
		if n.Tap == "" { // what a tap sends is a copy
			delivered = after
		}
	}
	return delivered
}
