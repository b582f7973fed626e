// Package timelimit tells a time limit that middleware has set from a context that ends for another reason.
package timelimit

import (
	"context"
	"errors"
	"time"
)

// A Limit is a context that middleware has put on a message, such as Watermill's Timeout. When it
// ends, the step that it interrupts has failed. Every other context that ends takes the work away: the
// engine is stopping, the caller has gone, or a pattern has given up on its steps.
type Limit struct {
	limited, unlimited context.Context
	length             time.Duration // 0 if the middleware has set no deadline
	// Strict says that a step is started even if the time is up, with the context as it is.
	Strict bool
}

type key struct{}

// Of returns the limit that the steps under ctx run within, or nil.
func Of(ctx context.Context) *Limit {
	limit, _ := ctx.Value(key{}).(*Limit)
	return limit
}

// Split takes a message's context as middleware has left it, and the one that the engine gave it.
// It returns the contexts for the route's steps, and for the waiting that follows them. The first has the
// middleware's time, apart from what is spent in a [Pause]. Call stop when the steps have ended.
func Split(given, own context.Context) (limited, unlimited context.Context, stop func()) {
	if given.Done() == own.Done() {
		return given, given, func() {}
	}
	limit := newLimit(given, own)
	c := newClock(own, limit.unlimited, limit.length)
	cancelled := func() {
		if errors.Is(given.Err(), context.Canceled) {
			c.stop()
		}
	}
	cancelled()
	forget := context.AfterFunc(given, cancelled)
	limit.limited = c
	return context.WithValue(c, key{}, limit), limit.unlimited, func() { forget(); c.stop() }
}

// Strict is [Split] for steps that get the middleware's context as it is, since they never wait in line.
func Strict(given, own context.Context) (limited, unlimited context.Context) {
	if given.Done() == own.Done() {
		return given, given
	}
	limit := newLimit(given, own)
	limit.Strict = true
	return context.WithValue(given, key{}, limit), limit.unlimited
}

func newLimit(given, own context.Context) *Limit {
	limit := &Limit{limited: given, unlimited: withValues{own, context.WithoutCancel(given)}}
	if deadline, ok := given.Deadline(); ok {
		limit.length = max(time.Until(deadline), time.Millisecond)
	}
	return limit
}

// withValues is a context that has the values of another.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any { return c.values.Value(key) }

// Governs reports whether ctx ends with the limit, and not with one that a pattern has put inside it.
func (l *Limit) Governs(ctx context.Context) bool { return l != nil && ctx.Done() == l.limited.Done() }

// Expired reports whether the limit has ended, and the work has not been taken away.
func (l *Limit) Expired() bool {
	return l != nil && l.limited.Err() != nil && l.unlimited.Err() == nil
}

// Lift returns ctx without the limit, for an error handler.
func (l *Limit) Lift(ctx context.Context) context.Context {
	if !l.Governs(ctx) {
		return ctx
	}
	return withValues{l.unlimited, WithoutFailing(context.WithoutCancel(ctx))}
}

// Renew returns ctx with the whole time again, for another try or for the steps after it.
func (l *Limit) Renew(ctx context.Context) (context.Context, context.CancelFunc) {
	if l == nil {
		return ctx, func() {}
	}
	fresh, c := *l, newClock(ctx, context.WithoutCancel(ctx), l.length)
	fresh.limited = c
	return context.WithValue(c, key{}, &fresh), c.stop
}

// WithoutFailing returns ctx such that the end of its limit abandons the work. The parts of a split run
// so, and the limit then fails the message once, as a whole.
func WithoutFailing(ctx context.Context) context.Context {
	if Of(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, key{}, (*Limit)(nil))
}
