// Package batch sends messages to a destination that accepts batches. It preserves order, retries failures, and reports
// a result for each message.
package batch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/batcher"
	"github.com/sakia-go/sakia/route"
)

// Sink describes a destination that accepts batches.
type Sink[T any] struct {
	// Subject names the destination in the engine's health report.
	Subject string
	// MostItems and MostBytes limit a batch, although a single item may exceed MostBytes. The defaults are 2,000 items
	// and 8 MiB.
	MostItems, MostBytes int
	// Apart, if set, reports whether two items must not be in the same batch.
	Apart func(a, b T) bool
	// Commit writes a batch, and returns once the items are safe. It returns [Each] for per-item results, or any other
	// error for the whole batch.
	//
	// An error is normally treated as an outage: it is reported, and the items are retried until they succeed. Errors
	// marked by [Refused] or [route.Permanent] are returned to the senders instead. If the whole batch fails
	// permanently, it is first split in halves, recursively, until only the offending item fails.
	Commit func(context.Context, *route.Scope, []T) error
}

// Each contains one result per item, for a batch whose items had different outcomes.
type Each []error

func (e Each) Error() string { return "a part of the batch has failed" }

// Refused marks an error that the message did not cause but that is unlikely to clear by itself, such as a wrong
// password. The error goes to the route's error handler.
func Refused(err error) error { return refusal{err} }

// IsRefused reports whether [Refused] has marked err.
func IsRefused(err error) bool { return errors.As(err, new(refusal)) }

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

type writer[T any] struct {
	Sink[T]
	scope *route.Scope
	queue batcher.Queue[pending[T]]
}

func newWriter[T any](s Sink[T], scope *route.Scope) *writer[T] {
	w := &writer[T]{Sink: s, scope: scope}
	w.queue.Send, w.queue.MaxItems, w.queue.MaxBytes = w.settle, cmp.Or(s.MostItems, 2000), cmp.Or(s.MostBytes, 8<<20)
	if s.Apart != nil {
		w.queue.Apart = func(a, b pending[T]) bool { return s.Apart(a.item, b.item) }
	}
	return w
}

type pending[T any] struct {
	ctx    context.Context
	item   T
	result chan error
}

// Write queues an item for the sink that is stored under key in the exchange's scope. open creates that sink on first
// use. Write returns once the item is committed. While it waits, the lane may start its next message.
func Write[K comparable, T any](ctx context.Context, ex *route.Exchange, key K, item T, size int, open func() Sink[T]) error {
	type own struct{ key K }
	w := route.Shared(ex.Scope(), own{key}, func() *writer[T] { return newWriter(open(), ex.Scope()) })
	p := pending[T]{ctx, item, make(chan error, 1)}
	w.queue.Add(p, size)
	return ex.Await(ctx, p.result)
}

func (w *writer[T]) settle(all []pending[T]) {
	ctx := w.scope.Context()
	for tries, delay := 0, (backoff.Delay{}); ; tries++ {
		// Drop the items whose senders have stopped waiting, because they could be written after newer ones.
		if all = slices.DeleteFunc(all, func(p pending[T]) bool { return p.ctx.Err() != nil }); len(all) == 0 {
			return
		}
		var err error
		if all, err = w.try(ctx, all); len(all) == 0 {
			w.scope.Report(w.Subject, nil)
			return
		} else if tries > 0 && ctx.Err() == nil { // a single failure is routine, as when a connection has gone stale
			w.scope.Report(w.Subject, err)
		}
		if err := delay.Wait(ctx); err != nil {
			for _, p := range all {
				p.result <- err
			}
			return
		}
	}
}

// try makes one attempt and reports the final results to their senders. It returns the items to retry, with the error
// that they got.
func (w *writer[T]) try(ctx context.Context, all []pending[T]) (again []pending[T], cause error) {
	items := make([]T, len(all))
	for i, p := range all {
		items[i] = p.item
	}
	err := w.Commit(ctx, w.scope, items)
	if route.IsPermanent(err) && len(all) > 1 {
		w.settle(all[:len(all)/2])
		w.settle(all[len(all)/2:])
		return nil, nil
	}
	each, differ := errors.AsType[Each](err)
	for i, p := range all {
		if differ {
			err = each[i]
		}
		if err == nil || route.IsPermanent(err) || errors.As(err, new(refusal)) {
			p.result <- err
		} else {
			again, cause = append(again, p), err
		}
	}
	return again, cause
}

// Close waits for the last commit, whose context has ended by then.
func (w *writer[T]) Close() error {
	w.queue.Wait()
	return nil
}
