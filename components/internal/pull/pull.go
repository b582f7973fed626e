// Package pull reads from a service that has to be asked for messages, and told when each is done with.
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

// lastWord is how long a source that is stopping spends on telling the service of its messages.
const lastWord = 3 * time.Second

// Source is such a service. H is its handle on a message.
type Source[H any] struct {
	Channel  string
	InFlight int
	// Fetch returns the next messages, or none.
	Fetch func(context.Context) ([]H, error)
	// Open returns a message, or nil if it has gone meanwhile.
	Open func(context.Context, H) (*route.Exchange, error)
	// Finish removes messages that are safe. It is repeated until it passes.
	Finish func(context.Context, []H) error

	// Delay, unless it is 0, is for a service that would give the same messages again: the next fetch waits
	// until they are finished, and then this long.
	Delay time.Duration
	// Polls, unless it is 0, is how many fetches there are. It needs a Delay.
	Polls int
	// Renew, if set, is called at each Renewal with the messages that are held, to keep them from others.
	// Release gives back those that will not be finished here.
	Renew, Release func(context.Context, []H) error
	Renewal        time.Duration
	// Lost, if set, ends when the connection does, on which alone the messages can be finished. They are then abandoned.
	Lost context.Context
}

type reader[H any] struct {
	Source[H]
	in   *route.Intake
	safe batcher.Queue[int]
	left []int // that are safe, and were not finished before the stop; only safe's goroutine adds to it

	mu      sync.Mutex
	held    map[int]H // fetched, and not finished
	fetched int
	drained chan struct{} // closed once none is held
}

// Read delivers messages until ctx ends or the service fails, and then settles what it holds.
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

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWord)
	defer cancel()
	if err = errors.Join(err, r.finish(last, r.left)); s.Release != nil && len(r.held) > 0 {
		_ = s.Release(last, r.all()) // if this fails, their time runs out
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

// keepFinishing tries until ctx ends. It lets a call that is under way end, since the service may have carried it out already.
func (r *reader[H]) keepFinishing(ctx context.Context, numbers []int) {
	subject := "route " + r.in.RouteID() + ": removing what has been read"
	defer r.in.Report(subject, nil)
	calls, cancel := context.WithCancel(r.in.Context())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWord, cancel) })()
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
