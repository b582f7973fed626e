// Package saga stores sagas in the state layer and ends them. The saga step and the saga: component use it.
//
// Each saga is stored as a log of entries. One instance owns the saga through a lease, and only that instance runs its
// compensations or completions. When the lease ends, another instance takes the saga over, or the same instance does
// after a restart.
package saga

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// pollInterval is how often the open sagas are read, to detect timeouts and changes made by other instances.
const pollInterval = time.Second

// Coordinator manages the sagas of one engine.
type Coordinator struct {
	scope *route.Scope
	store state.Store
	steps claim.Table[string, *step]
	wake  chan struct{}

	mu      sync.Mutex
	self    string                     // the owner name that this instance gives to new sagas
	leases  map[string]context.Context // the leases that this instance holds, by owner name
	seeking map[string]bool            // the other owners whose leases this instance holds or is requesting
	claims  map[id]bool                // the sagas that a goroutine is working on; true while the saga's own steps run
}

// Of returns the engine's coordinator, or an error if the engine has no state layer.
func Of(s *route.Scope) (*Coordinator, error) {
	type key struct{}
	store, err := s.State()
	main := s.Engine().Scope()
	return route.Shared(main, key{}, func() *Coordinator {
		return &Coordinator{
			scope: main, store: store, wake: make(chan struct{}, 1),
			leases: map[string]context.Context{}, seeking: map[string]bool{}, claims: map[id]bool{},
		}
	}), err
}

// run holds this instance's lease until ctx ends. If the lease is lost, another instance may have taken it over, so run
// acquires the next lease under a new owner name.
func (c *Coordinator) run(ctx context.Context) {
	for ctx.Err() == nil {
		_ = c.retry(ctx, func() error { return c.lead(ctx, rand.Text(), c.watch) })
	}
}

func (c *Coordinator) lead(ctx context.Context, owner string, work func(context.Context, string)) error {
	_, err := c.scope.Lead(ctx, "saga "+owner, func(ctx context.Context) {
		c.do(func() { c.leases[owner] = ctx })
		defer c.do(func() { delete(c.leases, owner) })
		work(ctx, owner)
	})
	return err
}

func (c *Coordinator) do(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *Coordinator) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// watch polls the open sagas. It ends those that are due, and takes over those whose instance is gone.
func (c *Coordinator) watch(ctx context.Context, self string) {
	c.do(func() { c.self = self })
	var adopting sync.WaitGroup
	defer adopting.Wait()
	adopted := map[string]context.CancelFunc{}
	for open := map[id]saga{}; ctx.Err() == nil; {
		next, owners := time.Now().Add(pollInterval), map[string]bool{}
		for i, s := range c.survey(ctx, open) {
			if owners[s.owner] = true; !s.waits() {
				c.resume(i, s.owner)
			} else if !s.deadline.IsZero() && s.deadline.Before(next) {
				next = s.deadline
			}
		}
		for owner := range owners {
			if c.seek(owner) {
				if adopted[owner] != nil {
					adopted[owner]()
				}
				held, release := context.WithCancel(ctx)
				adopted[owner] = release
				adopting.Go(func() { c.adopt(held, owner) })
			}
		}
		maps.DeleteFunc(adopted, func(owner string, release context.CancelFunc) bool {
			if !owners[owner] {
				release()
			}
			return !owners[owner]
		})
		select {
		case <-time.After(time.Until(next)):
		case <-c.wake:
		case <-ctx.Done():
		}
	}
}

// seek reports whether the caller should request an owner's lease, and if so records that it is being requested.
func (c *Coordinator) seek(owner string) (ask bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ask = owner != c.self && !c.seeking[owner]; ask {
		c.seeking[owner] = true
	}
	return ask
}

// adopt tries to take over an owner's lease, and holds it until ctx ends. It does not get the lease while that owner is
// alive.
func (c *Coordinator) adopt(ctx context.Context, owner string) {
	defer c.do(func() { delete(c.seeking, owner) })
	_ = c.lead(ctx, owner, func(ctx context.Context, _ string) { c.signal(); <-ctx.Done() }) // after a failure, the next poll tries again
	_ = backoff.Sleep(ctx, pollInterval/2)
}

