package route

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
)

const (
	catchUpPace = 50 * time.Millisecond
	// stillPatience is how long a route or a tap further up may get nowhere before it is not waited for.
	stillPatience = 30 * time.Second
)

// Marker is a source that can tell when it has caught up, even if it never has nothing to read.
type Marker interface {
	// Mark returns the function that reports whether all that the channel has now has been acknowledged.
	Mark(*Scope) (reached func() bool, err error)
}

// CatchUp returns once all that is at the sources of the scope's route now has been through it. It
// follows the way back through this engine's other routes and taps, for as long as those are moving:
// one that has stalled is something that a monitor should notice, and not wait for.
func (s *Scope) CatchUp(ctx context.Context) error {
	s.route.catchUp(ctx, nil, false)
	if s.copies != nil {
		s.engine.awaitCopies(ctx, func(t *tap) bool { return t.side == s.copies.scope.side })
	}
	return ctx.Err()
}

// catchUp is for a route that feeds those in below. afar says that a broker lies between.
func (r *runningRoute) catchUp(ctx context.Context, below []*runningRoute, afar bool) {
	e, feeds := r.scope.engine, func(n *node) bool {
		return slices.ContainsFunc(n.sends, func(s send) bool { return s.feeds(r) })
	}
	var above sync.WaitGroup
	for _, other := range e.routes {
		if other != r && !slices.Contains(below, other) && slices.ContainsFunc(other.nodes, feeds) {
			above.Go(func() { other.catchUp(ctx, append(slices.Clip(below), r), afar || r.source != nil) })
		}
	}
	above.Wait()
	e.awaitCopies(ctx, func(t *tap) bool { return slices.ContainsFunc(slices.Collect(t.node.all()), feeds) })

	finished := func() int64 { return int64(r.duration.Distribution().Count) }
	progress := finished
	if !afar {
		progress = nil
	}
	await(ctx, r.readAll(ctx), progress)
	if _, exact := r.reads.(Marker); !exact {
		entered := r.nodes[0].entered.Load()
		await(ctx, func() bool { return finished() >= entered }, progress)
	}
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
	return func() bool { return !r.gate.stopped.Load() }
}

func (e *Engine) awaitCopies(ctx context.Context, wanted func(*tap) bool) {
	e.mu.Lock()
	taps := slices.DeleteFunc(slices.Clone(e.taps), func(t *tap) bool { return !wanted(t) })
	e.mu.Unlock()
	for _, t := range taps {
		seen, settled := t.accountant.Ledger().Seen, func() int64 { l := t.accountant.Ledger(); return l.Seen - l.Pending }
		await(ctx, func() bool { return settled() >= seen }, settled)
	}
}

// await waits until done, or until progress, if it is given, has stood still for too long.
func await(ctx context.Context, done func() bool, progress func() int64) {
	for last, moved := int64(-1), time.Now(); !done() && backoff.Sleep(ctx, catchUpPace) == nil; {
		switch {
		case progress == nil:
		case progress() != last:
			last, moved = progress(), time.Now()
		case time.Since(moved) > stillPatience:
			return
		}
	}
}

// Backlog returns the largest lag.
func (c ChannelStatus) Backlog() (most int64) {
	for _, lag := range c.Lag {
		most = max(most, lag)
	}
	return most
}
