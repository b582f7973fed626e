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
	// callTimeout is how long to wait for progress in a route that has no lanes, and therefore no backlog.
	callTimeout = time.Second
	// JoinTimeout is how long a source may take to start reading from its broker, for example while it joins its
	// consumer group.
	JoinTimeout = 30 * time.Second
)

// CatchUp waits until every message that already exists upstream of the monitor has reached it. Only one goroutine may
// call it.
//
// A lane that has finished no message for the duration that timeout returns is considered blocked downstream, for
// example by a destination that is down. A monitor exists to report that situation, so CatchUp stops waiting for such a
// lane. If messages are left unread as a result, unread describes where they are.
func (w *Watch) CatchUp(ctx context.Context, timeout func() time.Duration) (unread []string, err error) {
	for {
		c := &catchUp{Watch: w, from: w.root.Load(), began: time.Now(), timeout: timeout}
		c.follow(ctx, c.from)
		c.awaitCopies(ctx, func(t *Tap) bool { return t.ID == w.Tap })
		if !c.outdated() || ctx.Err() != nil {
			slices.Sort(c.unread)
			return slices.Compact(c.unread), ctx.Err()
		}
	}
}

// outdated reports whether an upstream route has changed, in which case the awaited messages may never arrive.
func (c *catchUp) outdated() bool { return c.from != c.root.Load() }

// Awaited describes what [Watch.CatchUp] is waiting for.
func (w *Watch) Awaited() (all []string) {
	for what := range w.awaited.Range {
		all = append(all, what.(string))
	}
	slices.Sort(all)
	return all
}

// A catchUp is the state of one pass of [Watch.CatchUp].
type catchUp struct {
	*Watch
	from    *inflow
	began   time.Time
	timeout func() time.Duration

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

// heldUp reports whether a route is blocked, so that waiting for it is pointless. isRead means that its source has no
// more messages to read.
func (c *catchUp) heldUp(in *inflow, isRead bool) bool {
	r, timeout := in.route, c.timeout()
	if finished := r.Duration.Distribution().Count; finished != in.finished || in.moved.IsZero() {
		in.finished, in.moved = finished, time.Now()
	}
	var lanes, stalled, blocked, busy int
	for l := range r.OpenLanes() {
		switch p := &l.Progress; {
		case p.Stalled(timeout) && p.Blocked(timeout):
			stalled, blocked = stalled+1, blocked+1
		case !p.DrainedSince(c.began):
			busy++
		case p.Stalled(timeout):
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
		return still > callTimeout
	case in.viaBroker && still > timeout && (still > JoinTimeout || r.Gate.Source.Load() != Connecting):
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

// readAll returns a function that reports whether the source has read its current backlog.
func (r *Route) readAll(ctx context.Context) func() bool {
	switch {
	case r.Mark != nil:
		var reached func() bool
		return func() bool {
			if reached == nil {
				reached, _ = r.Mark() // the source itself reports a broker that is down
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

// routedAll returns a function that reports whether the messages that are currently in the route have finished.
func (r *Route) routedAll() func() bool {
	if r.Mark != nil { // Mark already waits for the acknowledgements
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

// awaitCopies waits until the selected taps have finished with every message that they have seen so far. It has no
// timeout, because a pending copy is known to exist.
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
