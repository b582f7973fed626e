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

// ErrorHandler decides what becomes of an exchange whose step has failed. If Handle returns nil the
// route goes on with the next step, unless the exchange has been stopped. The engine compares
// handlers, so use a pointer or another comparable type.
type ErrorHandler interface {
	Handle(ctx context.Context, ex *Exchange, f *Failure) error
}

// NoErrorHandler passes every error up: to the route's caller, or to Watermill's middleware.
func NoErrorHandler() ErrorHandler { return passUp{} }

type passUp struct{}

func (passUp) Handle(_ context.Context, _ *Exchange, f *Failure) error { return f }

// A policy is what becomes of a failure where an exchange is now.
type policy struct {
	handler ErrorHandler
	// lastResort says that nothing above would take an error, so one that stands is retried in place.
	lastResort bool
	// handling is set while a handler runs. Routes that it calls then bring no handler of their own,
	// or a dead letter route that fails would be sent to itself.
	handling bool
	// patience, if set, is how long a send waits for a broker.
	patience time.Duration
}

// within returns the policy for a route with the handler own, called under p.
func (p policy) within(own ErrorHandler) policy {
	if !p.handling {
		// With no handler of its own, a route leaves the error of the call as a whole to its caller's.
		// If there is none, retrying here spares the steps that have passed.
		p.lastResort = p.lastResort && own != passUp{} && (own != nil || p.handler == nil)
		p.handler = own
	}
	return p
}

// rewindable runs p, and if the policy of ex may retry it as a whole, lets its failure be rewound.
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

// Catch runs p with no error handler in force, for a pattern that deals with failures itself. If
// patience is not 0, a send within fails after that long instead of waiting for its broker.
func Catch(ctx context.Context, ex *Exchange, patience time.Duration, p Processor) error {
	return attempt(ctx, ex, policy{handling: ex.policy.handling, patience: cmp.Or(patience, ex.policy.patience)}, p)
}

// attempt returns the failures of sends that were in flight together in their order, so that they
// reach a fallback in that order too.
func attempt(ctx context.Context, ex *Exchange, inner policy, p Processor) error {
	err := rewindable(ctx, ex, inner, p, nil)
	if err != nil && ex.turn.HasPassed() {
		ex.turn.AwaitFront(ctx)
	}
	return err
}

// markHandled marks a failure that an error handler has seen and let stand, and returns it. As in Camel, outer
// handlers then let it through to a caller. From a source it would be lost, so there they still get it.
func markHandled(err error) error {
	if f, ok := errors.AsType[*Failure](err); ok {
		f.handled = true
	}
	return err
}

// fail gives a step's error to the policy in force. The innermost step gets it first, so that only
// that one is retried.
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
		ctx, f.limit = limit.Lift(ctx), limit // the handler must outlast the limit, and each try gets it anew
	}
	if (p.handler != nil || p.lastResort) && t.HasPassed() {
		defer t.Bar()()
	}
	defer func() { ex.policy, ex.turn = p, t }()
	ex.policy, ex.turn, err = policy{handling: true}, nil, f
	if p.handler != nil && (p.patience == 0 || !errors.Is(f, ErrNoAnswer)) {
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
