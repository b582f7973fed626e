package flow

import (
	"context"
	"sync/atomic"
	"time"
)

// A Lane is a stream of messages that keep their order, and that one failure stalls.
type Lane struct {
	Name string
	// Subject is that of its problems.
	Subject  string
	Line     Line
	Window   Window
	Progress Progress

	// Work is the context of the messages' work, which Abandon ends.
	Work    context.Context
	Abandon context.CancelFunc
	// Closing ends once the lane takes no more messages, which Close brings about.
	Closing context.Context
	Close   context.CancelFunc
	// Restart abandons the messages that are under way, and has their source or queue go on without this lane.
	Restart func()
	// Restarted is set by that, on the lane of a source.
	Restarted atomic.Bool
}

// drainedGap is how long a source must have had nothing for its lane to count as drained.
const drainedGap = 20 * time.Millisecond

// Progress shows other goroutines whether a source's lane is moving. Its times are in nanoseconds since 1970.
type Progress struct {
	Begun, Finished atomic.Int64
	// Oldest is since when the first unfinished message has been the first, or 0.
	Oldest atomic.Int64
	// offered is since when the source has waited for the lane to take a message, or 0.
	offered atomic.Int64
	// free is when the lane last took one, and drained when the source last had none for a while.
	free, drained atomic.Int64
}

// Offer notes that the source has a message for the lane.
func (p *Progress) Offer(now time.Time) {
	if p.offered.Store(now.UnixNano()); now.UnixNano()-p.free.Load() > int64(drainedGap) {
		p.drained.Store(now.UnixNano())
	}
}

// Taken notes that the lane is ready for the next.
func (p *Progress) Taken() {
	p.free.Store(time.Now().UnixNano())
	p.offered.Store(0)
}

func longerAgo(nanos int64, d time.Duration) bool {
	return nanos != 0 && time.Now().UnixNano()-nanos > int64(d)
}

// Stalled reports whether no message has finished for so long, although one is under way.
func (p *Progress) Stalled(d time.Duration) bool { return longerAgo(p.Oldest.Load(), d) }

// Blocked reports whether the lane has kept its source waiting for so long.
func (p *Progress) Blocked(d time.Duration) bool { return longerAgo(p.offered.Load(), d) }

// DrainedSince reports whether the source has handed in all that it had, at some time after t.
func (p *Progress) DrainedSince(t time.Time) bool {
	return p.drained.Load() > t.UnixNano() || p.offered.Load() == 0 && time.Now().UnixNano()-p.free.Load() > int64(drainedGap)
}
