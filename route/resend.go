package route

import (
	"context"
	"errors"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/spooler"
)

// ErrFailedAgain is returned by a [Resend] in which some messages failed again.
var ErrFailedAgain = errors.New("see sakia ctl failures; they are kept for the next time")

// Resend resends a route's dead letters, or the copies that a durable tap has set aside, and waits for the outcome.
//
// Each dead letter runs through the route that dead-lettered it, from the first step, with the headers and the origin
// that it had on entering that route. If it fails again it becomes a new dead letter, which is left for the next
// resend.
func (e *Engine) Resend(ctx context.Context, who string, r Resend) (result Resent, err error) {
	var c Command
	var send func(context.Context) (Resent, error)
	if r.Tap != "" {
		c, send, err = e.resendCopies(r.Tap, copiesTimeout)
	} else {
		c, send, err = e.resendLetters(who, r)
	}
	if err != nil {
		return result, err
	}
	err = e.audit.Attempt(ctx, who, c, func() (err error) {
		if result, err = send(ctx); err == nil && result.Failed > 0 {
			err = ErrFailedAgain
		}
		return err
	})
	return result, err
}

// ResendDeadLetters calls [Engine.Resend] for a route, and returns the number of dead letters that succeeded.
func (e *Engine) ResendDeadLetters(ctx context.Context, who, routeID, from string) (int64, error) {
	result, err := e.Resend(ctx, who, Resend{Route: routeID, From: from})
	return result.Passed, err
}

// ResendCopies moves the copies that a durable tap has set aside back into its spool, and returns their number. Unlike
// [Engine.Resend], it does not wait for the outcome.
func (e *Engine) ResendCopies(ctx context.Context, who, tapID string) (int64, error) {
	var n int64
	c, send, err := e.resendCopies(tapID, 0)
	if err != nil {
		return 0, err
	}
	err = e.audit.Attempt(ctx, who, c, func() error {
		result, err := send(ctx)
		n = result.Passed + result.Failed + result.Waiting
		return err
	})
	return n, err
}

// copiesTimeout is how long a resend waits for a spool that makes no progress with the copies.
const copiesTimeout = 10 * time.Second

func (e *Engine) resendCopies(tapID string, timeout time.Duration) (Command, func(context.Context) (Resent, error), error) {
	t, err := e.findTap(tapID)
	if err != nil {
		return Command{}, nil, err
	}
	name := t.Accountant.Spool().Name
	if name == "" {
		return Command{}, nil, errs.Invalid(errors.New("only a durable tap sets copies aside"))
	}
	return Command{Action: "resend", Target: tapID, Value: "the copies that are set aside"}, func(ctx context.Context) (Resent, error) {
		return spooler.Resend(ctx, e.host.State, name, timeout)
	}, nil
}
