package demo

import (
	"context"
	"iter"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

// Message is one simulated message. A simulation must yield its messages in time order.
type Message struct {
	At time.Time
	// Topic is stored in the exchange property topic. A message without a Topic is not sent. If it is the last one, it
	// advances the clock to its time.
	Topic, Key, Body string
	Headers          route.Headers
}

// furthestAhead is how far an in-flight message may be ahead of the simulated clock. Monitors distrust a message time
// that is more than a day ahead.
const furthestAhead = 12 * time.Hour

// traffic is the source for traffic: URIs. Its clock shows the time of the last message that has been fully processed.
type traffic struct {
	messages iter.Seq[Message]
	rate     int
	clock    atomic.Int64
	safe     atomic.Int64 // how many messages have been fully processed
	ended    func(sent int)
}

func (t *traffic) now() time.Time { return time.UnixMilli(t.clock.Load()) }

func (t *traffic) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	select {
	case <-in.Engine().Ready():
	case <-ctx.Done():
		return nil
	}
	lane, start, sent := in.Lane("traffic", "traffic", route.DefaultInFlight), time.Now(), 0
	var last Message
	for last = range t.messages {
		if last.Topic == "" {
			continue
		}
		ex, at := route.NewExchange([]byte(last.Body)), last.At.UnixMilli()
		ex.Headers = last.Headers
		ex.Headers.Add(route.KeyHeader, last.Key)
		ex.Properties()["topic"] = last.Topic
		if last.At.Sub(t.now()) > furthestAhead {
			for t.safe.Load() < int64(sent) && ctx.Err() == nil {
				_ = backoff.Sleep(ctx, time.Millisecond) // the loop condition checks ctx
			}
			t.clock.Store(at)
		}
		if sent++; sent%20 == 0 {
			_ = backoff.Sleep(ctx, time.Until(start.Add(time.Duration(sent)*time.Second/time.Duration(t.rate))))
		}
		if lane.Deliver(ctx, ex, func() { t.clock.Store(at); t.safe.Add(1) }) != nil {
			break
		}
	}
	if lane.Close(in.Context()); ctx.Err() == nil {
		t.clock.Store(last.At.UnixMilli())
		t.ended(sent)
	}
	return nil
}
