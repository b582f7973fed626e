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
	if s.outlives(keeps); s.engine.host.State == nil {
		return nil, errors.New("this needs a state layer: give the engine route.WithState, with sqlite.Open or postgres.Open")
	}
	s.engine.usesState.Store(true)
	return s.engine.host.State, nil
}

// WithStateOnDemand gives an engine without a state layer the function that opens one for [Scope.StateOnDemand]. It is
// called at most once.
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

// StateOnDemand is [Scope.State] for a source that learns only from its server that it has something to keep.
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

// Unique returns a name for what a step keeps in the state layer, which no other step has.
func (s *Scope) Unique(name string) string { return s.route.Unique(name) }

// Lead runs work unless another instance on the same state layer is running the job of that name,
// and reports whether it did. The context of work ends with ctx, and also if this instance cannot
// renew its lease, shortly before another may take the job.
func (s *Scope) Lead(ctx context.Context, name string, work func(context.Context)) (led bool, err error) {
	return s.side.Lead(ctx, name, work)
}
