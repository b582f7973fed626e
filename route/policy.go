package route

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// ErrorHandler decides what happens to an exchange whose step has failed. If Handle returns nil, the route continues
// with the next step, unless the exchange has been stopped. The engine compares handlers with ==, so use a pointer or
// another comparable type.
type ErrorHandler interface {
	Handle(ctx context.Context, ex *Exchange, f *Failure) error
}

// NoErrorHandler passes every error up: to the route's caller, or to Watermill's middleware.
func NoErrorHandler() ErrorHandler { return passUp{} }

type passUp struct{}

func (passUp) Handle(_ context.Context, _ *Exchange, f *Failure) error { return f }

// A policy says how failures are handled at the exchange's current position in its routes.
type policy struct {
	handler ErrorHandler
	// lastResort means that no caller or outer handler would receive an error, so an unhandled failure is retried in
	// place.
	lastResort bool
	// handling is set while an error handler runs. The routes that it calls then do not use their own handlers.
	// Otherwise a failure in a dead letter route would be sent to that same route.
	handling bool
	// timeout, if not 0, limits how long a send waits for a broker.
	timeout time.Duration
}

// within returns the policy inside a route that is called under p and whose error handler is own.
func (p policy) within(own ErrorHandler) policy {
	if !p.handling {
		// A route with no handler of its own passes its error to the caller's handler, which treats the whole call as
		// the failed step. If the caller has no handler either, retrying here avoids repeating the steps that
		// succeeded.
		p.lastResort = p.lastResort && own != passUp{} && (own != nil || p.handler == nil)
		p.handler = own
	}
	return p
}

// rewindable runs p under the policy inner. If the outer policy may retry p as a whole, it first takes a snapshot of ex
// for [Failure.Rewind].
func rewindable(ctx context.Context, ex *Exchange, inner policy, p Processor, answer func(error)) error {
	outer := ex.policy
	defer func() { ex.policy = outer }()
	var before *Exchange
	if !inner.lastResort && (outer.lastResort || outer.handler != nil && outer.handler != (passUp{})) {
		before = ex.Copy()
	}
	ex.policy = inner
	err := errs.Guarded(func() error { return runLast(ctx, ex, p, answer) })
	if f, ok := errors.AsType[*Failure](err); ok && before != nil {
		f.owner, f.before = ex, before
	}
	return err
}

// Catch runs p with no error handler, for a pattern that handles failures itself. If timeout is not 0, a send within p
// fails after that long instead of waiting for its broker.
func Catch(ctx context.Context, ex *Exchange, timeout time.Duration, p Processor) error {
	return attempt(ctx, ex, policy{handling: ex.policy.handling, timeout: cmp.Or(timeout, ex.policy.timeout)}, p)
}

// attempt runs p under the policy inner. When several pipelined sends fail, it returns their failures in message order,
// so that the messages also reach a fallback in order.
func attempt(ctx context.Context, ex *Exchange, inner policy, p Processor) error {
	err := rewindable(ctx, ex, inner, p, nil)
	if err != nil && ex.turn.HasPassed() {
		ex.turn.AwaitFront(ctx)
	}
	return err
}

// markHandled marks a failure that an error handler has seen but not resolved, and returns it. As in Camel, outer
// handlers then skip it, and the caller gets the error. A message from a lane has no caller and would be lost, so outer
// handlers still handle it.
func markHandled(err error) error {
	if f, ok := errors.AsType[*Failure](err); ok {
		f.handled = true
	}
	return err
}

// fail passes a step's error to the current policy. The innermost sequence sees the error first, so that only the
// failed step is retried.
func (s *Sequence) fail(ctx context.Context, ex *Exchange, step Step, noted *trail.Step, err error) error {
	if Abandoned(ctx, err) {
		return err
	}
	p, t := ex.policy, ex.turn
	inner, passedUp := errors.AsType[*Failure](err)
	if passedUp && (inner.policy == p || inner.handled && ex.lane == nil) {
		noted.End(trail.Result{Outcome: trail.Failed})
		return err
	}
	f := &Failure{Route: s.route, Step: step.Name, Attempts: 1, step: step.Processor, turn: t, policy: p, stalls: ex.lane != nil, noted: noted}
	if f.take(err); !passedUp && ex.at != nil {
		ex.at.route.scope.engine.graph.Fail(&ex.at.Node, f.incident(ex))
	}
	f.noteFailure(ex)
	if limit := timelimit.Of(ctx); limit.Governs(ctx) {
		ctx, f.limit = limit.Lift(ctx), limit // the handler runs without the limit, and each retry gets a new one
	}
	if (p.handler != nil || p.lastResort) && t.HasPassed() {
		defer t.Bar()()
	}
	defer func() { ex.policy, ex.turn = p, t }()
	ex.policy, ex.turn, err = policy{handling: true}, nil, f
	if p.handler != nil && (p.timeout == 0 || !errors.Is(f, ErrNoAnswer)) {
		err = p.handler.Handle(ctx, ex, f)
	}
	if err != nil && p.lastResort && !Abandoned(ctx, err) {
		err = Persist(ctx, ex, err, func() error { return f.Retry(ctx, ex) })
	}
	if err == nil && ex.Stopped && ex.failure != nil {
		ex.receipt.GiveUp()
		if tell, ok := ctx.Value(giveUpKey{}).(func()); ok {
			tell()
		}
	}
	return err
}