// survey updates the cache known from the state layer. It returns the open sagas whose participants all have a step in
// this engine.
func (c *Coordinator) survey(ctx context.Context, known map[id]saga) map[id]saga {
	lists, _ := c.lists(ctx, "") // it retries, and so fails only when ctx ends
	open, before := map[id]saga{}, maps.Clone(known)
	clear(known)
	var problem error
	for _, l := range lists {
		i, err := idOf(l.List), error(nil)
		s := before[i]
		if s.entries != l.Count {
			s, err = c.read(ctx, i)
		}
		if err == nil {
			known[i] = s
			err = c.knows(s)
		}
		switch {
		case err != nil && ctx.Err() == nil:
			problem = fmt.Errorf("saga %s is kept open: %w", i, err)
		case err == nil && s.owner != "":
			open[i] = s
		case err == nil && s.entries > 0: // an entry was appended after the saga had ended; see record
			_ = c.forget(ctx, i, saga{})
		}
	}
	c.scope.Advise("sagas", problem)
	return open
}

func (c *Coordinator) knows(s saga) error {
	for _, p := range s.unfinished {
		if _, known := c.steps.Get(p.Step); !known {
			return fmt.Errorf("no route has its step %q; restore the route's ID and the saga's endpoints", p.Step)
		}
	}
	return nil
}

func (c *Coordinator) lists(ctx context.Context, name string) (all []state.Summary, err error) {
	err = c.retry(ctx, func() (err error) { all, err = c.store.Lists(ctx, kind, name); return err })
	return all, err
}

// resume starts ending a saga in the background, if this instance holds the owner's lease and no goroutine is working
// on the saga. It returns nil otherwise. A manual saga that is still waiting is left open.
func (c *Coordinator) resume(i id, owner string) (done <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lease := c.leases[owner]
	if _, claimed := c.claims[i]; claimed || lease == nil {
		return nil
	}
	c.claims[i] = false
	return c.spawn(i, func() error {
		s, err := c.read(lease, i) // read it again, since it may have changed before it was claimed
		if err != nil || s.owner == "" || s.waits() {
			return err
		} else if s.outcome == "" {
			c.scope.Logger().Warn("a saga has timed out or was interrupted, and is being compensated", "saga", i)
			s, err = c.record(lease, i, entry{Outcome: Compensate})
		}
		if err != nil {
			return err
		}
		return c.finish(lease, i, s)
	})
}

// spawn runs work in a goroutine for a saga that the caller has claimed, and then releases the claim. A shutdown waits
// for the goroutine.
func (c *Coordinator) spawn(i id, work func() error) <-chan struct{} {
	done, idle := make(chan struct{}), route.Internal(private.Key).Busy(c.scope)
	go func() {
		defer idle()
		defer close(done)
		defer c.do(func() { delete(c.claims, i) })
		if err := work(); err != nil {
			c.scope.Logger().Warn("a saga is unfinished, and stays in the state layer", "saga", i, "error", err)
		}
	}()
	return done
}

// finish runs the compensations or completions of a saga whose outcome is decided, in the reverse order of joining.
// Each is recorded before the next starts, so a crash repeats only the one that it interrupted.
func (c *Coordinator) finish(ctx context.Context, i id, s saga) error {
	if err := c.knows(s); err != nil {
		return err
	}
	for n, p := range slices.Backward(s.unfinished) {
		step, known := c.steps.Get(p.Step)
		if !known { // the step's route has just been removed
			return c.knows(s)
		}
		ran, err := step.end(ctx, s.outcome, p)
		if ran && err == nil && n > 0 {
			err = c.append(ctx, i, entry{Finished: p.ID})
		}
		if err != nil {
			return err
		}
	}
	return c.forget(ctx, i, s)
}
