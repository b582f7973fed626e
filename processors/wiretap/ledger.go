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

// recoveryPeriod is how long a tap must run without losing a copy before its warning is cleared.
const recoveryPeriod = 5 * time.Second

// A ledger counts a tap's messages by outcome. Each message starts as pending and moves to exactly one other outcome.
// One lock guards all counts, so they add up whenever they are read.
type ledger struct {
	tap atomic.Pointer[tap] // the newest version of the tap; the ledger survives a change of route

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

// settle moves one copy from pending to result. If cause is not nil, settle reports it as a warning.
func (l *ledger) settle(result outcome, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return // Close has already counted this copy, whose observer hung past the shutdown, as dropped
	}
	l.counts[pending]--
	l.counts[result]++
	switch {
	case cause != nil && time.Since(l.lastLoss) > time.Second:
		l.lastLoss = time.Now()
		l.tap.Load().scope.Advise("copies", fmt.Errorf("%d failed and %d dropped so far: %w", l.counts[failed], l.counts[dropped], route.Confidential(cause)))
	case result == delivered && !l.lastLoss.IsZero() && time.Since(l.lastLoss) > recoveryPeriod:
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
		return t.redactors[0].Unknown() // only the first redactor sees the unmodified message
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
