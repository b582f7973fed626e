package route

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

const (
	// LongestHold is how long a step may keep a source's message before it has to save it.
	LongestHold = 30 * time.Second
	// unsavedBytes of messages are saved even if no source is pressing. At twice that, intake waits.
	unsavedBytes = 16 << 20
	// briefBytes takes its place for a pattern that waits less than LongestHold. Its messages leave by
	// themselves, and saving one costs several times as much as routing it.
	briefBytes = 128 << 20
	bundleKind = "group"
)

// Gatherer is a pattern that keeps messages for later, such as an aggregate. A [Keeper] calls it
// with its own lock held, so the pattern needs none.
type Gatherer interface {
	// Take is given a message, which it owns, and adds it to a bundle or refuses it.
	Take(ctx context.Context, ex *Exchange) error
	// Restore is given the members of a bundle that an earlier process has saved.
	Restore(ctx context.Context, b *Bundle, member *Exchange) error
	// Flush sends everything on, since the engine is stopping.
	Flush()
	// Reset forgets everything, since another instance is taking over.
	Reset()
}

// KeeperConfig describes a [Keeper].
type KeeperConfig struct {
	// Name finds the bundles again after a restart, within the route.
	Name     string
	Gatherer Gatherer
	// Steps is what the results go through, in a lane of their own, under the route's error handler.
	Steps Processor
	// Longest is how long the pattern waits at most, or 0 if it may wait for ever.
	Longest time.Duration
	// FlushOnStop flushes even though there is a state layer.
	FlushOnStop bool
}

// Keeper makes sure that what a [Gatherer] keeps is not lost. It holds each message's source until
// the result is safe. If that takes [LongestHold], or the source runs short of room, it saves the
// message in the state layer and lets the source go.
//
// Of the instances that share a state layer one gathers, and the others pass their messages to it
// through a spool.
type Keeper struct {
	KeeperConfig
	scope   *Scope
	job     Job
	queue   *Queue
	store   state.Store // nil without a state layer
	inbox   *Spool
	due     signal
	sending tally                           // bundles whose results are on their way
	leading atomic.Pointer[context.Context] // lead, once what was saved has been loaded

	io      sync.Mutex // comes before mu
	writing []change

	mu                  sync.Mutex
	lead                context.Context // nil while another instance has it
	decided             chan struct{}   // closed once that is first known
	changed             map[*Bundle]struct{}
	sources             map[*lane]*receipt // that wait; one of each lane
	oldest              time.Time          // of the unsaved messages
	unsaved             int
	closed              []*Bundle // that are saved, and have become safe
	bundles, dispatched int
	room                *sync.Cond
}

// Bundle is messages that leave a [Keeper] together. Its methods need the keeper's lock.
type Bundle struct {
	keeper *Keeper
	list   state.List
	number int
	// pending are not in the state layer. They are the members, or once it is sent the results.
	pending     []*Exchange
	size        int
	holds       []func(error)
	saved, sent bool
	stale       bool // what is saved is to be removed
}

// NewKeeper returns the keeper for a step. Without a state layer the engine refuses one that would
// keep a source waiting for longer than [LongestHold].
func (s *Scope) NewKeeper(c KeeperConfig) (*Keeper, error) {
	e := s.engine
	c.Name = s.Unique(c.Name)
	k := &Keeper{KeeperConfig: c, store: e.state, due: newSignal(), decided: make(chan struct{}), changed: map[*Bundle]struct{}{}, sources: map[*lane]*receipt{}}
	k.job, k.scope = s.later(c.Steps)
	k.queue, k.room = k.scope.NewQueue(c.Name, DefaultInFlight), sync.NewCond(&k.mu)
	e.keepers = append(e.keepers, k)
	if k.store == nil {
		k.lead = e.work
		close(k.decided)
		s.Defer(func() error {
			if (c.Longest == 0 || c.Longest > LongestHold) && slices.ContainsFunc(e.routes, func(r *runningRoute) bool { return r.source != nil }) {
				_, err := s.State()
				return fmt.Errorf("it can keep a source's message for more than %v; give it a shorter timeout, or else %w", LongestHold, err)
			}
			return nil
		})
		return k, nil
	}
	var err error
	if k.inbox, err = s.Spool(c.Name, s.Sequence(Step{Name: c.Name, Processor: k})); err == nil {
		k.inbox.reading = k.whileLeading
	}
	return k, err
}

