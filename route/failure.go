package route

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// Abandoned reports whether err only means that the work was given up: by the engine, by the caller, or
// by an enclosing pattern. A time limit that middleware has set is a failure instead.
func Abandoned(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil && !timelimit.Of(ctx).Expired() || errors.Is(err, errs.ErrAbandoned))
}

// Permanent marks an error that lies in the message itself, such as its size, and that no retry
// will mend. An error handler does not redeliver it, and a blocking tap counts such a copy as failed instead of waiting.
func Permanent(err error) error { return errs.Permanent(err) }

// IsPermanent reports whether err has been marked by [Permanent].
func IsPermanent(err error) bool { return errs.IsPermanent(err) }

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
	turn   *flow.Turn // the exchange's, at the step
	policy policy     // the one that has had its chance
	limit  *timelimit.Limit
	stalls bool
	noted  *trail.Step
	// before is the exchange owner as it was before the step, if the step may have changed it.
	owner, before *Exchange
	handled       bool   // see markHandled
	failedAgain   bool   // in the last Retry
	letter        letter // set by Divert
}

// clone returns the failure for a copy of its exchange. It leaves out the exchanges that it refers to.
func (f *Failure) clone() *Failure {
	if f == nil {
		return nil
	}
	c := *f
	c.turn, c.owner, c.before, c.noted = nil, nil, nil, nil
	return &c
}

func (f *Failure) Error() string { return fmt.Sprintf("route %s: %s: %v", f.Route, f.Step, f.Err) }

// Unwrap returns the step's error.
func (f *Failure) Unwrap() error { return f.Err }

// take makes err, which may be the failure of a step within, the latest error.
func (f *Failure) take(err error) {
	if inner, ok := errors.AsType[*Failure](err); ok {
		f.Route, f.Step, f.handled, f.owner, f.before = inner.Route, inner.Step, inner.handled, inner.owner, inner.before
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

// Unavailable reports whether the step was a send that failed for a reason outside the message.
func (f *Failure) Unavailable() bool { return errors.As(f.Err, new(unavailableError)) }

// Retry runs the failed step again, once the messages ahead of ex have finished. It returns nil, or f
// brought up to date.
func (f *Failure) Retry(ctx context.Context, ex *Exchange) error {
	if f.turn.AwaitFront(ctx) && ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := f.limit.Renew(ctx)
	defer cancel()
	defer func(p policy) { ex.policy = p }(ex.policy)
	ex.policy = f.policy
	f.Rewind(ex)
	f.Attempts++
	err := Try(ctx, f.step, ex)
	if f.failedAgain = err != nil; f.failedAgain {
		f.take(err)
		f.noteFailure(ex)
		return f
	}
	ex.notePass(f.noted, f)
	return nil
}

// Confidential marks an error whose text may quote a message, for [Scope.Report]. The admin API keeps
// such text from viewers. The error of a step counts as confidential without this, unless it is a
// destination's fault.
func Confidential(err error) error { return errs.Confidential(err) }

// incident describes the failure of ex for operators.
func (f *Failure) incident(ex *Exchange) Incident {
	i := Incident{Time: time.Now(), Route: f.Route, Step: f.Step, Message: ex.Origin.ID, Error: errs.Brief(f.Err), PublicError: errs.Withheld}
	if f.Unavailable() {
		i.PublicError = errs.Brief(errors.New(errs.Public(f.Err)))
	}
	return i
}
