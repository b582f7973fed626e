package processors

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

const positionProperty = "SakiaPosition"

// Resequencing says how exchanges are put in order.
type Resequencing struct {
	// Name identifies the step within its route. After a restart, the saved exchanges are found by this name.
	Name string
	// By gives an exchange's position in the order. IgnoreInvalid drops an exchange that has no valid position, instead
	// of failing it.
	By            route.Expression
	IgnoreInvalid bool
	// A batch ends when it has Size exchanges (100 by default) or after Timeout (one second by default), and is then
	// sorted. If several exchanges in a batch have the same position, only the first is kept, unless KeepEqual is set.
	Size               int
	Timeout            time.Duration
	Reverse, KeepEqual bool
	// Stream selects stream mode, which has no batches and needs whole numbers as positions. An exchange is sent on
	// when its predecessor has been sent, when it has waited for Timeout, or when Size exchanges (1,000 by default) are
	// waiting. RejectOld fails an exchange that arrives after one with a later position has been sent.
	Stream, RejectOld bool
}

// Resequence keeps a copy of each exchange, and sends the copies through steps in order of their positions. The
// exchange itself continues. [route.GroupStore] describes how the waiting copies are protected from loss.
func Resequence(s *route.Scope, o Resequencing, steps route.Processor) (route.Processor, error) {
	r := &resequencer{Resequencing: o, resequencerState: &resequencerState{}}
	if r.Size, r.Timeout = cmp.Or(o.Size, 100), cmp.Or(o.Timeout, time.Second); o.Stream {
		r.Size = cmp.Or(o.Size, 1000)
	}
	var err error
	r.store, err = s.NewGroupStore(route.GroupStoreConfig{Name: cmp.Or(o.Name, "resequence"), Gatherer: r, Steps: steps, Longest: r.Timeout})
	return route.ProcessorFunc(r.process), err
}

type resequencer struct {
	Resequencing
	store *route.GroupStore
	*resequencerState
}

// Inherit takes over the waiting exchanges from the previous version of the step, if both versions have the same mode
// and direction.
func (r *resequencer) Inherit(former route.Gatherer, _ private.Access) func() {
	if old, ok := former.(*resequencer); ok && old.Stream == r.Stream && old.Reverse == r.Reverse {
		return func() { r.resequencerState = old.resequencerState; r.advance() }
	}
	return nil
}

// resequencerState is the waiting exchanges. It is a separate type so that a new version of the step can inherit it
// when the route is replaced. The store's lock guards it.
type resequencerState struct {
	waiting []*sequenced // sorted by position
	bytes   int
	last    *int // in stream mode, the position that was last sent
}

type sequenced struct {
	ex       *route.Exchange
	position any
	group    *route.Group // shared by the whole batch; in stream mode each exchange has its own
	timer    *time.Timer
	overdue  bool
}

func (r *resequencer) process(ctx context.Context, ex *route.Exchange) error {
	position, err := r.By.Evaluate(ctx, ex)
	if err == nil && r.Stream {
		position, err = java.Int(position)
	}
	if err != nil || position == nil {
		if r.IgnoreInvalid {
			return nil
		}
		return java.Raise(java.CamelExchange, cmp.Or(err, errors.New("the resequencer's expression gives no position for the message")))
	}
	cp := identify(ex, r.store.ID())
	cp.Properties()[positionProperty] = detached(java.Export(java.Of(position)))
	return r.store.Process(ctx, cp)
}

func (r *resequencer) Take(_ context.Context, ex *route.Exchange) error {
	position := ex.Properties()[positionProperty]
	if r.bytes > keptBytes {
		return errKeptFull
	} else if r.RejectOld && r.last != nil && java.Compare(position, *r.last) < 0 {
		return java.Raise(java.Rejected, errors.New("a later message has already been sent on"))
	}
	var g *route.Group
	if !r.Stream && r.waiting != nil {
		g = r.waiting[0].group
	}
	if duplicate := r.duplicateOf(ex); duplicate != nil {
		duplicate.group.Hold(ex)
		return nil
	} else if g == nil {
		g = r.store.NewGroup()
	}
	g.Add(ex)
	r.insert(g, ex)
	r.advance()
	return nil
}

// duplicateOf returns the waiting exchange that ex duplicates, or nil. That is an exchange with the same position or,
// with KeepEqual, an earlier delivery of the same message.
func (r *resequencer) duplicateOf(ex *route.Exchange) *sequenced {
	position, id := ex.Properties()[positionProperty], ex.Properties()[memberProperty]
	for i := r.place(position) - 1; i >= 0 && java.Compare(r.waiting[i].position, position) == 0; i-- {
		if !r.KeepEqual || id != nil && r.waiting[i].ex.Properties()[memberProperty] == id {
			return r.waiting[i]
		}
	}
	return nil
}

// place returns the index at which to insert position: after every waiting exchange with an equal or earlier one.
func (r *resequencer) place(position any) int {
	i, _ := slices.BinarySearchFunc(r.waiting, position, func(s *sequenced, position any) int {
		order := java.Compare(s.position, position)
		if r.Reverse {
			order = -order
		}
		return cmp.Or(order, -1)
	})
	return i
}

func (r *resequencer) insert(g *route.Group, ex *route.Exchange) {
	s := &sequenced{ex: ex, position: ex.Properties()[positionProperty], group: g}
	if r.Stream || r.waiting == nil {
		s.timer = r.store.After(r.Timeout, func() { s.overdue = true; r.advance() })
	}
	r.waiting, r.bytes = slices.Insert(r.waiting, r.place(s.position), s), r.bytes+ex.Size()+keptOverhead
}

// advance sends on the exchanges that are ready.
func (r *resequencer) advance() {
	if !r.Stream {
		if len(r.waiting) >= r.Size || slices.ContainsFunc(r.waiting, func(s *sequenced) bool { return s.overdue }) {
			r.Flush()
		}
		return
	}
	for len(r.waiting) > 0 {
		next := r.waiting[0]
		position, _ := java.Int(next.position)
		if !next.overdue && len(r.waiting) < r.Size && (r.last == nil || position != *r.last+1) {
			return
		}
		r.last = &position
		r.send(1)
	}
}

func (r *resequencer) send(n int) {
	var results []*route.Exchange
	for _, s := range r.waiting[:n] {
		stop(s.timer)
		results, r.bytes = append(results, s.ex), r.bytes-s.ex.Size()-keptOverhead
		delete(s.ex.Properties(), memberProperty)
	}
	g := r.waiting[0].group
	if r.waiting = slices.Delete(r.waiting, 0, n); len(r.waiting) == 0 {
		r.waiting = nil
	}
	g.Send(results...)
}

func (r *resequencer) Flush() {
	for r.waiting != nil {
		if r.Stream {
			r.send(1)
		} else {
			r.send(len(r.waiting))
		}
	}
}

func (r *resequencer) Restore(_ context.Context, g *route.Group, member *route.Exchange) error {
	if !r.Stream && r.waiting != nil && r.waiting[0].group != g {
		r.Flush()
	}
	if duplicate := r.duplicateOf(member); duplicate == nil || duplicate.group != g {
		r.insert(g, member)
	}
	return nil
}

func (r *resequencer) Reset() {
	for _, s := range r.waiting {
		stop(s.timer)
	}
	r.waiting, r.bytes = nil, 0
}
