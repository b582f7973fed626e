package flow

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/private"
)

// A Receipt counts the holds on one source message: the pieces of unfinished work that delay its acknowledgement. The
// message is acknowledged once all holds are released. A message has a nil receipt if nothing waits for its holds.
type Receipt struct {
	// Lane is the source's lane. It is nil if the message came from the state layer or from a caller.
	Lane *Lane
	// Outer is the enclosing receipt, if this receipt counts only some of the message's holds.
	Outer *Receipt
	// Stage collects the message's sends if its source is transactional. It is set before the first step.
	Stage private.Stage

	holds   Tally
	err     atomic.Pointer[error]
	givenUp atomic.Bool

	mu     sync.Mutex
	visits map[string]int
}

// Hold adds a hold and returns the function that releases it. Only the first call of release has an effect.
func (r *Receipt) Hold() (release func(error)) {
	if r == nil {
		return func(error) {}
	}
	r.holds.Begin()
	var once sync.Once
	return func(err error) {
		once.Do(func() {
			if err != nil {
				r.err.CompareAndSwap(nil, &err)
			}
			r.holds.End()
		})
	}
}

// ReleaseAll releases each of the holds with the same result.
func ReleaseAll(holds []func(error), err error) {
	for _, release := range holds {
		release(err)
	}
}

// Released reports whether no hold is left.
func (r *Receipt) Released() bool { return r.holds.Idle() }

// Safe reports whether every hold has been released without an error.
func (r *Receipt) Safe() bool { return r.Released() && r.err.Load() == nil }

// Wait waits until all holds are released, and returns the first error that any was released with.
func (r *Receipt) Wait(ctx context.Context) error {
	if !r.holds.Wait(ctx) {
		return ctx.Err()
	}
	if err := r.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Source returns the lane of the message that waits for the holds, or nil.
func (r *Receipt) Source() *Lane {
	if r == nil {
		return nil
	}
	return r.Lane
}

// Pressing reports whether the holds should be released soon: the source's lane has reached half of its in-flight limit
// or is closing, or the message has no lane.
func (r *Receipt) Pressing() bool {
	return r.Lane == nil || r.Lane.Closing.Err() != nil || r.Lane.Window.halfFull()
}

// Staging returns the Stage of this receipt or of the nearest enclosing receipt that has one, or nil.
func (r *Receipt) Staging() private.Stage {
	for ; r != nil; r = r.Outer {
		if r.Stage != nil {
			return r.Stage
		}
	}
	return nil
}

// GiveUp records that an error handler or an operator has dead-lettered or skipped the message, or a part of it.
func (r *Receipt) GiveUp() {
	for ; r != nil; r = r.Outer {
		r.givenUp.Store(true)
	}
}

// GivenUp reports whether [Receipt.GiveUp] has been called.
func (r *Receipt) GivenUp() bool { return r.givenUp.Load() }

// Visit counts one visit to place by the source message or anything derived from it, and returns the total so far.
func (r *Receipt) Visit(place string) int {
	if r == nil {
		return 0
	}
	for r.Outer != nil {
		r = r.Outer
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.visits == nil {
		r.visits = map[string]int{}
	}
	r.visits[place]++
	return r.visits[place]
}
