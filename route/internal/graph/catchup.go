package graph

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/status"
)

const (
	catchUpPace = 50 * time.Millisecond
	// callPatience is how long a route with no lanes is waited for. It has no backlog.
	callPatience = time.Second
	// JoinPatience is how long a source behind a broker gets to start reading, as when it joins its group.
	JoinPatience = 30 * time.Second
)

// CatchUp returns once the messages that exist now, and are on their way to the monitor, have reached it.
// One goroutine calls it.
//
// A lane that has finished no message for as long as patience says is held up further down, as by a
// destination that is down. That is what a monitor has to report, so it is not waited for. If that leaves
// messages unread, the result says where.
func (w *Watch) CatchUp(ctx context.Context, patience func() time.Duration) (unread []string, err error) {
	for {
		c := &catchUp{Watch: w, from: w.root.Load(), began: time.Now(), patience: patience}
		c.follow(ctx, c.from)
		c.awaitCopies(ctx, func(t *Tap) bool { return t.ID == w.Tap })
		if !c.outdated() || ctx.Err() != nil {
			slices.Sort(c.unread)
			return slices.Compact(c.unread), ctx.Err()
		}
	}
}

// outdated reports whether a route on the way has changed, so that what is waited for may never come.
func (c *catchUp) outdated() bool { return c.from != c.root.Load() }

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
	from     *inflow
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
	c.awaitCopies(ctx, func(t *Tap) bool {
		return slices.ContainsFunc(slices.Collect(t.Node.All()), func(n *Node) bool { return slices.Contains(in.feeds, n) })
	})
	r := in.route
	read, routed := r.readAll(ctx), func() bool { return false }
	isRead := false
	c.await(ctx, "route "+r.ID+" has not read all of "+r.From.String(), func() bool {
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
	if finished := r.Duration.Distribution().Count; finished != in.finished || in.moved.IsZero() {
		in.finished, in.moved = finished, time.Now()
	}
	var lanes, stalled, blocked, busy int
	for l := range r.OpenLanes() {
		switch p := &l.Progress; {
		case p.Stalled(patience) && p.Blocked(patience):
			stalled, blocked = stalled+1, blocked+1
		case !p.DrainedSince(c.began):
			busy++
		case p.Stalled(patience):
			stalled++
		}
		lanes++
	}
	switch still := time.Since(in.moved); {
	case stalled > 0 && busy == 0:
		if blocked > 0 || in.afterSend {
			c.leave("route " + r.ID + " is held up, with messages of " + r.From.String() + " unread")
		}
		return true
	case isRead && lanes == 0:
		return still > callPatience
	case in.viaBroker && still > patience && (still > JoinPatience || r.Gate.Source.Load() != Connecting):
		c.leave("route " + r.ID + " is not reading " + r.From.String())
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
func (r *Route) readAll(ctx context.Context) func() bool {
	switch {
	case r.Mark != nil:
		var reached func() bool
		return func() bool {
			if reached == nil {
				reached, _ = r.Mark() // the source reports a broker that is down
			}
			return reached != nil && reached()
		}
	case r.Inspect != nil:
		return func() bool {
			channels, err := r.Inspect(ctx)
			if err != nil || slices.ContainsFunc(channels, func(c status.Channel) bool { return c.Backlog() > 0 }) {
				_ = backoff.Sleep(ctx, time.Second)
				return false
			}
			return true
		}
	}
	return func() bool { return !r.HasSource || !r.Gate.Stopped() }
}

// routedAll returns the function that reports whether the messages that are in the route now have finished.
func (r *Route) routedAll() func() bool {
	if r.Mark != nil { // which goes by the acknowledgements
		return func() bool { return true }
	}
	entered, begun := uint64(r.Nodes[0].Entered.Load()), map[*flow.Lane]int64{}
	for l := range r.OpenLanes() {
		begun[l] = l.Progress.Begun.Load()
	}
	return func() bool {
		maps.DeleteFunc(begun, func(l *flow.Lane, n int64) bool { return l.Progress.Finished.Load() >= n })
		return len(begun) == 0 && r.Duration.Distribution().Count >= entered
	}
}

// awaitCopies has no limit on its patience, since a copy that is pending does exist.
func (c *catchUp) awaitCopies(ctx context.Context, wanted func(*Tap) bool) {
	c.Graph.Lock.Lock()
	taps := slices.DeleteFunc(slices.Collect(c.Graph.Taps()), func(t *Tap) bool { return !wanted(t) })
	c.Graph.Lock.Unlock()
	for _, t := range taps {
		seen := t.Accountant.Ledger().Seen
		c.await(ctx, "tap "+t.ID+" has copies that it has not sent", func() bool {
			l := t.Accountant.Ledger()
			return l.Seen-l.Pending >= seen
		})
	}
}

func (c *catchUp) await(ctx context.Context, what string, done func() bool) {
	c.awaited.Store(what, nil)
	defer c.awaited.Delete(what)
	for waiting := !done(); waiting; {
		waiting = backoff.Sleep(ctx, catchUpPace) == nil && !c.outdated() && !done()
	}
}
