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

// LongestHold is how long a step may keep a source's message before it has to save it: 30 seconds.
const LongestHold = groups.LongestHold

// Gatherer is a pattern that keeps messages for later, such as an aggregate. A [GroupStore] calls it
// with its own lock held, so the pattern needs none.
type Gatherer interface {
	// Take is given a message, which it owns, and adds it to a group or refuses it.
	Take(ctx context.Context, ex *Exchange) error
	// Restore is given the members of a group that an earlier process has saved.
	Restore(ctx context.Context, g *Group, member *Exchange) error
	// Flush sends everything on, since the engine is stopping.
	Flush()
	// Reset forgets everything, since another instance is taking over.
	Reset()
}

// GroupStoreConfig describes a [GroupStore].
type GroupStoreConfig struct {
	// Name finds the groups again after a restart, within the route.
	Name     string
	Gatherer Gatherer
	// Steps is what the results go through, in a lane of their own, under the route's error handler.
	Steps Processor
	// Longest is how long the pattern waits at most, or 0 if it may wait for ever.
	Longest time.Duration
	// FlushOnStop flushes even though there is a state layer.
	FlushOnStop bool
}

// GroupStore makes sure that what a [Gatherer] keeps is not lost, as Camel's aggregation repository does. It holds
// each message's source until the result is safe. If that takes [LongestHold], or the source runs short of room, it
// saves the message in the state layer and lets the source go.
//
// Of the instances that share a state layer one gathers, and the others pass their messages to it
// through a spool.
type GroupStore struct {
	*sharedGroups
	config  GroupStoreConfig
	scope   *Scope // of the results
	job     Job
	results *Queue
}

// sharedGroups goes from one version of a step to the next, if the new gatherer can go on with the groups of the old.
type sharedGroups struct {
	id       string
	store    runningGroups
	newGroup func() *Group
	owner    atomic.Pointer[GroupStore] // it changes under the store's lock
	end      context.CancelFunc
	worker
}

// An heir is a [Gatherer] that can go on with the groups of another.
type heir interface {
	// Inherit returns the function that takes them over, under the store's lock, or nil if they are of another kind.
	Inherit(Gatherer, private.Access) func()
}

// A runningGroups is a groups.Store. It and a group are held as interfaces for the reason that [runningSpool] gives.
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

// Group is messages that leave a [GroupStore] together. Its methods need the store's lock.
type Group struct {
	group interface {
		Add(*Exchange)
		Hold(*Exchange)
		Send(...*Exchange)
	}
}

// Add makes ex a member, as it is now, and holds its source.
func (g *Group) Add(ex *Exchange) { g.group.Add(ex) }

// Hold only makes the source of ex wait for the group, as for a repeat of one of its members.
func (g *Group) Hold(ex *Exchange) { g.group.Hold(ex) }

// Send queues the results, which may be none, and ends the group.
func (g *Group) Send(results ...*Exchange) { g.group.Send(results...) }

// NewGroupStore returns the store for a step. Without a state layer the engine refuses one that would
// keep a source waiting for longer than [LongestHold].
func (s *Scope) NewGroupStore(c GroupStoreConfig) (*GroupStore, error) {
	s.outlives(keeps)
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
				return fmt.Errorf("it can keep a source's message for more than %v; give it a shorter timeout, or else %w", LongestHold, err)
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

// share makes the store that g and its successors use.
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

// content counts what this instance gathers, or else what any has saved.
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

// drain empties a store that goes with its version, and reports whether that has sent anything on. With a successor it
// does what it would at a shutdown.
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

// Process gives a copy of ex to the gatherer, on whichever instance that is.
func (g *GroupStore) Process(ctx context.Context, ex *Exchange) error {
	if ex.witness != nil {
		return ex.effect(private.Effect{Target: g.keptName(), Step: g.keptName()}, func() error { return g.Process(ctx, ex) })
	}
	ex.Text() // a stream cannot be kept, and fails here
	// The wait for results that are not getting on is here, and not under the lock, which saving needs.
	if err := g.results.room.Admit(ctx, nil, 0); err != nil {
		return err
	}
	g.results.room.Leave(0)
	return g.store.Process(ctx, ex)
}

// NewGroup returns an empty group. It needs the lock.
func (g *GroupStore) NewGroup() *Group { return g.newGroup() }

// Do runs f with the store's lock held.
func (g *GroupStore) Do(f func()) { g.store.Do(f) }

// After runs f with the lock held after d, unless the engine has stopped or another instance has taken over by
// then. It needs the lock itself.
func (g *GroupStore) After(d time.Duration, f func()) *time.Timer { return g.store.After(d, f) }
