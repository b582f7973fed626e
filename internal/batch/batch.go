// Package batch commits together what a step's messages write while an earlier commit is under way.
package batch

import (
	"context"
	"sync"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

// A commit has no more than this, or one item.
const mostItems, mostBytes = 2000, 8 << 20

// Writer commits items in the order they came. A commit that fails is reported and repeated, as a
// send to a broker that is down would be.
type Writer[T any] struct {
	scope   *route.Scope
	subject string
	commit  func(context.Context, []T) error
	running sync.WaitGroup

	mu      sync.Mutex
	waiting []pending[T]
	busy    bool
}

type pending[T any] struct {
	item   T
	size   int
	result chan error
}

// Write adds an item to the writer that the exchange's scope has under subject, which it makes with
// commit the first time. It returns once the item is committed, and meanwhile lets the next message in.
func Write[T any](ctx context.Context, ex *route.Exchange, subject string, item T, size int, commit func(context.Context, []T) error) error {
	type key struct{ subject string }
	w := route.Shared(ex.Scope(), key{subject}, func() *Writer[T] { return &Writer[T]{scope: ex.Scope(), subject: subject, commit: commit} })
	p := pending[T]{item, size, make(chan error, 1)}
	w.mu.Lock()
	if w.waiting = append(w.waiting, p); !w.busy {
		w.busy = true
		w.running.Go(w.run)
	}
	w.mu.Unlock()
	return ex.Await(ctx, p.result)
}

func (w *Writer[T]) take() (taken []pending[T], items []T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for size := 0; len(items) < min(len(w.waiting), mostItems) && size < mostBytes; {
		next := w.waiting[len(items)]
		items, size = append(items, next.item), size+next.size
	}
	taken, w.waiting, w.busy = w.waiting[:len(items)], append([]pending[T]{}, w.waiting[len(items):]...), len(items) > 0
	return taken, items
}

func (w *Writer[T]) run() {
	ctx := w.scope.Context()
	for taken, items := w.take(); len(taken) > 0; taken, items = w.take() {
		var delay backoff.Delay
		err := w.commit(ctx, items)
		for failed := err != nil; failed && ctx.Err() == nil; failed = err != nil {
			if w.scope.Report(w.subject, err); delay.Wait(ctx) == nil {
				if err = w.commit(ctx, items); err == nil {
					w.scope.Report(w.subject, nil)
				}
			}
		}
		for _, p := range taken {
			p.result <- err
		}
	}
}

// Close waits for the last commit, whose context has ended by then.
func (w *Writer[T]) Close() error {
	w.running.Wait()
	return nil
}
