package route

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
)

const (
	catchUpPace = 50 * time.Millisecond
	// callPatience is how long a route with no lanes is waited for. It has no backlog.
	callPatience = time.Second
	// joinPatience is how long a source behind a broker gets to start reading, as when it joins its group.
	joinPatience = 30 * time.Second
)

// Marker is a source that can tell when it has caught up, even if it never has nothing to read.
type Marker interface {
	// Mark returns the function that reports whether all that the channel has now has been acknowledged.
	Mark(*Scope) (reached func() bool, err error)
}

// CatchUp returns once all that is at the sources of the scope's route now has been through it.
//
// Deprecated: Use [Watch.CatchUp], which says what it has not waited for.
func (s *Scope) CatchUp(ctx context.Context) error {
	w := &Watch{scope: s}
	s.engine.mu.Lock()
	w.trace()
	s.engine.mu.Unlock()
	_, err := w.CatchUp(ctx, func() time.Duration { return joinPatience })
	return err
}

// CatchUp returns once the messages that exist now, and are on their way to the monitor, have reached it.
// One goroutine calls it.
//
// A lane that has finished no message for as long as patience says is held up further down, as by a
// destination that is down. That is what a monitor has to report, so it is not waited for. If that leaves
// messages unread, the result says where.
func (w *Watch) CatchUp(ctx context.Context, patience func() time.Duration) (unread []string, err error) {
	c := &catchUp{Watch: w, began: time.Now(), patience: patience}
	c.follow(ctx, w.root)
	if own := w.scope.copies; own != nil {
		c.awaitCopies(ctx, func(t *tap) bool { return t.side == own.scope.side })
	}
	slices.Sort(c.unread)
	return slices.Compact(c.unread), ctx.Err()
}

// Awaited says what [Watch.CatchUp] is waiting for.
func (w *Watch) Awaited() (all []string) {
	for what := range w.awaited.Range {
		all = append(all, what.(string))
	}
	slices.Sort(all)
	return all
}

// A catchUp is one call of [Watch.CatchUp].
type catchUp struct {
	*Watch
	began    time.Time
	patience func() time.Duration

	mu     sync.Mutex
	unread []string
}

func (c *catchUp) follow(ctx context.Context, in *inflow) {
	var above sync.WaitGroup
	for _, other := range in.above {
		above.Go(func() { c.follow(ctx, other) })
	}
	above.Wait()
	c.awaitCopies(ctx, func(t *tap) bool {
		return slices.ContainsFunc(slices.Collect(t.node.all()), func(n *node) bool { return slices.Contains(in.feeds, n) })
	})
	r := in.route
	read, routed := r.readAll(ctx), func() bool { return false }
	isRead := false
	c.await(ctx, "route "+r.id+" has not read all of "+r.from.String(), func() bool {
		if !isRead && read() {
			isRead, routed = true, r.routedAll()
		}
		if routed() {
			in.moved = time.Now()
			return true
		}
		return c.heldUp(in, isRead)
	})
}

// heldUp reports whether there is no use in waiting for a route. isRead says that its source has nothing more.
func (c *catchUp) heldUp(in *inflow, isRead bool) bool {
	r, patience := in.route, c.patience()
	if finished := r.duration.Distribution().Count; finished != in.finished || in.moved.IsZero() {
		in.finished, in.moved = finished, time.Now()
	}
	var lanes, stalled, blocked, busy int
	for l := range r.openLanes() {
		switch p := &l.pulse; {
		case p.stalled(patience) && p.blocked(patience):
			stalled, blocked = stalled+1, blocked+1
		case !p.drainedSince(c.began):
			busy++
		case p.stalled(patience):
			stalled++
		}
		lanes++
	}
	switch still := time.Since(in.moved); {
	case stalled > 0 && busy == 0:
		if blocked > 0 || in.afterSend {
			c.leave("route " + r.id + " is held up, with messages of " + r.from.String() + " unread")
		}
		return true
	case isRead && lanes == 0:
		return still > callPatience
	case in.viaBroker && still > patience && (still > joinPatience || r.gate.source.Load() != sourceConnecting):
		c.leave("route " + r.id + " is not reading " + r.from.String())
		return true
	}
	return false
}

func (c *catchUp) leave(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unread = append(c.unread, what)
}

// readAll returns the function that reports whether the source has read what it has now.
func (r *runningRoute) readAll(ctx context.Context) func() bool {
	switch source := r.reads.(type) {
	case Marker:
		var reached func() bool
		return func() bool {
			if reached == nil {
				reached, _ = source.Mark(r.scope) // the source reports a broker that is down
			}
			return reached != nil && reached()
		}
	case Inspector:
		return func() bool {
			channels, err := source.Inspect(ctx)
			if err != nil || slices.ContainsFunc(channels, func(c ChannelStatus) bool { return c.Backlog() > 0 }) {
				_ = backoff.Sleep(ctx, time.Second)
				return false
			}
			return true
		}
	}
	return func() bool { return r.source == nil || !r.gate.stopped.Load() }
}

// routedAll returns the function that reports whether the messages that are in the route now have finished.
func (r *runningRoute) routedAll() func() bool {
	if _, acknowledged := r.reads.(Marker); acknowledged {
		return func() bool { return true }
	}
	entered, begun := uint64(r.nodes[0].entered.Load()), map[*Lane]int64{}
	for l := range r.openLanes() {
		begun[l] = l.pulse.begun.Load()
	}
	return func() bool {
		maps.DeleteFunc(begun, func(l *Lane, n int64) bool { return l.pulse.finished.Load() >= n })
		return len(begun) == 0 && r.duration.Distribution().Count >= entered
	}
}

// awaitCopies has no limit on its patience, since a copy that is pending does exist.
func (c *catchUp) awaitCopies(ctx context.Context, wanted func(*tap) bool) {
	e := c.scope.engine
	e.mu.Lock()
	taps := slices.DeleteFunc(slices.Clone(e.taps), func(t *tap) bool { return !wanted(t) })
	e.mu.Unlock()
	for _, t := range taps {
		seen := t.accountant.Ledger().Seen
		c.await(ctx, "tap "+t.ID+" has copies that it has not sent", func() bool {
			l := t.accountant.Ledger()
			return l.Seen-l.Pending >= seen
		})
	}
}

func (c *catchUp) await(ctx context.Context, what string, done func() bool) {
	c.awaited.Store(what, nil)
	defer c.awaited.Delete(what)
	for waiting := !done(); waiting; {
		waiting = backoff.Sleep(ctx, catchUpPace) == nil && !done()
	}
}
