package route

import (
	"context"
	"errors"
	"sync"

	"github.com/sakia-go/sakia/route/state"
)

// State returns the engine's state layer, or an error that says how to give it one. Call it while
// the route is built, and use the store only once the engine runs.
func (s *Scope) State() (state.Store, error) {
	if s.noteIrreversible(keeps); s.engine.host.State == nil {
		return nil, errors.New("this needs a state layer: give the engine route.WithState, with sqlite.Open or postgres.Open")
	}
	s.engine.usesState.Store(true)
	return s.engine.host.State, nil
}

// WithStateOnDemand sets the function that opens a state layer for [Scope.StateOnDemand], if the engine has none. The
// function is called at most once.
func WithStateOnDemand(open func(context.Context) (state.Store, error)) Option {
	var once sync.Once
	var store state.Store
	var err error
	return func(e *Engine) {
		e.openState = func(ctx context.Context) (state.Store, error) {
			once.Do(func() { store, err = open(ctx) })
			return store, err
		}
	}
}

// StateOnDemand is like [Scope.State] for a source that finds out only after connecting whether it needs to store
// state.
func (s *Scope) StateOnDemand(ctx context.Context) (state.Store, error) {
	if s.engine.host.State == nil && s.engine.openState != nil {
		return s.engine.openState(ctx)
	}
	return s.State()
}

// UsesState reports whether any route that has been added needs the state layer.
func (e *Engine) UsesState() bool { return e.usesState.Load() }

// State returns the state layer, or nil if there is none or the engine has not started.
func (e *Engine) State() state.Store {
	if !e.host.HasStarted() {
		return nil
	}
	return e.host.State
}

// Unique returns a name, based on name, under which a step can store state. No other step gets the same name.
func (s *Scope) Unique(name string) string { return s.route.Unique(name) }

// Lead runs work unless another instance on the same state layer is running the job with that name, and reports whether
// work ran. The context of work is cancelled with ctx. It is also cancelled if this instance cannot renew its lease,
// shortly before another instance may take over.
func (s *Scope) Lead(ctx context.Context, name string, work func(context.Context)) (led bool, err error) {
	return s.side.Lead(ctx, name, work)
}
