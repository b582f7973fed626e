package graph

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route/status"
)

// Watch tracks the paths by which messages reach a monitor through an engine's routes and taps. It lets the monitor
// wait until the messages that already exist upstream have arrived: see [Watch.CatchUp].
type Watch struct {
	Graph *Graph
	// Step is the monitor's step. Tap is the ID of the tap whose steps include the monitor, or "".
	Step *Node
	Tap  string
	// Status returns the monitor's status.
	Status func() status.Monitor
	// Receipts means that the monitor waits for confirmations of delivery. When a route sends a message out of the
	// engine and then forwards it to the monitor, the forwarded message is itself the confirmation. So CatchUp does not
	// wait for that route's unread messages, and the route's sends to the monitor are stamped with the time of
	// delivery. These confirmations are unrelated to flow.Receipt.
	Receipts bool

	root    atomic.Pointer[inflow]
	awaited sync.Map // the set of things that CatchUp is waiting for, as keys
}

// An inflow is a route whose messages may reach a monitor. Inflows form a tree whose root is the monitor's own route,
// and above lists the routes directly upstream.
type inflow struct {
	route *Route
	above []*inflow
	feeds []*Node // the steps that send to this route
	// viaBroker means that the route's messages pass through a broker on their way to the monitor.
	viaBroker bool
	// afterSend means that the route sends a message out before it forwards it to the monitor, so a destination that is
	// down can delay the message.
	afterSend bool

	// moved is when the route was last seen to make progress or to be up to date, and finished is the last count of its
	// finished messages.
	finished uint64
	moved    time.Time
}

// Trace computes the paths to the monitor. It is called once all routes are added, and again when they change. The
// caller holds the graph's lock.
func (w *Watch) Trace() {
	root := w.inflow(w.Step.Route, nil, false)
	root.afterSend = w.Graph.followsDelivery(w.Step)
	w.root.Store(root)
}

func (w *Watch) inflow(r *Route, below []*Route, viaBroker bool) *inflow {
	in, g := &inflow{route: r, viaBroker: viaBroker}, w.Graph
	links, below := g.linksTo(r), append(slices.Clip(below), r)
	// If only one send feeds the monitor, the messages that start its deadlines arrive through that send too, so the
	// send cannot be a confirmation of delivery.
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

// withinEngine lists the schemes whose sends do not count as a delivery.
var withinEngine = []string{"direct", "seda", "log", "store", "lake", "controlbus"}

// followsDelivery reports whether a step's own route may have sent a message out of the engine before the message
// reaches the step.
func (g *Graph) followsDelivery(step *Node) (follows bool) {
	g.delivers(&step.Route.Main, false, nil, func(n *Node, delivered bool) { follows = follows || n == step && delivered })
	return follows
}

// delivers reports whether a message may have been sent out of the engine by the end of b. Before each step it calls
// visit with the answer up to that point. callers lists the routes already being examined, which stops the recursion
// for routes that call each other.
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
		if n.Tap == "" { // a tap sends only a copy, which is not a delivery
			delivered = after
		}
	}
	return delivered
}
