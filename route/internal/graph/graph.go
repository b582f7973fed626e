// Package graph is an engine's routes as operators see them: their steps with their counts, and the endpoints that
// lead from one route to another. The diagram, the metrics, the check for loops and the monitors all read it.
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

// Graph is the routes of one engine.
type Graph struct {
	// Lock is the engine's, and guards the next five. A method takes it unless it says otherwise.
	Lock          sync.Locker
	Routes        []*Route // by number
	byID          map[string]*Route
	transactional []*Post
	// readers has the routes that read a URI, as far as they have been looked for.
	readers map[string][]*Post
	// links has the sends that a route reads, likewise.
	links map[*Route][]link

	incidentsMu sync.Mutex // guards each post's incidents
}

// New returns a graph with no routes.
func New(lock sync.Locker) *Graph { return &Graph{Lock: lock, byID: map[string]*Route{}} }

// Post is what the versions of a route share.
type Post struct {
	// Number is its index in the graph.
	Number   int
	Gate     Gate
	Duration status.Histogram
	Failures atomic.Int64
	// Lanes has the open lanes of its source, as keys.
	Lanes sync.Map

	incidents []status.Incident
}

// Route is the shape of one version of a route.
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

	names map[string]int // how often Unique has given each
}

// Reading is what a route reads. Versions that read the same share their source.
type Reading struct {
	// Channel is From, or what that wraps.
	From, Channel uri.URI
	// HasSource is false for a route that is called within the process. Observer says that the source has a
	// subscription of its own.
	HasSource, Observer bool
	// HasTransactions says that the source commits a message's sends with its acknowledgement.
	HasTransactions bool
	// Source is the route.Source of Channel, or nil. Inspect and Mark are those methods of it, if it has them.
	Source  any
	Inspect Inspect
	Mark    func() (reached func() bool, err error)
}

// Inspect asks a broker about the channels of a source or a sink.
type Inspect func(context.Context) ([]status.Channel, error)

// Subject is that of the source's problems.
func (r *Route) Subject() string { return "route " + r.ID + ": " + r.From.String() }

// OpenLanes yields those of the route's source.
func (r *Route) OpenLanes() iter.Seq[*flow.Lane] {
	return func(yield func(*flow.Lane) bool) {
		r.Lanes.Range(func(l, _ any) bool { return yield(l.(*flow.Lane)) })
	}
}

// A Branch is steps that follow one another, in a route or within one of its steps.
type Branch struct {
	Label string
	Nodes []*Node
}

// A Node is a step.
type Node struct {
	Route             *Route
	Number            int
	Name, Tap, Detour string
	Place             string
	Sends             []Send
	Branches          []*Branch
	// MakesReceipts is explained at [Watch.Receipts].
	MakesReceipts atomic.Bool
	// Effect is what it does that no transaction could take back, and LooksUp says that its sends may be repeated.
	Effect  string
	LooksUp bool

	*Counts
}

// Counts is shared by the nodes that are the same step in different versions of a route.
type Counts struct{ Entered, Failed atomic.Int64 }

// All yields n and the nodes within it.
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
	// Computed says that a message completes the URI, and Local that it leads to a route of this engine.
	Computed, Local bool
	// Sink is what the component has made of the URI, unless it is computed.
	Sink any
	// ReadBy, if set, reports whether a route reads what is sent. Otherwise the URIs decide.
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

// What a route's source is doing. It is idle if there is none, too.
const (
	Idle int32 = iota
	Connecting
	Connected
	Failing
)

// A Gate is whether a route has been stopped, and what its source is doing.
type Gate struct {
	Source atomic.Int32
	// Runs counts the sources that the engine has started for the route, and not removed. LastRead is closed once the last has
	// stopped, and the engine's lock on changes guards it.
	Runs     atomic.Int32
	LastRead <-chan struct{}
	stopped  atomic.Bool

	mu      sync.Mutex
	changed context.Context // ends at the next change; nil while nobody waits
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

// Look is [Gate.Stopped] with a context that ends when that changes.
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
