package route

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// errAbandoned ends work that the engine gives up at a shutdown or a rebalance. The message is left
// unacknowledged, so it is no failure and no error handler sees it.
var errAbandoned = errors.New("abandoned before it finished")

// Abandoned reports whether err only means that the work was given up: by the engine, by the caller, or
// by an enclosing pattern. A time limit that middleware has set is a failure instead.
func Abandoned(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil && !limitOf(ctx).expired() || errors.Is(err, errAbandoned))
}

// Permanent marks an error that lies in the message itself, such as its size, and that no retry
// will mend. A blocking tap counts such a copy as failed instead of waiting.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether err has been marked by [Permanent].
func IsPermanent(err error) bool { return errors.As(err, new(permanentError)) }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// unavailableError is a send that failed for a reason outside the message.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// Failure is the error of one step.
type Failure struct {
	// Route and Step name the place.
	Route, Step string
	// Attempts counts how often the step has run.
	Attempts int
	// Err is the step's latest error.
	Err error

	step   Processor
	turn   *turn  // the exchange's, at the step
	policy policy // the one that has had its chance
	limit  *timeLimit
	stalls bool
	// before is the exchange owner as it was before the step, if the step may have changed it.
	owner, before *Exchange
	spent         bool
	failedAgain   bool   // in the last Retry
	letter        letter // set by Divert
}

// clone returns the failure for a copy of its exchange. It leaves out the exchanges that it refers to.
func (f *Failure) clone() *Failure {
	if f == nil {
		return nil
	}
	c := *f
	c.turn, c.owner, c.before = nil, nil, nil
	return &c
}

func (f *Failure) Error() string { return fmt.Sprintf("route %s: %s: %v", f.Route, f.Step, f.Err) }

// Unwrap returns the step's error.
func (f *Failure) Unwrap() error { return f.Err }

// take makes err, which may be the failure of a step within, the latest error.
func (f *Failure) take(err error) {
	if inner, ok := errors.AsType[*Failure](err); ok {
		f.Route, f.Step, f.spent, f.owner, f.before = inner.Route, inner.Step, inner.spent, inner.owner, inner.before
	}
	f.Err = Cause(err)
}

// Rewind undoes what the steps within the failed one did to ex, such as those of a route that it
// called. Retry does it too.
func (f *Failure) Rewind(ex *Exchange) {
	if f.owner == ex {
		ex.Become(f.before)
	}
	f.owner, f.before = nil, nil
}

// Stalls reports whether the message comes from a lane, where it is retried if the failure stands,
// and not from a caller, who would get the error.
func (f *Failure) Stalls() bool { return f.stalls }

// Cause returns err as its step gave it, without the place that a [Failure] adds.
func Cause(err error) error {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Err
	}
	return err
}

// Spent reports whether the handler of a route that was called has already let the failure stand.
func (f *Failure) Spent() bool { return f.spent }

// Unavailable reports whether the step was a send that failed for a reason outside the message.
func (f *Failure) Unavailable() bool { return errors.As(f.Err, new(unavailableError)) }

// Retry runs the failed step again, once the messages ahead of ex have finished. It returns nil, or f
// brought up to date.
func (f *Failure) Retry(ctx context.Context, ex *Exchange) error {
	if f.turn.awaitFront(ctx) && ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := f.limit.renew(ctx)
	defer cancel()
	defer func(p policy) { ex.policy = p }(ex.policy)
	ex.policy = f.policy
	f.Rewind(ex)
	f.Attempts++
	err := Try(ctx, f.step, ex)
	if f.failedAgain = err != nil; f.failedAgain {
		f.take(err)
		return f
	}
	return nil
}

func brief(err error) string {
	const longest = 1024
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}
