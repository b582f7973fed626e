// Package timelimit distinguishes the expiry of a time limit that middleware has set from other reasons for which a
// context is cancelled.
package timelimit

import (
	"context"
	"errors"
	"time"
)

// A Limit is a context that middleware, such as Watermill's Timeout, has put on a message. When it expires, the step
// that it interrupts has failed. Any other cancellation abandons the work without a failure: the engine is stopping,
// the caller has gone, or a pattern has cancelled its nested steps.
type Limit struct {
	limited, unlimited context.Context
	length             time.Duration // 0 if the middleware has set no deadline
	// Strict means that a step is started even after the limit has expired, with the expired context.
	Strict bool
}

type key struct{}

// Of returns the limit that applies to the steps that run under ctx, or nil.
func Of(ctx context.Context) *Limit {
	limit, _ := ctx.Value(key{}).(*Limit)
	return limit
}

// Split derives two contexts from given, the message's context after middleware, and own, the context that the engine
// gave the message. limited is for the route's steps, and has the middleware's timeout, not counting time spent in a
// [Pause]. unlimited is for the waiting that follows the steps. Call stop when the steps have ended.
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

// Strict is like [Split], but the steps get the middleware's deadline unchanged. It is for steps that never wait for
// another message, and so never pause.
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

// withValues is a context that takes its values from another context.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any { return c.values.Value(key) }

// Governs reports whether ctx is cancelled by the limit itself, and not by a narrower context that a pattern has
// derived from it.
func (l *Limit) Governs(ctx context.Context) bool { return l != nil && ctx.Done() == l.limited.Done() }

// Expired reports whether the limit has expired and the work has not been abandoned for another reason.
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

// Renew returns ctx with a new limit of the full length, for another attempt or for the steps that follow.
func (l *Limit) Renew(ctx context.Context) (context.Context, context.CancelFunc) {
	if l == nil {
		return ctx, func() {}
	}
	fresh, c := *l, newClock(ctx, context.WithoutCancel(ctx), l.length)
	fresh.limited = c
	return context.WithValue(c, key{}, &fresh), c.stop
}

// WithoutFailing returns a context in which the limit's expiry abandons the work instead of failing a step. The parts
// of a split run in such a context, so that the limit fails the whole message once and not each part.
func WithoutFailing(ctx context.Context) context.Context {
	if Of(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, key{}, (*Limit)(nil))
}
