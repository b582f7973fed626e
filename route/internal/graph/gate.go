package graph

import (
	"context"
	"sync"
	"sync/atomic"
)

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
	// Runs is set once the engine runs a source.
	Runs    atomic.Bool
	stopped atomic.Bool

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
	case source == Connecting || source == Idle && g.Runs.Load():
		return "starting"
	}
	return "running"
}
