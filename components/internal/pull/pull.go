// Package pull implements the read loop for services, such as SQS, where a client fetches messages and later
// acknowledges each one.
package pull

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/batcher"
	"github.com/sakia-go/sakia/route"
)

// stopTimeout is how long a stopping source may spend on acknowledging and releasing its messages.
const stopTimeout = 3 * time.Second

// Source describes such a service as a set of callbacks. H is the service's handle for a message.
type Source[H any] struct {
	Channel  string
	InFlight int
	// Fetch returns the next messages. The result may be empty.
	Fetch func(context.Context) ([]H, error)
	// Open returns the message for a handle, or nil if the message has disappeared since the fetch.
	Open func(context.Context, H) (*route.Exchange, error)
	// Finish acknowledges or removes messages that are safe. It is retried until it succeeds.
	Finish func(context.Context, []H) error

	// Delay is for a service that returns unfinished messages again in every fetch. If it is not 0, the next fetch
	// waits until all messages are finished, and then for Delay.
	Delay time.Duration
	// Polls limits the number of fetches, unless it is 0. It requires a Delay.
	Polls int
	// Renew, if set, is called every Renewal with the unfinished messages, to keep them hidden from other consumers.
	// Release, if set, returns unfinished messages to the service when the source stops.
	Renew, Release func(context.Context, []H) error
	Renewal        time.Duration
	// Lost is for a service whose messages can only be finished on the connection that fetched them. It must end when
	// that connection is lost. The unfinished messages are then abandoned.
	Lost context.Context
}

type reader[H any] struct {
	Source[H]
	in   *route.Intake
	safe batcher.Queue[int]
	left []int // safe messages that were not finished before the stop; written only by safe's goroutine

	mu      sync.Mutex
	held    map[int]H // messages that are fetched but not finished
	fetched int
	drained chan struct{} // closed once held is empty
}

// Read delivers messages until ctx ends or the service fails. It then finishes the safe messages and releases the rest.
func (s Source[H]) Read(ctx context.Context, in *route.Intake) error {
	r := &reader[H]{Source: s, in: in, held: map[int]H{}}
	tending, stop := context.WithCancel(in.Context())
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	if s.Lost != nil {
		defer context.AfterFunc(s.Lost, func() { stop(); interrupt() })()
	}
	var renewing sync.WaitGroup
	r.safe.Send = func(numbers []int) { r.keepFinishing(tending, numbers) }
	if s.Renew != nil {
		renewing.Go(func() { r.keepRenewing(tending) })
	}
	lane := in.Lane(s.Channel, s.Channel, s.InFlight)
	err := r.deliver(ctx, lane)
	lane.Close(tending)
	stop()
	renewing.Wait()
	if r.safe.Wait(); s.Lost != nil && s.Lost.Err() != nil {
		return context.Cause(s.Lost)
	}

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err = errors.Join(err, r.finish(last, r.left)); s.Release != nil && len(r.held) > 0 {
		_ = s.Release(last, r.all()) // if this fails, the service redelivers them after a timeout
	}
	return err
}

func (r *reader[H]) deliver(ctx context.Context, lane *route.Lane) error {
	for n := 0; ctx.Err() == nil && (r.Polls == 0 || n < r.Polls); n++ {
		handles, err := r.Fetch(ctx)
		if err != nil {
			return err
		}
		r.in.Ready()
		first, drained := r.hold(handles)
		for i, h := range handles {
			ex, err := r.Open(ctx, h)
			if ex != nil && err == nil {
				err = lane.Deliver(ctx, ex, func() { r.safe.Add(first+i, 0) })
			} else if err == nil {
				r.forget([]int{first + i})
			}
			if err != nil {
				return err
			}
		}
		if r.Delay > 0 && len(handles) > 0 {
			select {
			case <-drained:
			case <-ctx.Done():
			}
		}
		_ = backoff.Sleep(ctx, r.Delay)
	}
	return nil
}

func (r *reader[H]) hold(handles []H) (first int, drained <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	first, r.drained = r.fetched, make(chan struct{})
	for _, h := range handles {
		r.held[r.fetched] = h
		r.fetched++
	}
	return first, r.drained
}

func (r *reader[H]) forget(numbers []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range numbers {
		delete(r.held, n)
	}
	if len(r.held) == 0 && r.drained != nil {
		close(r.drained)
		r.drained = nil
	}
}

func (r *reader[H]) all() (all []H) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range slices.Sorted(maps.Keys(r.held)) {
		all = append(all, r.held[n])
	}
	return all
}

func (r *reader[H]) finish(ctx context.Context, numbers []int) error {
	if len(numbers) == 0 {
		return nil
	}
	handles := make([]H, len(numbers))
	r.mu.Lock()
	for i, n := range numbers {
		handles[i] = r.held[n]
	}
	r.mu.Unlock()
	if err := r.Finish(ctx, handles); err != nil {
		return err
	}
	r.forget(numbers)
	return nil
}

// keepFinishing retries Finish until it succeeds or ctx ends. A call in progress gets extra time to return, because the
// service may already have executed it.
func (r *reader[H]) keepFinishing(ctx context.Context, numbers []int) {
	subject := "route " + r.in.RouteID() + ": removing what has been read"
	defer r.in.Report(subject, nil)
	calls, cancel := context.WithCancel(r.in.Context())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTimeout, cancel) })()
	for delay := (backoff.Delay{}); ctx.Err() == nil; _ = delay.Wait(ctx) {
		err := r.finish(calls, numbers)
		if err == nil {
			return
		}
		r.in.Report(subject, err)
	}
	r.left = append(r.left, numbers...)
}

func (r *reader[H]) keepRenewing(ctx context.Context) {
	for backoff.Sleep(ctx, r.Renewal) == nil {
		var err error
		if held := r.all(); len(held) > 0 {
			err = r.Renew(ctx, held)
		}
		if ctx.Err() == nil {
			r.in.Advise("route "+r.in.RouteID()+": keeping messages from other readers", err)
		}
	}
}
