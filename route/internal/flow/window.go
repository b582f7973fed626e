package flow

import (
	"context"
	"sync"

	"github.com/sakia-go/sakia/route/internal/errs"
)

const (
	// DefaultInFlight is how many messages of one lane may be unfinished, unless its source says otherwise.
	DefaultInFlight = 1000
	// LaneBytes limits the total size of a lane's unfinished messages. A single message may exceed it.
	LaneBytes = 16 << 20
)

// A Window enforces an in-flight limit: it bounds the number and the total size of the unfinished messages.
type Window struct {
	MaxCount, MaxBytes int

	mu           sync.Mutex
	count, bytes int
	stalls       int // messages that are being retried; nothing is admitted while there are any
	changed      Waiters
}

// TryAdmit reserves room for a message and returns nil. If there is no room, it returns a channel that is closed when
// the window next changes.
func (w *Window) TryAdmit(size int) (full <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fits(size) {
		w.count++
		w.bytes += size
		return nil
	}
	return w.changed.Join()
}

// Fits reports whether there is room for a message now.
func (w *Window) Fits(size int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fits(size)
}

func (w *Window) fits(size int) bool {
	return w.stalls == 0 && (w.count == 0 || w.count < w.MaxCount && w.bytes+size <= w.MaxBytes)
}

// Admit reserves room for a message, waiting if necessary. It fails if ctx is done or stop is closed first.
func (w *Window) Admit(ctx context.Context, stop <-chan struct{}, size int) error {
	for full := w.TryAdmit(size); full != nil; full = w.TryAdmit(size) {
		select {
		case <-full:
		case <-ctx.Done():
			return ctx.Err()
		case <-stop:
			return errs.ErrAbandoned
		}
	}
	return nil
}

func (w *Window) halfFull() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return 2*w.count >= w.MaxCount || 2*w.bytes >= w.MaxBytes
}

// Resize changes MaxCount while the window is in use.
func (w *Window) Resize(count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.MaxCount = count
	w.changed.Wake()
}

// Stalled reports whether a message is being retried.
func (w *Window) Stalled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stalls > 0
}

// Leave releases the room that a message reserved.
func (w *Window) Leave(size int) { w.Adjust(-1, -size, 0) }

// Adjust adds its arguments to the totals, and returns the number of messages that are being retried.
func (w *Window) Adjust(count, bytes, stalls int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count += count
	w.bytes += bytes
	w.stalls += stalls
	w.changed.Wake()
	return w.stalls
}
