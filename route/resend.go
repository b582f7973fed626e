package route

import (
	"context"
	"errors"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/spooler"
)

// ErrFailedAgain is the error of a [Resend] in which some messages have been given up again.
var ErrFailedAgain = errors.New("see sakia ctl failures; they are kept for the next time")

// Resend sends again what has been given up, and returns when it knows the outcome.
//
// Each dead letter goes through the route that gave it up, from the first step, with the headers and the
// origin that it had there. One that fails again is a new dead letter, which is left for the next time.
func (e *Engine) Resend(ctx context.Context, who string, r Resend) (result Resent, err error) {
	var c Command
	var send func(context.Context) (Resent, error)
	if r.Tap != "" {
		c, send, err = e.resendCopies(r.Tap, copiesPatience)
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

// ResendDeadLetters is [Engine.Resend] for a route, and counts the letters that have passed.
func (e *Engine) ResendDeadLetters(ctx context.Context, who, routeID, from string) (int64, error) {
	result, err := e.Resend(ctx, who, Resend{Route: routeID, From: from})
	return result.Passed, err
}

// ResendCopies puts the copies that a durable tap has set aside back in its spool, and counts them.
// Unlike [Engine.Resend], it does not wait for the outcome.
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

// copiesPatience is how long a resend waits for a spool that sends none of the copies.
const copiesPatience = 10 * time.Second

func (e *Engine) resendCopies(tapID string, patience time.Duration) (Command, func(context.Context) (Resent, error), error) {
	t, err := e.findTap(tapID)
	if err != nil {
		return Command{}, nil, err
	}
	name := t.Accountant.Spool().Name
	if name == "" {
		return Command{}, nil, errs.Invalid(errors.New("only a durable tap sets copies aside"))
	}
	return Command{Action: "resend", Target: tapID, Value: "the copies that are set aside"}, func(ctx context.Context) (Resent, error) {
		return spooler.Resend(ctx, e.host.State, name, patience)
	}, nil
}
