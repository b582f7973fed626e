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

// Restore says what a failed exchange gets back from the message as it entered its unit of work.
type Restore int

// The zero Restore leaves the exchange as it was when its step failed.
const (
	OriginalBody Restore = iota + 1
	OriginalMessage
)

func (r Restore) apply(ex *route.Exchange) {
	if r != 0 {
		ex.RestoreOriginal(r == OriginalMessage)
	}
}

// ErrorHandler is Camel's default error handler, or with DeadLetter its dead letter channel. It tries
// a failed step again, and then gives the exchange to the clause that fits best or to the dead letter
// endpoint. On a broker such an exchange has headers that say what failed, where, and after how many
// tries. A failure that is left standing goes to the caller; from a source it is retried in place.
type ErrorHandler struct {
	Redelivery Redelivery
	DeadLetter route.Processor
	// Restore needs [route.Scope.KeepOriginals].
	Restore Restore
	// DiscardOnFailure drops an exchange that DeadLetter refuses. Otherwise its source is not
	// acknowledged, and its lane waits until DeadLetter takes it.
	DiscardOnFailure bool
	Clauses          []OnException
}

// OnException is what an [ErrorHandler] does about some errors.
type OnException struct {
	// On picks the errors; none picks all. When, if set, must match too. Of the clauses that fit, the
	// one with the nearest Java class is taken, and then the first.
	On   []Matcher
	When route.Expression
	// Redelivery, if nil, is none for a clause with steps, and else the handler's.
	Redelivery *Redelivery
	// Steps, if set, take the place of the dead letter endpoint.
	Steps route.Processor
	// If Handled matches, the routing then ends without an error. If Continued does, it goes on with
	// the next step. Otherwise the failure stands.
	Handled, Continued route.Expression
	Restore            Restore
}

// Check returns the mistakes in On.
func (o OnException) Check() error { return checkMatchers(o.On) }

func (h *ErrorHandler) clause(ctx context.Context, ex *route.Exchange, f *route.Failure) (best OnException, err error) {
	found, nearest := false, 0
	for _, c := range h.Clauses {
		d, fits := distance(c.On, f.Err)
		// A route that was called has already done all that a clause which settles nothing would.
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

// settle deals with a failure that no more tries are made for.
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
