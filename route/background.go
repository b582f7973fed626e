package route

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// Background has work run from the engine's start until its context ends, once all messages have
// finished. The engine waits for it to return. Outside a route's definition it does nothing.
func (s *Scope) Background(work func(context.Context)) {
	if s.route != nil {
		s.engine.background = append(s.engine.background, work)
	}
}

// Owes keeps [MaxIdle] from ending the engine for as long as owes reports that a step has yet to look
// at what had come by a time. The [ShutdownTimeout] bounds that wait.
func (s *Scope) Owes(owes func(since time.Time) bool) {
	if s.route != nil {
		s.engine.debts = append(s.engine.debts, owes)
	}
}

// Emitter returns the function that takes exchanges which a step has made through steps, under the
// route's error handler, and returns once they are safe.
func (s *Scope) Emitter(name string, steps Processor) func(context.Context, []*Exchange) error {
	job, scope := s.later(steps)
	queue := scope.NewQueue(name, DefaultInFlight)
	job.Done = func(_ *Exchange, err error, abandoned bool) {
		if err != nil && !abandoned {
			scope.Logger().Warn(scope.qualify(name+": a result failed"), "error", err)
		}
	}
	return func(ctx context.Context, all []*Exchange) error {
		job, own := job, &receipt{}
		s.engine.produced.Add(int64(len(all)))
		for _, ex := range all {
			ex.enter(scope, s.route.channel(), name)
			ex.receipt, job.Exchange = own, ex
			if err := queue.Put(ctx, job); err != nil {
				return err
			}
		}
		return own.wait(ctx)
	}
}

// Unique returns a name for what a step keeps in the state layer, which no other step has.
func (s *Scope) Unique(name string) string {
	if s.route.keepers == nil {
		s.route.keepers = map[string]int{}
	}
	if s.route.keepers[name]++; s.route.keepers[name] > 1 {
		name = fmt.Sprintf("%s-%d", name, s.route.keepers[name])
	}
	return s.route.id + "@" + name
}

// WithClock replaces the time that taps stamp their copies with, and that stores and monitors go by,
// for a simulation. Timers and time-outs keep the real one.
func WithClock(now func() time.Time) Option { return func(e *Engine) { e.now = now } }

// Now returns the time on the engine's clock.
func (s *Scope) Now() time.Time { return s.engine.now() }

// State returns the state layer, or nil if there is none or the engine has not started.
func (e *Engine) State() state.Store {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.started {
		return nil
	}
	return e.state
}

// Condition compiles a predicate in expr, and refuses one that could be costly.
func (e *Engine) Condition(source string) (Expression, error) {
	if len(e.routes) == 0 || e.routes[0].tools == nil {
		return nil, errors.New("the engine has no route whose builder could compile it")
	}
	return e.routes[0].scope.Condition(source)
}

// Condition is [Engine.Condition] while a route is built.
func (s *Scope) Condition(source string) (Expression, error) { return s.route.tools.Condition(source) }

// Simple compiles a template in Camel's Simple language, while a route is built.
func (s *Scope) Simple(source string) (Expression, error) {
	if s.route == nil || s.route.tools == nil {
		return nil, errors.New("an expression needs an endpoint that is fixed, and in a route")
	}
	return s.route.tools.Simple(source)
}
