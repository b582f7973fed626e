package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/groups"
	"github.com/sakia-go/sakia/route/internal/spooler"
)

// LongestHold is how long a step may delay a source message's acknowledgement before it must save the message: 30
// seconds.
const LongestHold = groups.LongestHold

// Gatherer is a pattern that collects messages, such as an aggregate. A [GroupStore] calls it with the store's lock
// held, so the pattern needs no lock of its own.
type Gatherer interface {
	// Take adds a message to a group, or returns an error. It may keep the exchange.
	Take(ctx context.Context, ex *Exchange) error
	// Restore is called with each member of a group that an earlier process saved.
	Restore(ctx context.Context, g *Group, member *Exchange) error
	// Flush completes every open group, because the engine is stopping.
	Flush()
	// Reset forgets every group, because another instance is taking over.
	Reset()
}

// GroupStoreConfig describes a [GroupStore].
type GroupStoreConfig struct {
	// Name identifies the groups within the route, so that they are found again after a restart.
	Name     string
	Gatherer Gatherer
	// Steps processes the results, in a separate lane and under the route's error handler.
	Steps Processor
	// Longest is the longest time for which the pattern keeps a message, or 0 if there is no limit.
	Longest time.Duration
	// FlushOnStop completes the open groups at a shutdown, even if there is a state layer to save them in.
	FlushOnStop bool
}

// GroupStore ensures that the messages which a [Gatherer] collects are not lost, as Camel's aggregation repository
// does. It delays the acknowledgement of each source message until the group's result is safe. If that takes longer
// than [LongestHold], or the source nears its in-flight limit, the store saves the message in the state layer and lets
// the source acknowledge it.
//
// When several instances share a state layer, one of them collects the messages, and the others pass theirs to it
// through a spool.
type GroupStore struct {
	*sharedGroups
	config  GroupStoreConfig
	scope   *Scope // where the results run
	job     Job
	results *Queue
}

// sharedGroups is the state that one version of a step passes to the next, if the new gatherer can continue the old
// one's groups.
type sharedGroups struct {
	id       string
	store    runningGroups
	newGroup func() *Group
	owner    atomic.Pointer[GroupStore] // the current version; changed under the store's lock
	end      context.CancelFunc
	worker
}

// An heir is a [Gatherer] that can continue the groups of its previous version.
type heir interface {
	// Inherit returns a function that takes over the other gatherer's groups, or nil if they are incompatible. The
	// function is called with the store's lock held.
	Inherit(Gatherer, private.Access) func()
}

// runningGroups is the interface of groups.Store. The store and its groups are held as interfaces to save compile time:
// see [runningSpool].
type runningGroups interface {
	Processor
	Do(func())
	After(time.Duration, func()) *time.Timer
	Run()
	Finish(ctx context.Context, flush bool) (sent bool)
	Adjust(longest time.Duration, flushOnStop bool)
	Gathering() int
	AwaitResults(context.Context) bool
	Discard() int
}

// Group is a set of messages that leave a [GroupStore] together. Callers of its methods must hold the store's lock.
type Group struct {
	group interface {
		Add(*Exchange)
		Hold(*Exchange)
		Send(...*Exchange)
	}
}

// Add adds a snapshot of ex to the group, and delays the acknowledgement of its source message.
func (g *Group) Add(ex *Exchange) { g.group.Add(ex) }

// Hold delays the acknowledgement of ex's source message until the group is saved or safe, without adding ex. Use it
// for a duplicate of a member, for example.
func (g *Group) Hold(ex *Exchange) { g.group.Hold(ex) }

// Send queues the results, of which there may be none, and ends the group.
func (g *Group) Send(results ...*Exchange) { g.group.Send(results...) }

// NewGroupStore returns the store for a step. Without a state layer, the engine refuses a store that could delay a
// source's acknowledgement for longer than [LongestHold].
func (s *Scope) NewGroupStore(c GroupStoreConfig) (*GroupStore, error) {
	s.noteIrreversible(keeps)
	e, name := s.engine, s.Unique(c.Name)
	if s.planned() == nil {
		return nil, errors.New("a step that gathers messages must be a part of a route's definition")
	}
	g := &GroupStore{config: c}
	g.job, g.scope = s.resultJob(name, c.Steps)
	g.results = g.scope.NewQueue(name, DefaultInFlight)
	var inherit func()
	former, ok := e.groups.Outgoing(name)
	if h, isHeir := c.Gatherer.(heir); ok && isHeir && former.scope.side == g.scope.side {
		inherit = h.Inherit(former.config.Gatherer, private.Key)
	}
	var inbox *spooler.Spool[*Exchange]
	if e.host.State != nil {
		job, scope := s.later(s.Sequence(Step{Name: name, Processor: g}))
		spool, err := scope.newSpool(plainSpool(name, job), inherit != nil)
		if err != nil {
			return nil, err
		}
		inbox = spool.spool.(*spooler.Spool[*Exchange])
	} else if c.Longest == 0 || c.Longest > LongestHold {
		s.Defer(func() error {
			if _, err := s.State(); e.hasSources() || s.route.HasSource {
				return fmt.Errorf("this step can delay a source's acknowledgement for more than %v; give it a shorter timeout, or else %w", LongestHold, err)
			}
			return nil
		})
	}
	if inherit == nil {
		g.share(name, inbox)
	} else {
		g.sharedGroups = former.sharedGroups
		s.onCommit(func() {
			g.Do(func() {
				g.owner.Store(g)
				g.store.Adjust(c.Longest, c.FlushOnStop)
				inherit()
			})
		})
	}
	e.groups.Add(s.life.Owner, name, g)
	s.life.groups = append(s.life.groups, g)
	s.life.closers = append(s.life.closers, g.stopUnlessShared)
	s.keeping(private.Kept{Name: g.keptName(), Content: g.content, Discard: func(ctx context.Context) error {
		return spool.Delete(ctx, e.host.State, groups.Kind, name)
	}})
	return g, nil
}

