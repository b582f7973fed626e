package processors

import (
	"context"
	"errors"
	"fmt"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Restore selects what a failed exchange gets back from the original message, which is the message as it entered its
// unit of work.
type Restore int

// OriginalBody restores the body, and OriginalMessage restores the body and the headers. The zero Restore leaves the
// exchange as it was when its step failed.
const (
	OriginalBody Restore = iota + 1
	OriginalMessage
)

func (r Restore) apply(ex *route.Exchange) {
	if r != 0 {
		ex.RestoreOriginal(r == OriginalMessage)
	}
}

// ErrorHandler is Camel's default error handler or, if DeadLetter is set, Camel's dead letter channel. It retries a
// failed step, and then passes the exchange to the best-matching clause or to the dead letter endpoint. If that
// exchange is sent to a broker, its headers say what failed, where, and after how many attempts.
//
// A failure that remains unhandled is returned to the caller. If the message came from a source and so has no caller,
// the failed step is retried until it succeeds.
type ErrorHandler struct {
	Redelivery Redelivery
	DeadLetter route.Processor
	// Restore selects what a failed exchange gets back from the original message. It requires
	// [route.Scope.KeepOriginals].
	Restore Restore
	// DiscardOnFailure drops an exchange if sending it to DeadLetter fails. Otherwise the source message is not
	// acknowledged, and its lane waits until the send succeeds.
	DiscardOnFailure bool
	Clauses          []OnException
}

// OnException is a clause that tells an [ErrorHandler] how to handle certain errors.
type OnException struct {
	// On selects the errors, and an empty On selects all errors. When, if set, must also match. If several clauses
	// match, the one with the closest Java class wins. In a tie, the first clause wins.
	On   []Matcher
	When route.Expression
	// Redelivery is the clause's own policy. If it is nil, a clause with Steps makes no redeliveries, and a clause
	// without Steps uses the handler's policy.
	Redelivery *Redelivery
	// Steps, if set, receives the failed exchange instead of the dead letter endpoint.
	Steps route.Processor
	// If Handled matches, the routing then ends without an error. If Continued matches, the routing continues with the
	// step after the failed one. Otherwise the failure remains unhandled.
	Handled, Continued route.Expression
	Restore            Restore
}

// Check returns an error if any matcher in On is invalid.
func (o OnException) Check() error { return checkMatchers(o.On) }

func (h *ErrorHandler) clause(ctx context.Context, ex *route.Exchange, f *route.Failure) (best OnException, err error) {
	found, nearest := false, 0
	for _, c := range h.Clauses {
		d, fits := distance(c.On, f.Err)
		// If the handler of a called route has already seen this failure, skip a clause that neither handles nor
		// continues. The called route has already done everything that such a clause would do.
		if !fits || found && d >= nearest || route.Internal(private.Key).Handled(f) && c.Handled == nil && c.Continued == nil {
			continue
		}
		if match, err := matches(ctx, c.When, ex, true); err != nil {
			return best, err
		} else if match {
			best, found, nearest = c, true, d
		}
	}
	asked := best.On != nil && best.Redelivery != nil
	if best.Redelivery == nil && best.Steps == nil {
		best.Redelivery = &h.Redelivery
	}
	if best.Redelivery == nil || !asked && best.Redelivery.While == nil && java.Lasts(f.Err) {
		best.Redelivery = &Redelivery{}
	}
	return best, nil
}

// Handle implements [route.ErrorHandler].
func (h *ErrorHandler) Handle(ctx context.Context, ex *route.Exchange, f *route.Failure) error {
	for {
		ex.Properties()[route.CaughtProperty] = f.Err
		c, err := h.clause(ctx, ex, f)
		again := false
		if err == nil {
			again, err = c.Redelivery.allows(ctx, ex, f.Attempts)
		}
		if err != nil {
			f.Err = fmt.Errorf("%w; and a condition of the error handler failed too: %w", f.Err, err)
		}
		if !again {
			return h.settle(ctx, ex, f, c)
		}
		if err := backoff.Sleep(ctx, c.Redelivery.delay(f.Attempts)); err != nil {
			return err
		}
		f.Rewind(ex)
		c.Redelivery.mark(ex, f.Attempts)
		delete(ex.Properties(), route.CaughtProperty)
		if err := f.Retry(ctx, ex); err == nil || route.Abandoned(ctx, err) {
			return err
		}
	}
}

// settle handles a failure after its last redelivery. It runs the clause's steps or sends the dead letter, and returns
// f if the failure remains unhandled.
func (h *ErrorHandler) settle(ctx context.Context, ex *route.Exchange, f *route.Failure, c OnException) error {
	handled, handledErr := matches(ctx, c.Handled, ex, false)
	continued, continuedErr := matches(ctx, c.Continued, ex, false)
	if err := errors.Join(handledErr, continuedErr); err != nil {
		f.Err = fmt.Errorf("%w; and a condition of the error handler failed too: %w", f.Err, err)
	}
	steps, isDeadLetter := c.Steps, c.Steps == nil && h.DeadLetter != nil
	if isDeadLetter {
		steps, handled = h.DeadLetter, true
	}
	var before *route.Exchange
	if handled || continued {
		unmark(ex)
	} else if f.Stalls() {
		before = ex.Copy()
	}
	undo := f.Divert(ex)
	max(c.Restore, h.Restore).apply(ex)
	if steps != nil {
		if err := h.send(ctx, ex, f, steps, isDeadLetter); err != nil {
			return err
		}
	}
	switch {
	case continued:
		undo()
	case handled:
		ex.Stopped = true
	default:
		if undo(); before != nil {
			ex.Become(before)
		}
		return f
	}
	return nil
}

func (h *ErrorHandler) send(ctx context.Context, ex *route.Exchange, f *route.Failure, steps route.Processor, isDeadLetter bool) error {
	before, what := ex.Copy(), "onException"
	if isDeadLetter {
		what = "the dead letter channel"
	}
	try := func() error {
		if err := route.Try(ctx, steps, ex); err != nil {
			return fmt.Errorf("%w; and %s failed too: %w", f, what, err)
		}
		return nil
	}
	err := try()
	switch {
	case route.Abandoned(ctx, err):
	case err == nil && isDeadLetter:
		ex.Logger().Warn("sent to the dead letter channel", "message", ex.Origin.ID, "error", f)
	case err != nil && isDeadLetter && h.DiscardOnFailure:
		ex.Logger().Error("message discarded", "message", ex.Origin.ID, "error", err)
		return nil
	case err != nil:
		return route.Persist(ctx, ex, err, func() error { ex.Become(before.Copy()); return try() })
	}
	return err
}
