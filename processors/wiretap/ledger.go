package wiretap

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/status"
)

type outcome int

const (
	pending outcome = iota
	delivered
	filtered
	sampledOut
	dropped
	failed
	outcomes
)

// calm is how long a tap must go without losing a copy before its problem counts as over.
const calm = 5 * time.Second

// A ledger moves each arrival from pending to one other outcome, under one lock, so that it adds up
// whenever it is read.
type ledger struct {
	tap atomic.Pointer[tap] // the latest of the versions that share it

	bytes   atomic.Int64
	latency route.Histogram

	mu       sync.Mutex
	seen     int64
	counts   [outcomes]int64
	closed   bool
	lastLoss time.Time
}

func (l *ledger) arrive(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen += int64(n)
	if l.closed {
		l.counts[dropped] += int64(n)
	} else {
		l.counts[pending] += int64(n)
	}
}

// settle records what became of a copy, and reports cause if there is one.
func (l *ledger) settle(result outcome, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return // a copy whose observer hung past the shutdown has been counted as dropped
	}
	l.counts[pending]--
	l.counts[result]++
	switch {
	case cause != nil && time.Since(l.lastLoss) > time.Second:
		l.lastLoss = time.Now()
		l.tap.Load().scope.Advise("copies", fmt.Errorf("%d failed and %d dropped so far: %w", l.counts[failed], l.counts[dropped], route.Confidential(cause)))
	case result == delivered && !l.lastLoss.IsZero() && time.Since(l.lastLoss) > calm:
		l.lastLoss = time.Time{}
		l.tap.Load().scope.Advise("copies", nil)
	}
}

func (l *ledger) deliver(cp *route.Exchange) {
	if l.bytes.Add(int64(cp.Size())); !cp.Origin.Time.IsZero() {
		l.latency.Observe(time.Since(cp.Origin.Time))
	}
	l.settle(delivered, nil)
}

func (l *ledger) Volume() route.Volume {
	return route.Volume{Bytes: l.bytes.Load(), Latency: l.latency.Distribution()}
}

func (l *ledger) Ledger() route.Ledger {
	l.mu.Lock()
	defer l.mu.Unlock()
	return route.Ledger{
		Seen: l.seen, Delivered: l.counts[delivered], Filtered: l.counts[filtered], SampledOut: l.counts[sampledOut],
		Dropped: l.counts[dropped], Failed: l.counts[failed], Pending: l.counts[pending],
	}
}

func (l *ledger) Spool() route.SpoolStatus {
	if t := l.tap.Load(); t != nil && t.spool != nil {
		return t.spool.Status()
	}
	return route.SpoolStatus{}
}

func (l *ledger) Unknown() status.UnknownFields {
	if t := l.tap.Load(); t != nil && len(t.redactors) > 0 {
		return t.redactors[0].Unknown() // the first alone sees a message as it came
	}
	return status.UnknownFields{}
}

func (l *ledger) Close() {
	t := l.tap.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; t == nil || t.spool == nil {
		l.counts[dropped] += l.counts[pending]
		l.counts[pending] = 0
	}
}
