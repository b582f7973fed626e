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

// Abandoned reports whether err only means that the work was cancelled by the engine, the caller or an enclosing
// pattern. The expiry of a time limit that middleware has set is a failure, so Abandoned returns false for it.
func Abandoned(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil && !timelimit.Of(ctx).Expired() || errors.Is(err, errs.ErrAbandoned))
}

// Permanent marks an error as caused by the message itself, such as by its size, so that retrying cannot fix it. An
// error handler does not redeliver such a message, and a blocking tap counts such a copy as failed instead of waiting.
func Permanent(err error) error { return errs.Permanent(err) }

// IsPermanent reports whether err has been marked by [Permanent].
func IsPermanent(err error) bool { return errs.IsPermanent(err) }

// unavailableError marks a send that failed for a reason unrelated to the message, such as a broker that is down.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// Failure is the error of one step.
type Failure struct {
	// Route and Step say where the failure occurred.
	Route, Step string
	// Attempts counts how often the step has run.
	Attempts int
	// Err is the step's latest error.
	Err error

	step   Processor
	turn   *flow.Turn // the exchange's turn at the step
	policy policy     // the policy that has already seen this failure
	limit  *timelimit.Limit
	stalls bool
	noted  *trail.Step
	// before is a snapshot of the exchange owner from before the step. Both are nil unless Rewind has something to
	// undo.
	owner, before *Exchange
	handled       bool   // see markHandled
	failedAgain   bool   // the last Retry failed
	letter        letter // set by Divert
}

// clone returns a copy of the failure for a copy of its exchange, without the references to exchanges.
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

// take records err as the latest error. If err is the failure of a nested step, f also adopts that step's location.
func (f *Failure) take(err error) {
	if inner, ok := errors.AsType[*Failure](err); ok {
		f.Route, f.Step, f.handled, f.owner, f.before = inner.Route, inner.Step, inner.handled, inner.owner, inner.before
	}
	f.Err = Cause(err)
}

// Rewind undoes the changes that were made to ex by steps nested in the failed step, such as the steps of a route that
// it called. Retry calls Rewind itself.
func (f *Failure) Rewind(ex *Exchange) {
	if f.owner == ex {
		ex.Become(f.before)
	}
	f.owner, f.before = nil, nil
}

// Stalls reports whether leaving the failure unhandled stalls a lane, which then retries the message. It returns false
// if the message came from a caller, who would get the error instead.
func (f *Failure) Stalls() bool { return f.stalls }

// Cause returns err as its step returned it, without the location that a [Failure] adds.
func Cause(err error) error {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Err
	}
	return err
}

// Unavailable reports whether the step was a send that failed for a reason unrelated to the message, such as a broker
// that is down.
func (f *Failure) Unavailable() bool { return errors.As(f.Err, new(unavailableError)) }

// Retry runs the failed step again, once the messages ahead of ex have finished. It returns nil on success, and
// otherwise f, updated with the new error.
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

// Confidential marks an error whose text may quote a message, for [Scope.Report]. The admin API hides such text from
// users who have only the role to view. A step's error is confidential even without this mark, unless it comes from an
// unavailable destination.
func Confidential(err error) error { return errs.Confidential(err) }

// incident describes the failure of ex for operators.
func (f *Failure) incident(ex *Exchange) Incident {
	i := Incident{Time: time.Now(), Route: f.Route, Step: f.Step, Message: ex.Origin.ID, Error: errs.Brief(f.Err), PublicError: errs.Withheld}
	if f.Unavailable() {
		i.PublicError = errs.Brief(errors.New(errs.Public(f.Err)))
	}
	return i
}
