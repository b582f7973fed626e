package route

import (
	"context"
	"time"
)

// A timeLimit is a context that middleware has put on a message, such as Watermill's Timeout. When it
// ends, the step that it interrupts has failed. Every other context that ends takes the work away: the
// engine is stopping, the caller has gone, or a pattern has given up on its steps.
type timeLimit struct {
	limited, unlimited context.Context
	length             time.Duration // 0 if the middleware has set no deadline
}

type timeLimitKey struct{}

// limitOf returns the limit that the steps under ctx run within, or nil.
func limitOf(ctx context.Context) *timeLimit {
	limit, _ := ctx.Value(timeLimitKey{}).(*timeLimit)
	return limit
}

// splitLimit takes a message's context as middleware has left it, and the one that the engine gave it.
// It returns the contexts for the route's steps, and for the waiting that follows them.
func splitLimit(given, own context.Context) (limited, unlimited context.Context) {
	if given.Done() == own.Done() {
		return given, given
	}
	limit := &timeLimit{limited: given, unlimited: withValues{own, context.WithoutCancel(given)}}
	if deadline, ok := given.Deadline(); ok {
		limit.length = max(time.Until(deadline), time.Millisecond)
	}
	return context.WithValue(given, timeLimitKey{}, limit), limit.unlimited
}

// withValues is a context that has the values of another.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any { return c.values.Value(key) }

func (l *timeLimit) expired() bool {
	return l != nil && l.limited.Err() != nil && l.unlimited.Err() == nil
}

// lift returns ctx without the limit, for an error handler or for waiting in line.
func (l *timeLimit) lift(ctx context.Context) context.Context {
	if l == nil || ctx.Done() != l.limited.Done() { // a pattern has put a limit of its own inside
		return ctx
	}
	return withValues{l.unlimited, withoutFailing(context.WithoutCancel(ctx))}
}

// renew returns ctx with the whole time again, for another try or for the steps after it.
func (l *timeLimit) renew(ctx context.Context) (context.Context, context.CancelFunc) {
	if l == nil {
		return ctx, func() {}
	}
	fresh, cancel := *l, context.CancelFunc(func() {})
	if fresh.limited = ctx; l.length > 0 {
		fresh.limited, cancel = context.WithTimeout(ctx, l.length)
	}
	return context.WithValue(fresh.limited, timeLimitKey{}, &fresh), cancel
}

// withoutFailing returns ctx such that the end of its limit abandons the work. The parts of a split run
// so, and the limit then fails the message once, as a whole.
func withoutFailing(ctx context.Context) context.Context {
	if limitOf(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, timeLimitKey{}, (*timeLimit)(nil))
}
