// Package batcher collects the items that arrive while a batch is being sent, and sends them as the next batch. It
// never waits for a batch to fill, and items keep their order. Every step that batches uses a [Queue].
package batcher

import (
	"slices"
	"sync"
)

// Queue sends one batch at a time, on a goroutine that exists only while there are items to send.
type Queue[T any] struct {
	// Send is called with each batch, and may keep the slice.
	Send func(batch []T)
	// MaxItems and MaxBytes limit a batch, which always contains at least one item. 0 means no limit. Send may change
	// the limits for the next batch.
	MaxItems, MaxBytes int
	// Apart, if set, reports whether two items must go in separate batches.
	Apart func(a, b T) bool
	// Go, if set, is used to start the goroutine.
	Go func(func())

	mu    sync.Mutex
	items []T
	sizes []int
	idle  chan struct{} // set while the goroutine runs, and closed when it exits
}

// Add queues an item whose size is given in bytes. It never blocks.
func (q *Queue[T]) Add(item T, size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.items, q.sizes = append(q.items, item), append(q.sizes, size); q.idle != nil {
		return
	}
	if q.idle = make(chan struct{}); q.Go != nil {
		q.Go(q.run)
	} else {
		go q.run()
	}
}

func (q *Queue[T]) run() {
	for batch := q.take(); len(batch) > 0; batch = q.take() {
		q.Send(batch)
	}
}

func (q *Queue[T]) take() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.items) == 0 {
		close(q.idle)
		q.idle = nil
		return nil
	}
	n := 1
	for size := q.sizes[0]; n < len(q.items) && n != q.MaxItems; n++ {
		if size += q.sizes[n]; q.MaxBytes > 0 && size > q.MaxBytes ||
			q.Apart != nil && slices.ContainsFunc(q.items[:n], func(earlier T) bool { return q.Apart(earlier, q.items[n]) }) {
			break
		}
	}
	batch := slices.Clone(q.items[:n])
	clear(q.items[:n])
	if n == len(q.items) {
		q.items, q.sizes = q.items[:0], q.sizes[:0] // keep the capacity for reuse
	} else {
		q.items, q.sizes = q.items[n:], q.sizes[n:]
	}
	return batch
}

// Wait returns once every item has been sent.
func (q *Queue[T]) Wait() {
	q.mu.Lock()
	idle := q.idle
	q.mu.Unlock()
	if idle != nil {
		<-idle
	}
}
