package flow

import (
	"context"
	"sync/atomic"
	"time"
)

// A Lane is a stream of messages that are kept in order. One message that keeps failing stalls the whole lane.
type Lane struct {
	Name string
	// Subject is the subject under which the engine's health reports the lane's problems.
	Subject  string
	Line     Line
	Window   Window
	Progress Progress

	// Work is the context in which the messages are processed. Abandon cancels it.
	Work    context.Context
	Abandon context.CancelFunc
	// Closing is done once the lane accepts no more messages. Close cancels it.
	Closing context.Context
	Close   context.CancelFunc
	// Restart abandons the messages in flight, and makes their source or queue continue on a new lane.
	Restart func()
	// Restarted is set by Restart if the lane belongs to a source.
	Restarted atomic.Bool
}

// drainedGap is how long a source must have delivered nothing for its lane to count as drained.
const drainedGap = 20 * time.Millisecond

// Progress lets other goroutines see whether a source's lane is moving. Its times are in nanoseconds since 1970.
type Progress struct {
	Begun, Finished atomic.Int64
	// Oldest is when the oldest unfinished message became the oldest, or 0 if there is none.
	Oldest atomic.Int64
	// offered is when the source began to wait for the lane to accept a message, or 0 if it is not waiting.
	offered atomic.Int64
	// free is when the lane last became ready for a message. drained is when a gap of more than drainedGap between
	// messages last ended.
	free, drained atomic.Int64
}

// Offer records that the source has a message for the lane.
func (p *Progress) Offer(now time.Time) {
	if p.offered.Store(now.UnixNano()); now.UnixNano()-p.free.Load() > int64(drainedGap) {
		p.drained.Store(now.UnixNano())
	}
}

// Taken records that the lane is ready for the next message.
func (p *Progress) Taken() {
	p.free.Store(time.Now().UnixNano())
	p.offered.Store(0)
}

func longerAgo(nanos int64, d time.Duration) bool {
	return nanos != 0 && time.Now().UnixNano()-nanos > int64(d)
}

// Stalled reports whether a message is in flight and none has finished for longer than d.
func (p *Progress) Stalled(d time.Duration) bool { return longerAgo(p.Oldest.Load(), d) }

// Blocked reports whether the lane has kept its source waiting for longer than d.
func (p *Progress) Blocked(d time.Duration) bool { return longerAgo(p.offered.Load(), d) }

// DrainedSince reports whether the source has run out of messages to deliver at some time after t.
func (p *Progress) DrainedSince(t time.Time) bool {
	return p.drained.Load() > t.UnixNano() || p.offered.Load() == 0 && time.Now().UnixNano()-p.free.Load() > int64(drainedGap)
}
