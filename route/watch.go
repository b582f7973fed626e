package route

import (
	"context"
	"slices"
	"sync"
	"time"
)

// DeliveredAtHeader is on what a route sends towards a deadline monitor after it has delivered the message.
// It has the time of that delivery, since the message's other times are still the original's.
const DeliveredAtHeader = "sakia_delivered_at"

// MonitorStatus is how far a monitor has got.
type MonitorStatus struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Route string `json:"route"`
	// Leading is false while another instance does the monitor's work, and then the rest is empty.
	Leading bool `json:"leading"`
	// DelaySeconds is for how long it has been behind its sources, and Cause why. They are empty until that
	// is more than usual.
	DelaySeconds float64 `json:"delay_seconds"`
	Cause        string  `json:"cause,omitempty"`
}

// Monitors returns every monitor.
func (e *Engine) Monitors() []MonitorStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := make([]MonitorStatus, len(e.watches))
	for i, w := range e.watches {
		all[i] = w.Status()
	}
	return all
}

// WatchConfig describes a [Watch].
type WatchConfig struct {
	// Status describes the monitor for [Engine.Monitors].
	Status func() MonitorStatus
	// Receipts says that the monitor waits for deliveries. A route that sends a message out and then passes
	// it towards the monitor makes the receipt itself. What that route has not read is therefore not
	// waited for, and its sends towards the monitor get the [DeliveredAtHeader].
	Receipts bool
}

// Watch knows the ways by which messages reach a monitor, through this engine's routes and taps, and tells
// when those that exist have arrived.
type Watch struct {
	WatchConfig
	scope *Scope
	root  *inflow

	awaited sync.Map // what CatchUp is waiting for, as keys
}

// An inflow is a route whose messages may reach a monitor.
type inflow struct {
	route *runningRoute
	above []*inflow
	feeds []*node // the steps that send to it
	// viaBroker says that a broker lies between it and the monitor.
	viaBroker bool
	// afterSend says that a destination can hold its messages up before they are passed towards the monitor.
	afterSend bool

	// How many messages it had finished when it was last seen to move, or to be up to date.
	finished uint64
	moved    time.Time
}

// Watch lists a monitor in the engine, for the step that is being built.
func (s *Scope) Watch(c WatchConfig) *Watch {
	w := &Watch{WatchConfig: c, scope: s}
	s.engine.watches = append(s.engine.watches, w)
	return w
}

// trace finds the ways, once all routes are there. The caller holds the engine's lock.
func (w *Watch) trace() {
	w.root = w.inflow(w.scope.route, nil, false)
	w.root.afterSend = w.scope.engine.followsDelivery(w.scope.node)
}

func (w *Watch) inflow(r *runningRoute, below []*runningRoute, viaBroker bool) *inflow {
	in, e := &inflow{route: r, viaBroker: viaBroker}, r.scope.engine
	links, below := e.linksTo(r), append(slices.Clip(below), r)
	// A monitor with one way in gets its starts that way too, so no send there makes a receipt.
	sole := r.source == nil && len(links) == 1 && len(below) == 1
	for _, l := range links {
		in.feeds = append(in.feeds, l.from)
		from, afterSend := l.from.route, e.followsDelivery(l.from)
		if w.Receipts && !sole && afterSend {
			l.from.makesReceipts = true
			continue
		} else if slices.Contains(below, from) {
			continue
		}
		i := slices.IndexFunc(in.above, func(other *inflow) bool { return other.route == from })
		if i < 0 {
			i, in.above = len(in.above), append(in.above, w.inflow(from, below, viaBroker || r.source != nil))
		}
		in.above[i].afterSend = in.above[i].afterSend || afterSend
	}
	return in
}

// withinEngine are the schemes whose sends deliver nothing.
var withinEngine = []string{"direct", "seda", "log", "store", "lake", "controlbus"}

// followsDelivery reports whether a message may have been sent out of the engine, by the step's own route,
// before it reaches that step.
func (e *Engine) followsDelivery(step *node) (follows bool) {
	e.delivers(&step.route.main, false, nil, func(n *node, delivered bool) { follows = follows || n == step && delivered })
	return follows
}

// delivers reports whether a message may have been sent out after the steps of b, and tells visit the same
// before each. callers ends a recursion.
func (e *Engine) delivers(b *branch, delivered bool, callers []*runningRoute, visit func(*node, bool)) bool {
	for _, n := range b.nodes {
		visit(n, delivered)
		after := delivered
		for _, inner := range n.branches {
			after = e.delivers(inner, delivered, callers, visit) || after
		}
		for _, s := range n.sends {
			after = after || !slices.Contains(withinEngine, s.uri.Scheme) || s.uri.Scheme == "direct" && slices.ContainsFunc(e.routes, func(r *runningRoute) bool {
				return s.feeds(r) && !slices.Contains(callers, r) && e.delivers(&r.main, false, append(slices.Clip(callers), r), func(*node, bool) {})
			})
		}
		if n.tap == "" { // what a tap sends is a copy
			delivered = after
		}
	}
	return delivered
}

// stampReceipt returns sink such that it gives the messages of a step that makes receipts their time.
func (n *node) stampReceipt(sink Processor) Processor {
	if n == nil {
		return sink
	}
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		if !n.makesReceipts || ex.scope.Tap() != "" { // a copy has the time when it was tapped
			return sink.Process(ctx, ex)
		}
		ex.Headers.Set(DeliveredAtHeader, Text(ex.scope.Now().UTC()))
		defer ex.Headers.Delete(DeliveredAtHeader)
		return sink.Process(ctx, ex)
	})
}
