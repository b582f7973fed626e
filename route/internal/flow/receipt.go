package flow

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/private"
)

// A Receipt counts the holds on one source message, which is acknowledged once all are released. A nil
// receipt is that of a message whose holds nothing waits for.
type Receipt struct {
	// Lane is nil if the source is the state layer, or a caller.
	Lane *Lane
	// Outer is set on one that counts a part of the holds.
	Outer *Receipt
	// Stage is set before the message's first step, if its source has transactions.
	Stage private.Stage

	holds   Tally
	err     atomic.Pointer[error]
	givenUp atomic.Bool

	mu     sync.Mutex
	visits map[string]int
}

// Hold takes a hold. Only the first call of release counts.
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

// ReleaseAll releases holds with one result.
func ReleaseAll(holds []func(error), err error) {
	for _, release := range holds {
		release(err)
	}
}

// Released reports whether no hold is left.
func (r *Receipt) Released() bool { return r.holds.Idle() }

// Safe reports whether every hold has been released without an error.
func (r *Receipt) Safe() bool { return r.Released() && r.err.Load() == nil }

// Wait returns the first error of any hold, once all are released.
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

// Pressing reports whether the source is short of room, or is closing.
func (r *Receipt) Pressing() bool {
	return r.Lane == nil || r.Lane.Closing.Err() != nil || r.Lane.Window.halfFull()
}

// Staging returns the stage of the source's message, or nil.
func (r *Receipt) Staging() private.Stage {
	for ; r != nil; r = r.Outer {
		if r.Stage != nil {
			return r.Stage
		}
	}
	return nil
}

// GiveUp notes that an error handler or an operator has ended the message, or a part of it.
func (r *Receipt) GiveUp() {
	for ; r != nil; r = r.Outer {
		r.givenUp.Store(true)
	}
}

// GivenUp reports whether [Receipt.GiveUp] has been called.
func (r *Receipt) GivenUp() bool { return r.givenUp.Load() }

// Visit counts a visit of the source message to place, and returns how many there have been.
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
