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

// Begin adds 1 to the count.
func (t *Tally) Begin() { t.Add(1) }

// End subtracts 1 from the count.
func (t *Tally) End() { t.Add(-1) }

// Add adds n, which may be negative, to the count.
func (t *Tally) Add(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count += n; t.count == 0 {
		t.none.Wake()
	}
}

// Idle reports whether the count is zero.
func (t *Tally) Idle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count == 0
}

// Wait blocks until the count is zero or ctx is done, and reports whether the count reached zero.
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

// Waiters is like [sync.Cond], but uses a channel so that a goroutine can also wait for a context. Callers of both
// methods must hold the mutex that guards the condition.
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

// Wake wakes every goroutine that has called Join.
func (w *Waiters) Wake() {
	if w.woken != nil {
		close(w.woken)
		w.woken = nil
	}
}

// A Signal wakes one goroutine. If the goroutine is not waiting, its next Wait returns immediately.
type Signal chan struct{}

// NewSignal returns a signal that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise raises the signal. It never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait blocks until the signal is raised or ctx is done, and reports whether the signal was raised.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}
