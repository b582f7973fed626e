package route

import (
	"iter"
	"sync/atomic"
	"time"
)

// drainedGap is how long a source must have had nothing for its lane to count as drained.
const drainedGap = 20 * time.Millisecond

// A pulse shows other goroutines whether a lane is moving. Its times are in nanoseconds since 1970.
type pulse struct {
	begun, finished atomic.Int64
	// oldest is since when the first unfinished message has been the first, or 0.
	oldest atomic.Int64
	// offered is since when the source has waited for the lane to take a message, or 0.
	offered atomic.Int64
	// free is when the lane last took one, and drained when the source last had none for a while.
	free, drained atomic.Int64
}

func (p *pulse) offer(now time.Time) {
	if p.offered.Store(now.UnixNano()); now.UnixNano()-p.free.Load() > int64(drainedGap) {
		p.drained.Store(now.UnixNano())
	}
}

func (p *pulse) taken() {
	p.free.Store(time.Now().UnixNano())
	p.offered.Store(0)
}

func longerAgo(nanos int64, d time.Duration) bool {
	return nanos != 0 && time.Now().UnixNano()-nanos > int64(d)
}

// stalled reports whether no message has finished for so long, although one is under way.
func (p *pulse) stalled(d time.Duration) bool { return longerAgo(p.oldest.Load(), d) }

// blocked reports whether the lane has kept its source waiting for so long.
func (p *pulse) blocked(d time.Duration) bool { return longerAgo(p.offered.Load(), d) }

// drainedSince reports whether the source has handed in all that it had, at some time after t.
func (p *pulse) drainedSince(t time.Time) bool {
	return p.drained.Load() > t.UnixNano() || p.offered.Load() == 0 && time.Now().UnixNano()-p.free.Load() > int64(drainedGap)
}

func (r *runningRoute) openLanes() iter.Seq[*Lane] {
	return func(yield func(*Lane) bool) {
		r.lanes.Range(func(l, _ any) bool { return yield(l.(*Lane)) })
	}
}
