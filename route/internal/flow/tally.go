package flow

import (
	"context"
	"sync"
)

// A Tally counts unfinished work. Unlike a WaitGroup, it can be waited for with a context.
type Tally struct {
	mu    sync.Mutex
	count int
	none  Waiters
}

// Begin counts a piece of work in.
func (t *Tally) Begin() { t.Add(1) }

// End counts one out.
func (t *Tally) End() { t.Add(-1) }

// Add counts several in or out.
func (t *Tally) Add(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count += n; t.count == 0 {
		t.none.Wake()
	}
}

// Idle reports whether there is none.
func (t *Tally) Idle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count == 0
}

// Wait reports whether the count fell to zero before ctx ended.
func (t *Tally) Wait(ctx context.Context) bool {
	t.mu.Lock()
	if t.count == 0 {
		t.mu.Unlock()
		return true
	}
	none := t.none.Join()
	t.mu.Unlock()
	select {
	case <-none:
		return true
	case <-ctx.Done():
		return false
	}
}

// Waiters are the goroutines that wait for a change. Unlike with a [sync.Cond], they can wait for a context too. The
// mutex that guards what they wait for must be held for both methods.
type Waiters struct {
	woken chan struct{} // nil while nobody waits
}

// Join returns a channel that the next [Waiters.Wake] closes.
func (w *Waiters) Join() <-chan struct{} {
	if w.woken == nil {
		w.woken = make(chan struct{})
	}
	return w.woken
}

// Wake wakes all that have joined.
func (w *Waiters) Wake() {
	if w.woken != nil {
		close(w.woken)
		w.woken = nil
	}
}

// A Signal wakes one goroutine, and is remembered if that is not waiting.
type Signal chan struct{}

// NewSignal returns one that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait reports whether the signal was raised before ctx ended.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}
