package saga

import (
	"context"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// An ending records a saga's outcome once the saga's own steps have returned, and then runs the compensations or
// completions. It runs in the background, so it continues even if the message is abandoned.
type ending struct {
	*Coordinator
	id    id
	lease context.Context

	once    sync.Once
	done    <-chan struct{}
	decided chan struct{}
	outcome Outcome
	err     error
}

func (e *ending) start(last entry) {
	e.once.Do(func() {
		e.do(func() { e.claims[e.id] = false })
		e.done = e.spawn(e.id, func() error {
			s, err := e.decide(e.lease, e.id, last)
			e.outcome, e.err = s.outcome, err
			if close(e.decided); err == nil && s.outcome != "" {
				return e.finish(e.lease, e.id, s)
			} else if !s.deadline.IsZero() && time.Until(s.deadline) < pollInterval {
				e.signal()
			}
			return err
		})
	})
}

func (e *ending) await(ctx context.Context, last entry) (Outcome, error) {
	e.start(last)
	select {
	case <-e.decided:
		linger(ctx, e.done)
		return e.outcome, e.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func linger(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(patience):
	case <-ctx.Done():
	}
}

// decide records an entry. If the saga is past its deadline, the outcome Complete is changed to Compensate.
func (c *Coordinator) decide(ctx context.Context, i id, e entry) (saga, error) {
	if e.Outcome == Complete {
		if s, err := c.read(ctx, i); err != nil {
			return s, err
		} else if s.overdue() {
			e.Outcome = Compensate
		}
	}
	return c.record(ctx, i, e)
}

// end sends a participant's stored exchange to the step's endpoint for outcome o. It reports whether the step has such
// an endpoint.
func (s *step) end(ctx context.Context, o Outcome, p *participant) (bool, error) {
	ex := &route.Exchange{}
	if err := ex.UnmarshalBinary(p.Exchange); err != nil || s.Ends[o] == nil {
		return false, err
	}
	return true, route.Internal(private.Key).Call(ctx, s.scope, route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		return s.queue.Put(ctx, route.Job{Exchange: ex.Copy(), Steps: s.Ends[o]})
	}), ex)
}

// End sets the outcome of the saga that ex is part of. Setting the same outcome again does nothing, because a message
// may be delivered twice.
func (c *Coordinator) End(ctx context.Context, ex *route.Exchange, want Outcome) error {
	i := current(ex)
	if i == "" {
		return illegal("the message is not part of a saga")
	}
	s, err := c.decide(ctx, i, entry{Outcome: want})
	if err == nil && s.owner == "" {
		s.outcome, err = c.outcomeOf(ctx, i)
	} else if done := c.resume(i, s.owner); done != nil {
		linger(ctx, done)
	}
	if err == nil && s.outcome != want {
		return illegal("cannot %s the saga, because it has already ended with another outcome or has timed out", want)
	}
	return err
}
