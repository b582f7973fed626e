// Package batcher sends together the items that arrive while an earlier batch is under way. So it never waits for
// a batch to fill, and the items keep their order. Every step that batches does so with a [Queue].
package batcher

import (
	"slices"
	"sync"
)

// Queue has one batch under way at a time, on a goroutine that exists only while there are items.
type Queue[T any] struct {
	// Send is given each batch, which it owns.
	Send func(batch []T)
	// A batch has no more than this, or one item. 0 is no limit. Send may change them for the next batch.
	MaxItems, MaxBytes int
	// Apart, if set, keeps two items out of one batch.
	Apart func(a, b T) bool
	// Go, if set, starts the goroutine.
	Go func(func())

	mu    sync.Mutex
	items []T
	sizes []int
	idle  chan struct{} // set while the goroutine runs, and closed as it ends
}

// Add queues an item of so many bytes, and never waits.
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
		q.items, q.sizes = q.items[:0], q.sizes[:0] // which keeps their room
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
