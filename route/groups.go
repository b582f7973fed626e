package route

import (
	"cmp"
	"context"
	"fmt"
	"time"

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
	id       string
	store    runningGroups
	newGroup func() *Group
	results  *Queue
}

// A runningGroups is a groups.Store. It and a group are held as interfaces for the reason that [runningSpool] gives.
type runningGroups interface {
	Processor
	Do(func())
	After(time.Duration, func()) *time.Timer
	Run()
	Finish(context.Context) bool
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
	job, scope := s.resultJob(name, c.Steps)
	g := &GroupStore{id: name, results: scope.NewQueue(name, DefaultInFlight)}
	var inbox *spooler.Spool[*Exchange]
	if e.host.State != nil {
		spool, err := s.Spool(name, s.Sequence(Step{Name: name, Processor: g}))
		if err != nil {
			return nil, err
		}
		inbox = spool.spool.(*spooler.Spool[*Exchange])
	} else if c.Longest == 0 || c.Longest > LongestHold {
		s.Defer(func() error {
			if _, err := s.State(); e.hasSources() {
				return fmt.Errorf("it can keep a source's message for more than %v; give it a shorter timeout, or else %w", LongestHold, err)
			}
			return nil
		})
	}
	store := groups.New(scope.side.Side, inbox, groups.Config[*Exchange]{
		Name: name, Longest: c.Longest, FlushOnStop: c.FlushOnStop, Flush: c.Gatherer.Flush, Reset: c.Gatherer.Reset,
		Decode: scope.decode, Footprint: (*Exchange).footprint, Receipt: func(ex *Exchange) *flow.Receipt { return ex.receipt },
		Restore: func(saved *groups.Group[*Exchange]) func(context.Context, *Exchange) error {
			group := &Group{saved}
			return func(ctx context.Context, member *Exchange) error { return c.Gatherer.Restore(ctx, group, member) }
		},
		Take: func(ctx context.Context, ex *Exchange) error {
			member := ex.Copy()
			member.unit, member.arrived = unit{}, arrival{} // these would keep the source's message in memory
			return c.Gatherer.Take(ctx, member)
		},
		Dispatch: func(ex *Exchange, holds *flow.Receipt) {
			job := job
			ex.scope, ex.receipt, ex.turn, ex.Stopped, job.Exchange = cmp.Or(ex.scope, scope), holds, nil, false, ex
			g.results.force(job)
		},
	})
	g.store, g.newGroup = store, func() *Group { return &Group{store.NewGroup()} }
	e.groupStores = append(e.groupStores, store)
	return g, nil
}

// ID returns the name that the groups are saved under, which no other step has.
func (g *GroupStore) ID() string { return g.id }

// Process gives a copy of ex to the gatherer, on whichever instance that is.
func (g *GroupStore) Process(ctx context.Context, ex *Exchange) error {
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
