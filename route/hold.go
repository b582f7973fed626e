package route

import (
	"cmp"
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

// WhenSafe calls f, on any goroutine, once the routing of ex has ended and every hold that is taken
// on it from now on has been released. It gets the first error of those, or the failure that made
// ex a dead letter. The source waits until f calls release, as for [Exchange.Hold].
func (ex *Exchange) WhenSafe(f func(err error, release func(error))) {
	release, outer := ex.Hold(), ex.receipt
	own := &receipt{outer: outer}
	if outer != nil {
		ex.receipt, own.lane = own, outer.lane
	}
	ex.Afterwards(func(ctx context.Context, ex *Exchange, err error) {
		if ex.receipt = outer; err == nil && ex.failure != nil {
			err = ex.failure
		}
		logger := ex.Logger()
		tell := func() {
			held := own.wait(ctx)
			if panicked := guarded(func() error {
				f(cmp.Or(err, held), func(err error) { release(cmp.Or(held, err)) })
				return nil
			}); panicked != nil {
				logger.Error("a WhenSafe callback failed", "error", panicked)
				release(panicked)
			}
		}
		if own.holds.idle() {
			tell()
		} else {
			go tell()
		}
	})
}

// pressing reports whether the source is short of room, or is closing.
func (r *receipt) pressing() bool {
	return r.lane == nil || r.lane.closing.Err() != nil || r.lane.window.halfFull()
}

// A receipt counts the holds on one source message.
type receipt struct {
	lane  *lane    // nil if the source is the state layer, or a caller
	outer *receipt // for one that counts a part of the holds
	holds tally
	err   atomic.Pointer[error]
	// givenUp says that an error handler or an operator has ended the message, or a part of it.
	givenUp atomic.Bool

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
	for r.outer != nil {
		r = r.outer
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.visits == nil {
		r.visits = map[string]int{}
	}
	r.visits[place]++
	return r.visits[place]
}

func (r *receipt) giveUp() {
	for ; r != nil; r = r.outer {
		r.givenUp.Store(true)
	}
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
