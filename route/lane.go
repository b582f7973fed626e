package route

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
)

// closingGrace is how long a failing step is still retried once its lane is closing. It outlasts a
// passing fault, and does not make a shutdown wait its whole deadline for a poison message.
const closingGrace = 2 * time.Second

// A lane is a stream of messages that keep their order, and that one failure stalls.
type lane struct {
	name    string
	subject string // of its problems
	line    line
	window  window

	ctx     context.Context // of the messages' work
	abandon context.CancelFunc
	closing context.Context // has ended once the lane takes no more messages
	close   context.CancelFunc
}

func (s *Scope) newLane(name string, inFlight int) *lane {
	l := &lane{name: name, subject: "lane " + name, window: window{maxCount: inFlight, maxBytes: laneBytes}}
	l.ctx, l.abandon = context.WithCancel(s.side.work)
	l.closing, l.close = context.WithCancel(s.engine.intake)
	if s.side.tap != "" {
		context.AfterFunc(l.ctx, l.close) // a live tap ends before the engine does
	}
	return l
}

// Persist calls try, with growing waits, until it succeeds or the engine gives the message up.
// Meanwhile the exchange's lane admits nothing new, and the engine reports cause as a problem. An
// exchange that a caller waits for has no lane to stall, so its caller gets cause at once. If an
// operator skips the exchange, it is stopped and the result is nil.
//
// If cause is a [Failure], the messages ahead at that step finish first. So those that an outage
// has caught in flight keep their order, and only one of them probes the destination.
func Persist(ctx context.Context, ex *Exchange, cause error, try func() error) error {
	if ex.lane == nil {
		return cause
	}
	return ex.lane.persist(ctx, ex, cause, try)
}

func (l *lane) persist(ctx context.Context, ex *Exchange, cause error, try func() error) error {
	s := ex.scope
	l.stall(s, 1)
	defer l.stall(s, -1)

	if f, ok := errors.AsType[*Failure](cause); ok && f.turn.awaitFront(ctx) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if cause = try(); cause == nil || Abandoned(ctx, cause) {
			return cause
		}
	}
	j := s.engine.jams.add(l, ex)
	defer s.engine.jams.remove(j)
	remedy := "mend the cause, give the route a dead letter channel, or on an instance with --admin use sakia ctl skip " + j.ID + " --to URI"
	if s.Tap() != "" {
		remedy = "the copies behind it wait"
	}
	pause, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(l.closing, func() { time.AfterFunc(closingGrace, stop) })()
	for delay := (backoff.Delay{}); ; {
		f, ok := errors.AsType[*Failure](cause)
		if !ok {
			f, cause = &Failure{Route: s.RouteID(), Attempts: 1, Err: cause}, Confidential(cause)
		}
		s.engine.jams.update(j, f)
		s.Report(l.subject, fmt.Errorf("stuck at message %s, which is retried until it passes; %s: %w", j.Message, remedy, cause))
		o := order{answer: make(chan error, 1)}
		select {
		case <-time.After(delay.Next()):
		case <-pause.Done():
		case o = <-j.orders:
		}
		lastChance, err := pause.Err() != nil, ctx.Err()
		if err == nil && o.to != nil {
			err = skip(ctx, ex, f, o.to)
		} else if err == nil {
			f.failedAgain = false
			err = try()
			if cause = err; err == nil && f.failedAgain { // a tap has given its copy up
				o.answer <- frozenError(f)
				return nil
			}
		}
		if o.answer <- frozenError(err); err == nil || Abandoned(ctx, err) {
			return err
		}
		if lastChance {
			l.abandon() // the messages behind this one must not overtake it
			return fmt.Errorf("%w: %w", errAbandoned, cause)
		}
	}
}

// frozenError returns err for another goroutine, since a [Failure] changes with each try.
func frozenError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(brief(err))
}

func (l *lane) stall(s *Scope, n int) {
	s.engine.stuck.Add(int64(n))
	if l.window.adjust(0, 0, n) == 0 {
		s.clear(l.subject, l.ctx.Err() == nil)
	}
}
