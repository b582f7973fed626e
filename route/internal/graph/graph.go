// Package graph models an engine's routes as operators see them: the steps with their counters, and the endpoints that
// link one route to another. The diagram, the metrics, the check for loops and the monitors all use this model.
package graph

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/status"
	"github.com/sakia-go/sakia/route/uri"
)

// Graph contains the routes of one engine.
type Graph struct {
	// Lock is the engine's mutex, and guards the next five fields. Methods acquire it unless their comment says that
	// the caller holds it.
	Lock          sync.Locker
	Routes        []*Route // by number
	byID          map[string]*Route
	transactional []*Post
	// readers caches the routes that read each URI.
	readers map[string][]*Post
	// links caches, for each route, the sends whose messages it reads.
	links map[*Route][]link

	incidentsMu sync.Mutex // guards the incidents of every Post
}

// New returns a graph with no routes.
func New(lock sync.Locker) *Graph { return &Graph{Lock: lock, byID: map[string]*Route{}} }

// Post is the state that all versions of a route share. It lasts as long as the route's ID, so counters and the stopped
// state survive a change to the route.
type Post struct {
	// Number is the route's index in [Graph.Routes].
	Number   int
	Gate     Gate
	Duration status.Histogram
	Failures atomic.Int64
	// Lanes is the set of the source's open lanes, stored as keys.
	Lanes sync.Map

	incidents []status.Incident
}

// Route describes the structure of one version of a route.
type Route struct {
	*Post
	ID, Place string
	Reading
	DeadLetter uri.URI

	Main    Branch
	Rules   []*Branch
	Nodes   []*Node // by number
	Taps    []*Tap
	Watches []*Watch

	names map[string]int // how often Unique has been called with each name
}

// Reading describes a route's input. Versions that read the same endpoint share one source.
type Reading struct {
	// From is the route's URI. Channel is the same, unless From wraps another URI, as master: does. Then Channel is the
	// wrapped URI.
	From, Channel uri.URI
	// HasSource is false for a route that is called within the process. Observer means that the source reads through
	// its own subscription, as the observer of a tap file does.
	HasSource, Observer bool
	// HasTransactions means that the source commits a message's sends atomically with its acknowledgement.
	HasTransactions bool
	// Source is the route.Source that reads Channel, or nil. Inspect and Mark call its methods of the same names, and
	// are nil if it lacks them.
	Source  any
	Inspect Inspect
	Mark    func() (reached func() bool, err error)
}

// Inspect asks a broker about the channels of a source or a sink.
type Inspect func(context.Context) ([]status.Channel, error)

// Subject returns the subject under which the engine's health reports problems with the route's source.
func (r *Route) Subject() string { return "route " + r.ID + ": " + r.From.String() }

// OpenLanes yields the open lanes of the route's source.
func (r *Route) OpenLanes() iter.Seq[*flow.Lane] {
	return func(yield func(*flow.Lane) bool) {
		r.Lanes.Range(func(l, _ any) bool { return yield(l.(*flow.Lane)) })
	}
}

// A Branch is a sequence of steps, either at the top level of a route or nested in a step.
type Branch struct {
	Label string
	Nodes []*Node
}

// A Node is one step of a route.
type Node struct {
	Route             *Route
	Number            int
	Name, Tap, Detour string
	Place             string
	Sends             []Send
	Branches          []*Branch
	// MakesReceipts means that the step's sends serve a monitor as delivery receipts. See [Watch.Receipts].
	MakesReceipts atomic.Bool
	// Effect describes anything the step does that a transaction could not roll back. LooksUp means that the step's
	// sends are only queries, and so are safe to repeat.
	Effect  string
	LooksUp bool

	*Counts
}

// Counts contains a step's counters. The nodes for the same step in different versions of a route share them.
type Counts struct{ Entered, Failed atomic.Int64 }

// All yields n and the nodes nested in it.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for todo := []*Node{n}; len(todo) > 0 && yield(todo[0]); todo = todo[1:] {
			for _, b := range todo[0].Branches {
				todo = append(todo, b.Nodes...)
			}
		}
	}
}

// A Send is an endpoint that a step sends to.
type Send struct {
	URI uri.URI
	// Computed means that the URI is completed for each message. Local means that it leads to a route of this engine.
	Computed, Local bool
	// Sink is the processor that the component created for the URI, or nil if the URI is computed.
	Sink any
	// ReadBy, if set, reports whether a route reads the messages sent here. If it is nil, the URIs are compared.
	ReadBy  func(*Route) bool
	Inspect Inspect
}

// Tap is a wire tap.
type Tap struct {
	status.TapInfo
	Node       *Node
	Accountant Accountant
	Since      time.Time
}

// Accountant has the methods of route.Accountant.
type Accountant interface {
	Ledger() status.Ledger
	Volume() status.Volume
	Spool() status.Spool
	Close()
}

// The states of a route's source. A route with no source is Idle.
const (
	Idle int32 = iota
	Connecting
	Connected
	Failing
)

// A Gate records whether an operator has stopped a route, and the state of the route's source.
type Gate struct {
	Source atomic.Int32
	// Runs counts the sources that the engine has started for the route and not yet removed. LastRead is closed once
	// the most recent source has stopped, and is guarded by the engine's changing mutex.
	Runs     atomic.Int32
	LastRead <-chan struct{}
	stopped  atomic.Bool

	mu      sync.Mutex
	changed context.Context // cancelled at the next change; nil while nobody waits
	change  context.CancelFunc
}

// Set stops or starts the route.
func (g *Gate) Set(stopped bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped.Swap(stopped) != stopped && g.changed != nil {
		g.change()
		g.changed = nil
	}
}

// Stopped reports whether the route has been stopped.
func (g *Gate) Stopped() bool { return g.stopped.Load() }

// Look is like [Gate.Stopped], and also returns a context that is cancelled when the result changes.
func (g *Gate) Look() (stopped bool, changed context.Context) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.changed == nil {
		g.changed, g.change = context.WithCancel(context.Background())
	}
	return g.Stopped(), g.changed
}

func (g *Gate) state() string {
	switch stopped, source := g.Stopped(), g.Source.Load(); {
	case stopped && source == Idle:
		return "stopped"
	case stopped:
		return "stopping"
	case source == Failing:
		return "failing"
	case source == Connecting || source == Idle && g.Runs.Load() > 0:
		return "starting"
	}
	return "running"
}
