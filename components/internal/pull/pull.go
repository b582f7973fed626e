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
	// Renew, if set, is called at each Renewal with the messages that are held, to keep them from others.
	// Release gives back those that will not be finished here.
	Renew, Release func(context.Context, []H) error
	Renewal        time.Duration
}

type reader[H any] struct {
	Source[H]
	in   *route.Intake
	wake chan struct{}

	mu      sync.Mutex
	held    map[int]H // fetched, and not finished
	safe    []int
	fetched int
	drained chan struct{} // closed once none is held
}

// Read delivers messages until ctx ends or the service fails, and then settles what it holds.
func (s Source[H]) Read(ctx context.Context, in *route.Intake) error {
	r := &reader[H]{Source: s, in: in, held: map[int]H{}, wake: make(chan struct{}, 1)}
	tending, stop := context.WithCancel(in.Context())
	var chores sync.WaitGroup
	chores.Go(func() { r.keepFinishing(tending) })
	if s.Renew != nil {
		chores.Go(func() { r.keepRenewing(tending) })
	}
	lane := in.Lane(s.Channel, s.Channel, s.InFlight)
	err := r.deliver(ctx, lane)
	lane.Close(in.Context())
	stop()
	chores.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWord)
	defer cancel()
	if err = errors.Join(err, r.finish(last)); s.Release != nil && len(r.held) > 0 {
		_ = s.Release(last, r.all()) // if this fails, their time runs out
	}
	return err
}

func (r *reader[H]) deliver(ctx context.Context, lane *route.Lane) error {
	for ctx.Err() == nil {
		handles, err := r.Fetch(ctx)
		if err != nil {
			return err
		}
		r.in.Ready()
		first, drained := r.hold(handles)
		for i, h := range handles {
			ex, err := r.Open(ctx, h)
			if ex != nil && err == nil {
				err = lane.Deliver(ctx, ex, func() { r.acknowledge(first + i) })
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

func (r *reader[H]) acknowledge(n int) {
	r.mu.Lock()
	r.safe = append(r.safe, n)
	r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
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

// handles returns those with the numbers. The caller has the lock.
func (r *reader[H]) handles(numbers []int) (all []H) {
	for _, n := range numbers {
		all = append(all, r.held[n])
	}
	return all
}

func (r *reader[H]) all() []H {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.handles(slices.Sorted(maps.Keys(r.held)))
}

func (r *reader[H]) finish(ctx context.Context) error {
	r.mu.Lock()
	numbers, handles := slices.Clone(r.safe), r.handles(r.safe)
	r.mu.Unlock()
	if len(numbers) == 0 {
		return nil
	} else if err := r.Finish(ctx, handles); err != nil {
		return err
	}
	r.mu.Lock()
	r.safe = r.safe[len(numbers):]
	r.mu.Unlock()
	r.forget(numbers)
	return nil
}

// keepFinishing lets a call that is under way end, since the service may have carried it out already.
func (r *reader[H]) keepFinishing(ctx context.Context) {
	subject := "route " + r.in.RouteID() + ": removing what has been read"
	defer r.in.Report(subject, nil)
	calls, cancel := context.WithCancel(r.in.Context())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWord, cancel) })()
	for {
		select {
		case <-r.wake:
		case <-ctx.Done():
			return
		}
		for delay := (backoff.Delay{}); ; {
			err := r.finish(calls)
			if r.in.Report(subject, err); err == nil || delay.Wait(ctx) != nil {
				break
			}
		}
	}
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
