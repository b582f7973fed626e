package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

// Resend says what [Engine.Resend] sends again: a route's dead letters, or a tap's copies.
type Resend struct {
	Route string
	// From, if set, is read in the place of the route's dead letter channel.
	From string
	// WithoutHeaders also sends letters whose [EnvelopeHeader] is sealed with a key that has been lost.
	WithoutHeaders bool

	// Tap names a durable tap, for the copies that it has set aside.
	Tap string
}

// Resent is the outcome of a [Resend].
type Resent struct {
	// Passed have been routed to their end, and Failed have been given up again.
	Passed int64 `json:"-"`
	Failed int64 `json:"failed,omitempty"`
	// Waiting are a tap's copies that are back in its spool, and have not been tried yet.
	Waiting int64 `json:"waiting,omitempty"`
	// WithoutHeaders had no envelope, as dead letters of earlier versions have none. They went with only
	// the headers that their endpoint kept.
	WithoutHeaders int64 `json:"without_headers,omitempty"`
}

// String gives the outcome as a sentence.
func (r Resent) String() string {
	parts := []string{fmt.Sprint(r.Passed, " sent again")}
	note := func(n int64, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	note(r.Failed, "failed again")
	note(r.Waiting, "back in the spool and not sent yet")
	note(r.WithoutHeaders, "without their source's headers, since they have no valid "+EnvelopeHeader+" (earlier versions of Sakia wrote none)")
	return strings.Join(parts, "; ")
}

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
		c, send, err = e.resendLetters(r)
	}
	if err != nil {
		return result, err
	}
	err = e.attempt(ctx, who, c, func() (err error) {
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
	err = e.attempt(ctx, who, c, func() error {
		result, err := send(ctx)
		n = result.Passed + result.Failed + result.Waiting
		return err
	})
	return n, err
}

// copiesPatience is how long a resend waits for a spool that sends none of the copies.
const copiesPatience = 10 * time.Second

func (e *Engine) resendCopies(tapID string, patience time.Duration) (Command, func(context.Context) (Resent, error), error) {
	e.mu.Lock()
	t, err := e.tap(tapID)
	e.mu.Unlock()
	if err != nil {
		return Command{}, nil, err
	}
	name := t.accountant.Spool().Name
	if name == "" {
		return Command{}, nil, invalid(errors.New("only a durable tap sets copies aside"))
	}
	return Command{"resend", tapID, "the copies that are set aside"}, func(ctx context.Context) (Resent, error) {
		parts, err := e.state.Lists(ctx, spool.Kind, name)
		if err != nil {
			return Resent{}, err
		}
		part := spool.NewPart(name)
		n, err := spool.Transfer(ctx, e.state, slices.DeleteFunc(parts, func(l state.Summary) bool { return l.Part != spool.Aside }), part)
		result := Resent{Waiting: n}
		for moved := time.Now(); err == nil && result.Waiting > 0 && time.Since(moved) < patience; {
			if err = backoff.Sleep(ctx, spoolPace); err == nil {
				parts, err = e.state.Lists(ctx, spool.Kind, name)
			}
			if waiting := countOf(parts, part.Part); err == nil && waiting < result.Waiting {
				failed := min(countOf(parts, spool.Aside), n-waiting)
				result, moved = Resent{Passed: n - waiting - failed, Failed: failed, Waiting: waiting}, time.Now()
			}
		}
		return result, err
	}, nil
}

func countOf(parts []state.Summary, part string) int64 {
	if i := slices.IndexFunc(parts, func(l state.Summary) bool { return l.Part == part }); i >= 0 {
		return parts[i].Count
	}
	return 0
}
