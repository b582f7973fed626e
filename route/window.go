package route

import (
	"context"
	"sync"
)

const (
	// DefaultInFlight is how many messages of one lane may be unfinished, unless its source says otherwise.
	DefaultInFlight = 1000
	// laneBytes bounds the same messages by their size. A single message may exceed it.
	laneBytes = 16 << 20
)

// A window bounds the messages in flight, in count and in bytes.
type window struct {
	maxCount, maxBytes int

	mu           sync.Mutex
	count, bytes int
	stalls       int           // messages that are being retried; while there is one, nothing enters
	changed      chan struct{} // set while somebody waits
}

// tryAdmit takes room for a message, or else returns a channel that is closed at the next change.
func (w *window) tryAdmit(size int) (full <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stalls == 0 && (w.count == 0 || w.count < w.maxCount && w.bytes+size <= w.maxBytes) {
		w.count++
		w.bytes += size
		return nil
	}
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.changed
}

// admit waits for room for a message, until ctx ends or stop is closed.
func (w *window) admit(ctx context.Context, stop <-chan struct{}, size int) error {
	for full := w.tryAdmit(size); full != nil; full = w.tryAdmit(size) {
		select {
		case <-full:
		case <-ctx.Done():
			return ctx.Err()
		case <-stop:
			return errAbandoned
		}
	}
	return nil
}

func (w *window) halfFull() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return 2*w.count >= w.maxCount || 2*w.bytes >= w.maxBytes
}

// leave gives a message's room back.
func (w *window) leave(size int) { w.adjust(-1, -size, 0) }

// adjust changes the totals, and returns how many messages stall the window now.
func (w *window) adjust(count, bytes, stalls int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count += count
	w.bytes += bytes
	w.stalls += stalls
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
	return w.stalls
}
