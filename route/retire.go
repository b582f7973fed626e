package route

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/internal/host"
)

// This file handles what follows a committed change: the new versions start, and the old versions drain and are closed.

// drainPace is the polling interval while a version drains.
const drainPace = 20 * time.Millisecond

func (v version) stopsSource() bool { return v.old != nil && v.old.HasSource && !v.keepsEntrance() }

func (v version) startsSource() bool { return v.new != nil && v.new.HasSource && !v.keepsEntrance() }

func (c *change) launch() {
	e := c.engine
	if c.launched = e.serving; !c.launched {
		c.release()
		close(c.retired)
		return
	}
	for _, l := range c.begun {
		l.start(e)
	}
	for _, v := range c.versions {
		if v.stopsSource() {
			v.old.entrance.stopReading()
		}
		if v.startsSource() {
			e.startSource(v.new, func() {})
		}
	}
	e.noteEndpoints(c.shapes()...)
	var earlier []*change
	if e.retiring = slices.DeleteFunc(e.retiring, (*change).hasRetired); c.vacates {
		earlier = slices.Clone(e.retiring)
	}
	e.retiring = append(e.retiring, c)
	go func() {
		defer close(c.retired)
		for _, other := range earlier { // their old versions may still call a route that this change removes
			<-other.retired
		}
		c.retire()
	}()
}

func (c *change) hasRetired() bool {
	select {
	case <-c.retired:
		return true
	default:
		return false
	}
}

func (c *change) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
	c.engine.host.Logger.Warn(c.notes[len(c.notes)-1])
}

func (c *change) retire() {
	h := c.engine.host
	draining, cancel := context.WithTimeout(h.Work, h.ShutdownTimeout)
	defer cancel()
	var watching sync.WaitGroup
	stuck := map[*life]bool{}
	watching.Go(func() { c.giveUpStuck(draining, stuck) })
	c.drain(draining)
	cancel()
	watching.Wait()
	for _, l := range c.ended {
		if stuck[l] {
			c.note("route %s: messages were stuck in the old version, so their source delivers them again", l.routeID)
		} else if len(l.visits.Open()) > 0 && h.Work.Err() == nil {
			c.note("route %s: the old version has not finished within %v; its sources deliver the rest again, and best-effort copies are dropped", l.routeID, h.ShutdownTimeout)
		}
		if len(l.visits.Open()) > 0 {
			l.abandon()
		}
	}
	last, cancel := context.WithTimeout(context.Background(), host.LastCall)
	defer cancel()
	for _, v := range c.versions {
		if v.stopsSource() {
			v.old.entrance.abandonLanes()
		}
	}
	for _, l := range c.ended {
		l.visits.Wait(last)
	}
	c.release()
	c.discardOrphans()
}

// drain returns once no message is left in the old versions, or ctx is done.
func (c *change) drain(ctx context.Context) {
	for _, v := range c.versions {
		if v.stopsSource() {
			c.awaitSource(ctx, v.old)
		}
	}
	for more := true; more && ctx.Err() == nil; { // draining one version may send messages to another
		for _, l := range c.ended {
			l.visits.Wait(ctx)
		}
		more = false
		for _, l := range c.ended {
			for _, g := range l.groups {
				more = g.drain(ctx, c.fateOf(g.keptName())) || more
			}
			for _, sp := range l.spools {
				more = sp.drain(ctx, c.fateOf(sp.keptName())) || more
			}
		}
		more = more || slices.ContainsFunc(c.ended, func(l *life) bool { return len(l.visits.Open()) > 0 })
	}
}

// awaitSource waits until the source of an old version has stopped. The source waits for its messages, and an open
// group may be holding them, so awaitSource drains the groups meanwhile.
func (c *change) awaitSource(ctx context.Context, r *runningRoute) {
	for ctx.Err() == nil {
		select {
		case <-r.entrance.read:
			return
		case <-ctx.Done():
		case <-time.After(drainPace):
			for _, g := range r.groups {
				g.drain(ctx, c.fateOf(g.keptName()))
			}
		}
	}
}

// giveUpStuck abandons an old version that contains a stuck message after closingGrace, instead of waiting for the full
// timeout. The change may be the fix for that message. Each abandoned life is added to stuck.
func (c *change) giveUpStuck(ctx context.Context, stuck map[*life]bool) {
	for wait := closingGrace; backoff.Sleep(ctx, wait) == nil; wait = drainPace {
		for _, l := range c.ended {
			for _, visit := range l.visits.Open() {
				switch lane := visit.Lane; {
				case slices.ContainsFunc(l.spools, func(sp *Spool) bool { return sp.handsOn(lane) }):
					lane.Restart() // the copies are on disk, and may be in a long retry delay
				case lane != nil && lane.Window.Stalled():
					stuck[l] = true
					l.abandon()
				}
			}
		}
	}
}

// abandon abandons every message that is in l. It restarts whole lanes, so that no message overtakes another.
func (l *life) abandon() {
	l.giveUp()
	visits := l.visits.Open()
	for _, visit := range visits { // sources first, so that queues skip those sources' other messages
		if visit.Source != nil {
			visit.Source.Restart()
		}
	}
	for _, visit := range visits {
		if visit.Lane != nil {
			visit.Lane.Restart()
		}
	}
}

// release closes the resources of the old versions that their successors have not taken over.
func (c *change) release() {
	for _, l := range c.ended {
		for _, sp := range l.spools {
			sp.stopUnlessShared(c.fateOf(sp.keptName()))
		}
		l.stop()
	}
	for _, l := range c.ended {
		l.running.Wait()
		l.end()
	}
	for _, v := range c.versions {
		if v.old != nil {
			c.engine.detachFrom(v.old, v.new)
			for _, t := range v.old.taps {
				if t.ownsSide() {
					t.close(true)
				}
			}
		}
	}
}

// awaitSources waits until each new source has connected or failed to connect. It returns a note for each that is not
// connected.
func (c *change) awaitSources(ctx context.Context) (notes []string) {
	if !c.launched {
		return nil
	}
	h := c.engine.host
	ctx, cancel := context.WithTimeout(ctx, h.ShutdownTimeout)
	defer cancel()
	for _, v := range c.versions {
		if !v.startsSource() {
			continue
		}
		select {
		case <-v.new.entrance.tried:
			if cause := h.Cause(v.new.Subject()); cause != "" {
				notes = append(notes, fmt.Sprintf("route %s: its source fails, and is being tried again: %s", v.new.ID, cause))
			}
		case <-ctx.Done():
			notes = append(notes, fmt.Sprintf("route %s: its source has not connected yet", v.new.ID))
		}
	}
	return notes
}