// Process gives a copy of ex to the gatherer, on whichever instance that is.
func (k *Keeper) Process(ctx context.Context, ex *Exchange) error {
	select {
	case <-k.decided:
	case <-ctx.Done():
		return ctx.Err()
	}
	ex.Text() // a stream cannot be kept, and fails here
	// The wait for results that are not getting on is here, and not under the lock, which saving needs.
	if err := k.queue.awaitRoom(ctx); err != nil {
		return err
	}
	k.mu.Lock()
	if k.store != nil && k.unsaved > 2*k.mostUnsaved() {
		defer context.AfterFunc(ctx, func() { k.Do(k.room.Broadcast) })()
		for k.unsaved > 2*k.mostUnsaved() && ctx.Err() == nil {
			k.room.Wait()
		}
	}
	if k.lead == nil {
		k.mu.Unlock()
		return k.inbox.Put(ctx, ex)
	}
	defer k.mu.Unlock()
	member := ex.Copy()
	member.unit, member.arrived = unit{}, arrival{} // these would keep the source's message in memory
	return k.Gatherer.Take(ctx, member)
}

func (k *Keeper) mostUnsaved() int {
	if k.Longest > 0 && k.Longest < LongestHold {
		return briefBytes
	}
	return unsavedBytes
}

// Do runs f with the keeper's lock held.
func (k *Keeper) Do(f func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f()
}

// After runs f with the lock held after d, unless the lead or the engine has ended by then. It needs
// the lock itself.
func (k *Keeper) After(d time.Duration, f func()) *time.Timer {
	lead := k.lead
	return time.AfterFunc(d, func() {
		k.Do(func() {
			if k.lead == lead && lead.Err() == nil {
				f()
			}
		})
	})
}

// NewBundle returns an empty bundle.
func (k *Keeper) NewBundle() *Bundle {
	k.bundles++
	return &Bundle{keeper: k, number: k.bundles, list: state.List{Kind: bundleKind, Name: k.Name, Part: rand.Text()}}
}

// Add makes ex a member, as it is now, and holds its source.
func (b *Bundle) Add(ex *Exchange) {
	if b.Hold(ex); b.keeper.store != nil {
		b.keep(ex)
	}
}

// Hold makes the source of ex wait for the bundle, as for a repeat of one of its members.
func (b *Bundle) Hold(ex *Exchange) {
	if r := ex.receipt; r != nil {
		b.holds, b.keeper.sources[r.lane] = append(b.holds, ex.Hold()), r
	}
	b.change()
}

func (b *Bundle) keep(ex *Exchange) {
	const overhead = 512
	size := ex.footprint() + overhead
	b.pending, b.size, b.keeper.unsaved = append(b.pending, ex.Copy()), b.size+size, b.keeper.unsaved+size
}

func (b *Bundle) change() {
	k := b.keeper
	if len(k.changed) == 0 {
		k.oldest = time.Now()
		k.due.raise()
	}
	k.changed[b] = struct{}{}
}

func (b *Bundle) dropPending() {
	b.keeper.unsaved -= b.size
	b.pending, b.size = nil, 0
	b.keeper.room.Broadcast()
}

// Send queues the bundle's results, which may be none. Once they are safe its members are forgotten.
func (b *Bundle) Send(results ...*Exchange) {
	k := b.keeper
	b.dropPending()
	b.sent, b.stale = true, b.saved
	for _, ex := range results {
		if k.store != nil {
			b.keep(ex)
		}
	}
	b.change()
	b.dispatch(results)
}

func (b *Bundle) dispatch(results []*Exchange) {
	k, own := b.keeper, &receipt{}
	lead, job := k.lead, k.job
	if lead.Err() != nil {
		return
	}
	job.Done = func(_ *Exchange, err error, abandoned bool) {
		if err != nil && !abandoned {
			k.scope.Logger().Warn(k.scope.qualify(k.Name+": a result failed"), "error", err)
		}
	}
	for _, ex := range results {
		if ex.scope == nil {
			ex.scope = k.scope
		}
		ex.receipt, ex.turn, ex.Stopped, job.Exchange = own, nil, false, ex
		k.queue.force(job)
	}
	k.dispatched += len(results)
	k.sending.begin()
	go func() {
		defer k.sending.end()
		err := own.wait(k.scope.engine.work)
		k.Do(func() {
			switch {
			case k.lead != lead: // the bundle is the next leader's
			case err == nil:
				b.close()
			case k.store == nil:
				releaseAll(b.holds, err)
			}
		})
	}()
}

func (b *Bundle) close() {
	b.dropPending()
	releaseAll(b.holds, nil)
	if b.holds, b.stale = nil, b.saved; b.stale {
		b.keeper.closed = append(b.keeper.closed, b)
		b.change()
	} else {
		delete(b.keeper.changed, b)
	}
}

func releaseAll(holds []func(error), err error) {
	for _, release := range holds {
		release(err)
	}
}
