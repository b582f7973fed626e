// Package batch is how a step sends to a destination that takes batches: in order, through retries, and with a
// result for each message.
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

// Sink is a destination that takes batches.
type Sink[T any] struct {
	// Subject names it in the engine's health.
	Subject string
	// A batch has no more than this, or one item. The defaults are 2,000 and 8 MiB.
	MostItems, MostBytes int
	// Apart, if set, keeps two items out of one batch.
	Apart func(a, b T) bool
	// Commit returns once the items are safe. Its error is [Each], or else that of them all. It is
	// reported and waited out, as for a broker that is down, unless it is [Refused] or [route.Permanent].
	// After the latter the batch is halved until the item at fault fails alone.
	Commit func(context.Context, *route.Scope, []T) error
}

// Each is the outcome of a batch whose items have fared differently.
type Each []error

func (e Each) Error() string { return "a part of the batch has failed" }

// Refused marks an error that is not the message's fault, but that waiting will hardly mend, such as a
// wrong password. The route's error handler gets it.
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

// Write gives an item to the sink that the exchange's scope has under key, which open makes the first
// time. It returns once the item is committed, and meanwhile lets the next message in.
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
		// An item that was given up is not sent late, when it could follow newer ones.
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

// try answers the items that are settled, and returns the others with the reason.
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
