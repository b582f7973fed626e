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

func (e *Engine) newLane(name string, inFlight int) *lane {
	l := &lane{name: name, subject: "lane " + name, window: window{maxCount: inFlight, maxBytes: laneBytes}}
	l.ctx, l.abandon = context.WithCancel(e.work)
	l.closing, l.close = context.WithCancel(e.intake)
	return l
}

// Persist calls try, with growing waits, until it succeeds or the engine gives the message up.
// Meanwhile the exchange's lane admits nothing new, and the engine reports cause as a problem. An
// exchange that a caller waits for has no lane to stall, so its caller gets cause at once.
//
// If cause is a [Failure], the messages ahead at that step finish first. So those that an outage
// has caught in flight keep their order, and only one of them probes the destination.
func Persist(ctx context.Context, ex *Exchange, cause error, try func() error) error {
	if ex.lane == nil {
		return cause
	}
	return ex.lane.persist(ctx, ex.scope, ex.Origin.ID, cause, try)
}

func (l *lane) persist(ctx context.Context, s *Scope, id string, cause error, try func() error) error {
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
	remedy := "mend the cause, or give the route a dead letter channel"
	if s.Tap() != "" {
		remedy = "the copies behind it wait"
	}
	pause, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(l.closing, func() { time.AfterFunc(closingGrace, stop) })()
	var delay backoff.Delay
	for {
		s.Report(l.subject, fmt.Errorf("stuck at message %s, which is retried until it passes; %s: %w", id, remedy, cause))
		lastChance := delay.Wait(pause) != nil
		if err := ctx.Err(); err != nil {
			return err
		}
		if cause = try(); cause == nil || Abandoned(ctx, cause) {
			return cause
		}
		if lastChance {
			l.abandon() // the messages behind this one must not overtake it
			return fmt.Errorf("%w: %w", errAbandoned, cause)
		}
	}
}

func (l *lane) stall(s *Scope, n int) {
	s.engine.stuck.Add(int64(n))
	if l.window.adjust(0, 0, n) == 0 {
		s.clear(l.subject, l.ctx.Err() == nil)
	}
}
