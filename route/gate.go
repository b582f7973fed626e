package route

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// What a route's source is doing. It is idle if there is none, too.
const (
	sourceIdle int32 = iota
	sourceConnecting
	sourceConnected
	sourceFailing
)

// A gate is whether a route has been stopped.
type gate struct {
	stopped atomic.Bool
	source  atomic.Int32
	// hasSource is set once the engine runs one.
	hasSource atomic.Bool

	mu      sync.Mutex
	changed context.Context // ends at the next change; nil while nobody waits
	change  context.CancelFunc
}

func (g *gate) set(stopped bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped.Swap(stopped) != stopped && g.changed != nil {
		g.change()
		g.changed = nil
	}
}

func (g *gate) look() (stopped bool, changed context.Context) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.changed == nil {
		g.changed, g.change = context.WithCancel(context.Background())
	}
	return g.stopped.Load(), g.changed
}

func (g *gate) state() string {
	switch stopped, source := g.stopped.Load(), g.source.Load(); {
	case stopped && source == sourceIdle:
		return "stopped"
	case stopped:
		return "stopping"
	case source == sourceFailing:
		return "failing"
	case source == sourceConnecting || source == sourceIdle && g.hasSource.Load():
		return "starting"
	}
	return "running"
}

// awaitStart keeps a message for a stopped route waiting, as it would for a broker that is down.
func (r *runningRoute) awaitStart(ctx context.Context, ex *Exchange) error {
	for stopped, changed := r.gate.look(); stopped; stopped, changed = r.gate.look() {
		if ex.lane == nil || ex.policy.patience != 0 {
			return fmt.Errorf("route %s is stopped", r.id)
		}
		select {
		case <-changed.Done():
		case <-ctx.Done():
			return ctx.Err()
		case <-ex.lane.closing.Done():
			return errAbandoned
		}
	}
	return nil
}

// run reads the source whenever its route is started, until the engine stops.
func (in *Intake) run() {
	intake, g := in.engine.intake, &in.route.gate
	g.hasSource.Store(true)
	select {
	case <-in.subscribed:
	case <-intake.Done():
	}
	for intake.Err() == nil {
		stopped, changed := g.look()
		ctx, cancel := context.WithCancel(intake)
		release := context.AfterFunc(changed, cancel)
		if stopped {
			in.clear(in.subject(), false)
			in.ready.Do(in.whenReady)
			in.Logger().Warn("route " + in.route.id + " is stopped; sakia ctl start starts it")
		} else {
			g.source.Store(sourceConnecting)
			in.read(ctx)
		}
		<-ctx.Done()
		g.source.Store(sourceIdle)
		release()
		cancel()
	}
}
