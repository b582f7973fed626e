package timelimit

import (
	"context"
	"sync"
	"time"
)

// A clock is a context whose time runs out only while it is not paused.
type clock struct {
	context.Context // for the values
	ends            context.Context
	end             context.CancelCauseFunc

	mu       sync.Mutex
	timer    *time.Timer // nil if there is no deadline
	deadline time.Time
	pauses   int
	paused   time.Time
}

type clockKey struct{}

// newClock returns a clock that ends with parent, or after length unless that is 0.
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
	if context.Cause(c.ends) == context.DeadlineExceeded { //nolint:errorlint // the timer gives it bare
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

// AfterFunc spares each context that is derived from this one a goroutine.
func (c *clock) AfterFunc(f func()) func() bool { return context.AfterFunc(c.ends, f) }

// Pause stops the time of the limit that ctx is within, if there is one, until resume is called.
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
