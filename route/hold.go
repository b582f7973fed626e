package route

import (
	"context"
	"sync"
	"sync/atomic"
)

// Hold delays the acknowledgement of the exchange's source, for work that outlives its step. Call
// release once that work is safe, or with an error to have the message delivered again; further
// calls do nothing. Nothing waits for the hold of an exchange that a caller sent, or of a
// best-effort copy.
func (ex *Exchange) Hold() (release func(error)) {
	r := ex.receipt
	if r == nil {
		return func(error) {}
	}
	r.holds.begin()
	var once sync.Once
	return func(err error) {
		once.Do(func() {
			if err != nil {
				r.err.CompareAndSwap(nil, &err)
			}
			r.holds.end()
		})
	}
}

// A receipt counts the holds on one source message.
type receipt struct {
	holds tally
	err   atomic.Pointer[error]

	mu     sync.Mutex
	visits map[string]int
}

// Visit counts a visit to place, and returns how many there have been by all that came of the same
// source message, such as the parts of a split. A message that is delivered again is counted
// afresh. For an exchange that no source would deliver again, the result is 0.
func (ex *Exchange) Visit(place string) int {
	r := ex.receipt
	if r == nil {
		return 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.visits == nil {
		r.visits = map[string]int{}
	}
	r.visits[place]++
	return r.visits[place]
}

// safe reports whether every hold has been released without an error.
func (r *receipt) safe() bool { return r.holds.idle() && r.err.Load() == nil }

// wait returns the first error of any hold, once all are released.
func (r *receipt) wait(ctx context.Context) error {
	if !r.holds.wait(ctx) {
		return ctx.Err()
	}
	if err := r.err.Load(); err != nil {
		return *err
	}
	return nil
}
