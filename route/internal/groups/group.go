package groups

import (
	"crypto/rand"
	"errors"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/state"
)

// Group is a set of messages that leave a [Store] together. Callers of its methods must hold the store's lock.
type Group[M Message[M]] struct {
	store  *Store[M]
	list   state.List
	number int
	// pending lists the messages that are not yet saved in the state layer: the members before Send, and the results
	// after it.
	pending     []M
	size        int
	members     int
	holds       []func(error)
	saved, sent bool
	stale       bool // the saved list is obsolete, and the next save removes it
}

// NewGroup returns an empty group.
func (s *Store[M]) NewGroup() *Group[M] {
	s.groups++
	return &Group[M]{store: s, number: s.groups, list: state.List{Kind: Kind, Name: s.Name, Part: rand.Text()}}
}

// Add adds a snapshot of m to the group, and delays the acknowledgement of its source message.
func (g *Group[M]) Add(m M) {
	g.count(1)
	if g.Hold(m); g.store.side.State != nil {
		g.keep(m)
	}
}

func (g *Group[M]) count(members int) {
	g.members, g.store.gathering = g.members+members, g.store.gathering+members
}

// Hold delays the acknowledgement of m's source message until the group is saved or safe, without adding m. It is used
// for a duplicate of a member, for example.
func (g *Group[M]) Hold(m M) {
	if r := g.store.Receipt(m); r != nil {
		g.holds, g.store.sources[r.Lane] = append(g.holds, m.Hold()), r
	}
	g.change()
}

func (g *Group[M]) keep(m M) {
	const overhead = 512
	size := g.store.Footprint(m) + overhead
	g.pending, g.size, g.store.unsaved = append(g.pending, m.Copy()), g.size+size, g.store.unsaved+size
}

func (g *Group[M]) change() {
	s := g.store
	if len(s.changed) == 0 {
		s.oldest = time.Now()
		s.due.Raise()
	}
	s.changed[g] = struct{}{}
}

func (g *Group[M]) dropPending() {
	g.store.unsaved -= g.size
	g.pending, g.size = nil, 0
	g.store.room.Broadcast()
}

// Send queues the group's results, of which there may be none. Once they are safe, the group's members are deleted.
func (g *Group[M]) Send(results ...M) {
	s := g.store
	if g.count(-g.members); s.discarding {
		results = nil
	}
	g.dropPending()
	g.sent, g.stale = true, g.saved
	for _, m := range results {
		if s.side.State != nil {
			g.keep(m)
		}
	}
	g.change()
	g.dispatch(results)
}

func (g *Group[M]) dispatch(results []M) {
	s, own := g.store, &flow.Receipt{}
	lead := s.lead
	if lead.Err() != nil {
		return
	}
	for _, m := range results {
		s.Dispatch(m, own)
	}
	s.dispatched += len(results)
	s.sending.Begin()
	go func() {
		defer s.sending.End()
		err := own.Wait(s.life)
		s.Do(func() {
			switch {
			case s.lead != lead: // leadership has changed, and the next leader handles the group
			case err == nil:
				g.close()
			case s.side.State == nil:
				flow.ReleaseAll(g.holds, err)
			case errors.Is(err, errs.ErrAbandoned) && s.side.Intake.Err() == nil:
				s.giveUpLead() // the next leader resends the saved results
			}
		})
	}()
}

func (g *Group[M]) close() {
	g.dropPending()
	flow.ReleaseAll(g.holds, nil)
	if g.holds, g.stale = nil, g.saved; g.stale {
		g.store.closed = append(g.store.closed, g)
		g.change()
	} else {
		delete(g.store.changed, g)
	}
}
