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

// This file has what follows a change: the new versions start, and the old ones drain and are closed.

// drainPace is how often a version that is draining is looked at.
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
		for _, other := range earlier { // whose old versions may still call a route that is removed now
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
	patience, cancel := context.WithTimeout(h.Work, h.ShutdownTimeout)
	defer cancel()
	var watching sync.WaitGroup
	stuck := map[*life]bool{}
	watching.Go(func() { c.giveUpStuck(patience, stuck) })
	c.drain(patience)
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

// drain returns once nothing is left in the old versions, or ctx ends.
func (c *change) drain(ctx context.Context) {
	for _, v := range c.versions {
		if v.stopsSource() {
			c.awaitSource(ctx, v.old)
		}
	}
	for more := true; more && ctx.Err() == nil; { // what one version sends on may reach another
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

// awaitSource waits until the source of an old version has stopped. That waits for its messages, which an open group may hold.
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

// giveUpStuck does not let a version wait its whole time for a message that keeps failing, since the change may be its remedy.
func (c *change) giveUpStuck(ctx context.Context, stuck map[*life]bool) {
	for wait := closingGrace; backoff.Sleep(ctx, wait) == nil; wait = drainPace {
		for _, l := range c.ended {
			for _, visit := range l.visits.Open() {
				switch lane := visit.Lane; {
				case slices.ContainsFunc(l.spools, func(sp *Spool) bool { return sp.handsOn(lane) }):
					lane.Restart() // it is all on disk, and may be waiting out a long delay
				case lane != nil && lane.Window.Stalled():
					stuck[l] = true
					l.abandon()
				}
			}
		}
	}
}

// abandon gives up every message that is in l. Those of one lane go together, so that none overtakes another.
func (l *life) abandon() {
	l.giveUp()
	visits := l.visits.Open()
	for _, visit := range visits { // first, so that a queue passes over their other messages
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

// release closes what the old versions have, and their successors have not taken over.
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

// awaitSources waits until each new source has connected or failed to, and says which have not connected.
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