// share creates the store that g and later versions of the step use.
func (g *GroupStore) share(name string, inbox *spooler.Spool[*Exchange]) {
	shared := &sharedGroups{id: name}
	g.sharedGroups = shared
	shared.owner.Store(g)
	gatherer := func() Gatherer { return shared.owner.Load().config.Gatherer }
	var life context.Context
	life, shared.end = context.WithCancel(g.scope.engine.host.Work)
	store := groups.New(life, g.scope.side.Side, inbox, groups.Config[*Exchange]{
		Name: name, Longest: g.config.Longest, FlushOnStop: g.config.FlushOnStop, Flush: func() { gatherer().Flush() }, Reset: func() { gatherer().Reset() },
		Decode:    func(data []byte) (*Exchange, error) { return shared.owner.Load().scope.decode(data) },
		Footprint: (*Exchange).footprint, Receipt: func(ex *Exchange) *flow.Receipt { return ex.receipt },
		Restore: func(saved *groups.Group[*Exchange]) func(context.Context, *Exchange) error {
			group := &Group{saved}
			return func(ctx context.Context, member *Exchange) error { return gatherer().Restore(ctx, group, member) }
		},
		Take: func(ctx context.Context, ex *Exchange) error {
			member := ex.Copy()
			member.unit, member.arrived = unit{}, arrival{} // these would keep the source's message in memory
			return gatherer().Take(ctx, member)
		},
		Dispatch: func(ex *Exchange, holds *flow.Receipt) {
			latest := shared.owner.Load()
			job := latest.job
			ex.scope, ex.receipt, ex.turn, ex.Stopped, job.Exchange = cmp.Or(ex.scope, latest.scope), holds, nil, false, ex
			latest.results.force(job)
		},
	})
	shared.store, shared.newGroup = store, func() *Group { return &Group{store.NewGroup()} }
}

func (g *GroupStore) keptName() string { return "step " + g.id }

// content describes the number of messages that this instance is collecting. If there are none, or the step has
// stopped, it describes the messages that are saved in the state layer.
func (g *GroupStore) content(ctx context.Context, stopped bool) (string, error) {
	store := g.scope.engine.host.State
	if n := g.store.Gathering(); g.config.FlushOnStop && !stopped {
		return "", nil
	} else if n > 0 && !stopped || store == nil {
		return spool.Messages(int64(n)), nil
	}
	lists, err := store.Lists(ctx, groups.Kind, g.id)
	return spool.Describe(lists), err
}

func (g *GroupStore) start(e *Engine) {
	g.startOnce(e, func(ctx context.Context) {
		context.AfterFunc(ctx, g.end)
		g.running.Go(g.store.Run)
	})
}

// drain empties a store that is retired together with its version, and reports whether any results were sent. If a new
// step takes over the saved groups, drain behaves as at a shutdown.
func (g *GroupStore) drain(ctx context.Context, f fate) (sent bool) {
	if g.owner.Load() != g {
		return false
	}
	if f == discarded {
		if n := g.store.Discard(); n > 0 {
			g.scope.Logger().Warn(g.keptName() + ": discarded " + spool.Messages(int64(n)))
		}
	}
	sent = g.store.Finish(ctx, f != handedOn)
	g.store.AwaitResults(ctx)
	return sent
}

func (g *GroupStore) stopUnlessShared() {
	if g.owner.Load() == g {
		g.end()
		g.halt()
	}
}

// ID returns the name that the groups are saved under, which no other step has.
func (g *GroupStore) ID() string { return g.id }

// Process passes a copy of ex to the gatherer, on whichever instance is collecting.
func (g *GroupStore) Process(ctx context.Context, ex *Exchange) error {
	if ex.witness != nil {
		return ex.effect(private.Effect{Target: g.keptName(), Step: g.keptName()}, func() error { return g.Process(ctx, ex) })
	}
	ex.Text() // a stream cannot be stored, so fail here
	// Apply backpressure from the queue of results here. Waiting under the store's lock would block saving.
	if err := g.results.room.Admit(ctx, nil, 0); err != nil {
		return err
	}
	g.results.room.Leave(0)
	return g.store.Process(ctx, ex)
}

// NewGroup returns an empty group. The caller must hold the store's lock.
func (g *GroupStore) NewGroup() *Group { return g.newGroup() }

// Do runs f with the store's lock held.
func (g *GroupStore) Do(f func()) { g.store.Do(f) }

// After runs f with the store's lock held after d, unless the engine has stopped or another instance has taken over by
// then. The caller must hold the lock.
func (g *GroupStore) After(d time.Duration, f func()) *time.Timer { return g.store.After(d, f) }
