package flow

import (
	"context"
	"time"
)

// A Ring has a slot for each unacknowledged message of a source's lane. It takes their results in order of arrival,
// so that only an unbroken prefix of the lane is ever acknowledged.
type Ring[M any] struct {
	lane    *Lane
	slots   chan slot[M]
	settled chan struct{}
	finish  func(count int, acknowledged bool)

	// These are of the messages that have their results, and have not been counted out.
	count, bytes int
	ack          func()
}

type slot[M any] struct {
	message M
	size    int
	Ack
}

// Ack tells a source that a message is safe.
type Ack struct {
	Call func()
	// Cumulative says that the call stands for the messages before too.
	Cumulative bool
}

// NewRing starts a ring. safe reports at once whether a message is, and settle waits for that. Once settle has failed
// nothing more is acknowledged. finish is told of the messages that leave.
func NewRing[M any](l *Lane, safe func(M) bool, settle func(M) error, finish func(count int, acknowledged bool)) *Ring[M] {
	r := &Ring[M]{lane: l, slots: make(chan slot[M], l.Window.MaxCount), settled: make(chan struct{}), finish: finish}
	go func() {
		defer close(r.settled)
		broken := false
		for s := range r.slots {
			known := !broken && safe(s.message)
			if !known || !s.Cumulative {
				r.flush()
			}
			if r.count == 0 {
				l.Progress.Oldest.Store(time.Now().UnixNano())
			}
			if broken = broken || !known && settle(s.message) != nil; !broken {
				r.ack = s.Call
			}
			if r.count, r.bytes = r.count+1, r.bytes+s.size; !s.Cumulative || len(r.slots) == 0 {
				r.flush()
			}
		}
	}()
	return r
}

// Add takes a message that the lane's window has admitted, and so never waits.
func (r *Ring[M]) Add(m M, size int, ack Ack) {
	r.lane.Progress.Begun.Add(1)
	r.slots <- slot[M]{m, size, ack}
}

func (r *Ring[M]) flush() {
	if r.count == 0 {
		return
	}
	if r.ack != nil {
		r.ack()
	}
	r.lane.Progress.Oldest.Store(0)
	r.lane.Progress.Finished.Add(int64(r.count))
	r.lane.Window.Adjust(-r.count, -r.bytes, 0)
	r.finish(r.count, r.ack != nil)
	r.count, r.bytes, r.ack = 0, 0, nil
}

// Close waits for the messages until ctx ends, and then abandons the lane.
func (r *Ring[M]) Close(ctx context.Context) {
	close(r.slots)
	select {
	case <-r.settled:
	case <-ctx.Done():
	}
	r.lane.Abandon()
	<-r.settled
}
