package timelimit

import (
	"context"
	"sync"
	"time"
)

// A clock is a context with a deadline that can be paused.
type clock struct {
	context.Context // provides only the values
	ends            context.Context
	end             context.CancelCauseFunc

	mu       sync.Mutex
	timer    *time.Timer // nil if there is no deadline
	deadline time.Time
	pauses   int
	paused   time.Time
}

type clockKey struct{}

// newClock returns a clock that is cancelled with parent, or after length unless length is 0.
func newClock(parent, values context.Context, length time.Duration) *clock {
	c := &clock{Context: values}
	if c.ends, c.end = context.WithCancelCause(parent); length > 0 {
		c.deadline, c.timer = time.Now().Add(length), time.AfterFunc(length, func() { c.end(context.DeadlineExceeded) })
	}
	return c
}

func (c *clock) stop() {
	if c.end(context.Canceled); c.timer != nil {
		c.timer.Stop()
	}
}

func (c *clock) Done() <-chan struct{} { return c.ends.Done() }

func (c *clock) Err() error {
	if context.Cause(c.ends) == context.DeadlineExceeded { //nolint:errorlint // the timer does not wrap it
		return context.DeadlineExceeded
	}
	return c.ends.Err()
}

func (c *clock) Deadline() (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.deadline, c.timer != nil
}

func (c *clock) Value(key any) any {
	if key == (clockKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// AfterFunc lets package context derive contexts from c without starting a goroutine for each.
func (c *clock) AfterFunc(f func()) func() bool { return context.AfterFunc(c.ends, f) }

// Pause stops the clock of the time limit in ctx, if there is one, until resume is called.
func Pause(ctx context.Context) (resume func()) {
	c, _ := ctx.Value(clockKey{}).(*clock)
	if c == nil || c.timer == nil {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.paused = time.Now()
		c.timer.Stop()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pauses--; c.pauses == 0 && c.ends.Err() == nil {
			c.deadline = c.deadline.Add(time.Since(c.paused))
			c.timer.Reset(time.Until(c.deadline))
		}
	}
}
