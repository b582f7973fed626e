package route

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/stuck"
)

// closingGrace is how long a failing step is still retried once its lane is closing. It is long enough for a brief
// failure to pass, but does not make a shutdown wait until its deadline for a poison message.
const closingGrace = 2 * time.Second

// Persist calls try, with increasing delays, until it succeeds or the engine abandons the message. Meanwhile the
// exchange's lane admits no new messages, and the engine reports cause as a problem. If a caller waits for the
// exchange, there is no lane to stall, and Persist returns cause immediately. If an operator skips the exchange, it is
// stopped and Persist returns nil.
//
// If cause is a [Failure], Persist first waits for the messages that are ahead at that step. So messages that fail
// together in an outage keep their order, and only the first of them keeps retrying the destination.
func Persist(ctx context.Context, ex *Exchange, cause error, try func() error) error {
	if ex.lane == nil {
		return cause
	}
	return persist(ctx, ex.lane, ex, cause, try)
}

func persist(ctx context.Context, l *flow.Lane, ex *Exchange, cause error, try func() error) error {
	ex.tellStuck(cause)
	s := ex.scope
	s.stall(l, 1)
	defer s.stall(l, -1)

	if f, ok := errors.AsType[*Failure](cause); ok && f.turn.AwaitFront(ctx) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if cause = try(); cause == nil || Abandoned(ctx, cause) {
			return cause
		}
	}
	m := s.engine.stuck.Add(l, s.Tap(), ex.Origin.ID, ex.Copy())
	defer s.engine.stuck.Remove(m)
	remedy := "fix the cause, give the route a dead letter channel, or on an instance with --admin use sakia ctl skip " + m.ID + " --to URI"
	if s.Tap() != "" {
		remedy = "the tap's later copies wait for it"
	}
	pause, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(l.Closing, func() { time.AfterFunc(closingGrace, stop) })()
	for delay := (backoff.Delay{}); ; {
		f, ok := errors.AsType[*Failure](cause)
		if !ok {
			f, cause = &Failure{Route: s.RouteID(), Attempts: 1, Err: cause}, Confidential(cause)
		}
		s.engine.stuck.Update(m, f.incident(ex), f.Attempts)
		s.Report(l.Subject, fmt.Errorf("stuck at message %s, which is retried until it passes; %s: %w", m.Snapshot.Origin.ID, remedy, cause))
		request := stuck.Request[Processor]{Answer: make(chan error, 1)}
		select {
		case <-time.After(delay.Next()):
		case <-pause.Done():
		case request = <-m.Requests:
		}
		lastChance, err := pause.Err() != nil, ctx.Err()
		if err == nil && request.To != nil {
			err = skip(ctx, ex, f, request.To)
		} else if err == nil {
			f.failedAgain = false
			err = try()
			if cause = err; err == nil && f.failedAgain { // the retry failed, and a tap has stopped trying to send its copy
				request.Answer <- errs.Frozen(f)
				return nil
			}
		}
		if request.Answer <- errs.Frozen(err); err == nil || Abandoned(ctx, err) {
			return err
		}
		if lastChance {
			l.Abandon() // the messages behind this one must not overtake it
			return fmt.Errorf("%w: %w", errs.ErrAbandoned, cause)
		}
	}
}

func (s *Scope) stall(l *flow.Lane, n int) {
	s.side.Stuck.Add(int64(n))
	if l.Window.Adjust(0, 0, n) == 0 {
		s.side.Clear(l.Subject, l.Work.Err() == nil)
	}
}
