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
	// Name finds the waiting exchanges again after a restart, within the route.
	Name string
	// By gives an exchange's position. IgnoreInvalid drops one that has none, instead of failing it.
	By            route.Expression
	IgnoreInvalid bool
	// Size (100) and Timeout (a second) end a batch, which is then sorted. Of equal positions in it
	// only the first is kept, unless KeepEqual is set.
	Size               int
	Timeout            time.Duration
	Reverse, KeepEqual bool
	// Stream has no batches. Positions are whole numbers, and an exchange goes on when the one before
	// it has, or after Timeout, or when Size (1,000) are waiting. RejectOld fails one that comes too late.
	Stream, RejectOld bool
}

// Resequence keeps a copy of each exchange, which takes steps in its order. The exchange itself goes
// on. [route.GroupStore] says how the copies are kept safe.
func Resequence(s *route.Scope, o Resequencing, steps route.Processor) (route.Processor, error) {
	r := &resequencer{Resequencing: o, lineUp: &lineUp{}}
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
	*lineUp
}

// Inherit goes on with the exchanges that wait, if they are in the same kind of order.
func (r *resequencer) Inherit(former route.Gatherer, _ private.Access) func() {
	if old, ok := former.(*resequencer); ok && old.Stream == r.Stream && old.Reverse == r.Reverse {
		return func() { r.lineUp = old.lineUp; r.advance() }
	}
	return nil
}

// A lineUp goes from one version of the step to the next. The store's lock guards it.
type lineUp struct {
	waiting []*sequenced // in order
	bytes   int
	last    *int // position that a stream has sent
}

type sequenced struct {
	ex       *route.Exchange
	position any
	group    *route.Group // the whole batch's, or in a stream its own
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
		return java.Raise(java.CamelExchange, cmp.Or(err, errors.New("the message has no position")))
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
	if twin := r.twin(ex); twin != nil {
		twin.group.Hold(ex)
		return nil
	} else if g == nil {
		g = r.store.NewGroup()
	}
	g.Add(ex)
	r.insert(g, ex)
	r.advance()
	return nil
}

// twin returns the waiting exchange that makes ex needless.
func (r *resequencer) twin(ex *route.Exchange) *sequenced {
	position, id := ex.Properties()[positionProperty], ex.Properties()[memberProperty]
	for i := r.place(position) - 1; i >= 0 && java.Compare(r.waiting[i].position, position) == 0; i-- {
		if !r.KeepEqual || id != nil && r.waiting[i].ex.Properties()[memberProperty] == id {
			return r.waiting[i]
		}
	}
	return nil
}

// place returns the index after all that wait with an equal or earlier position.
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

// advance sends on what is ready.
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
	if twin := r.twin(member); twin == nil || twin.group != g {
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
