package flow

import (
	"context"
	"time"
)

// A Ring is the queue of a source lane's unacknowledged messages. It waits for their results in order of arrival, so a
// message is acknowledged only after all earlier messages are safe.
type Ring[M any] struct {
	lane    *Lane
	slots   chan slot[M]
	settled chan struct{}
	finish  func(count int, acknowledged bool)

	// These describe the finished messages that the next flush will acknowledge and remove from the window.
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
	// Cumulative means that Call also acknowledges all earlier messages, as a Kafka offset commit does.
	Cumulative bool
}

// NewRing starts a ring. safe reports without blocking whether a message is safe, and settle waits until it is. Once
// settle has failed, no further message is acknowledged. finish is called with the number of messages that leave the
// ring.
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

// Add appends a message. The lane's window must already have admitted the message, so Add never blocks.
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

// Close waits until the messages have finished or ctx is done, and then abandons the lane.
func (r *Ring[M]) Close(ctx context.Context) {
	close(r.slots)
	select {
	case <-r.settled:
	case <-ctx.Done():
	}
	r.lane.Abandon()
	<-r.settled
}
