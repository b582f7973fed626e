// Package host is the part of an engine that is independent of routes: starting and stopping, the count of unfinished
// work, health, the state layer and connections. Spools and similar parts depend on this package instead of the whole
// engine.
package host

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/status"
)

// LastCall is how long the engine waits after the shutdown's deadline for cancelled work to return.
const LastCall = 500 * time.Millisecond

// Host is the state that all parts of one engine share. Its settings must not change once it has started.
type Host struct {
	Logger *slog.Logger
	// State is nil if there is no state layer. It may not be open until Started is closed.
	State                    state.Store
	ShutdownTimeout, MaxIdle time.Duration
	MaxMessages              int64

	// Started is closed when the engine starts, and Ready once each source has connected.
	Started, Ready chan struct{}
	// Intake is cancelled when the shutdown begins, and Work at the shutdown's deadline.
	Intake, Work         context.Context
	StopIntake, StopWork context.CancelFunc

	// Activity counts the work that a shutdown waits for: sources' messages, queued jobs and sends.
	Activity flow.Tally
	// Stuck counts the messages that are being retried, and Abandoned those that the shutdown has left unfinished.
	Stuck, Abandoned atomic.Int64
	// Produced counts the messages that originate in spools and steps. Lanes counts the lanes that sources have opened.
	Produced, Lanes    atomic.Int64
	accepted, finished atomic.Int64
	instance           string   // distinguishes this engine from others on the same state layer
	leading            sync.Map // the set of leases that this engine holds or is requesting

	healthMu sync.Mutex
	problems map[string]problem
	counters map[status.Counter]int64
}

// New returns a host that has not started.
func New() *Host {
	h := &Host{
		Logger: slog.Default(), Started: make(chan struct{}), Ready: make(chan struct{}), instance: rand.Text(),
		problems: map[string]problem{}, counters: map[status.Counter]int64{},
	}
	h.Work, h.StopWork = context.WithCancel(context.Background())
	h.Intake, h.StopIntake = context.WithCancel(h.Work)
	return h
}

// HasStarted reports whether Started is closed.
func (h *Host) HasStarted() bool {
	select {
	case <-h.Started:
		return true
	default:
		return false
	}
}

// Accept counts a source's message as in flight. It returns false if the engine has already accepted MaxMessages.
func (h *Host) Accept() bool {
	n := h.accepted.Add(1)
	if h.MaxMessages > 0 && n >= h.MaxMessages {
		h.StopIntake()
		if n > h.MaxMessages {
			return false
		}
	}
	h.Activity.Begin()
	return true
}

// Finish records that count messages from a source are no longer in flight.
func (h *Host) Finish(count int, acknowledged bool) {
	if !acknowledged && h.Intake.Err() != nil {
		h.Abandoned.Add(int64(count))
	}
	h.finished.Add(int64(count))
	h.Activity.Add(-count)
}

// Bound returns a context derived from ctx that is also cancelled when the engine abandons its work.
func (h *Host) Bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(h.Work, cancel)
	return ctx, func() { forget(); cancel() }
}

// AwaitIdle returns once the sources are connected and no message has moved for MaxIdle, or when the shutdown begins.
// It waits for up to ShutdownTimeout longer while unprocessed reports that a step has not yet processed the messages
// that arrived by the given time.
func (h *Host) AwaitIdle(unprocessed func(since time.Time) bool) {
	select {
	case <-h.Ready:
	case <-h.Intake.Done():
	}
	const looks = 10
	before, moved := int64(0), time.Now()
	delayed := func() bool {
		return h.Stuck.Load() == 0 && time.Since(moved) < h.MaxIdle+h.ShutdownTimeout && unprocessed(moved)
	}
	for quiet := 0; (quiet < looks || delayed()) && backoff.Sleep(h.Intake, h.MaxIdle/looks) == nil; quiet++ {
		accepted, finished := h.accepted.Load(), h.finished.Load()
		if moves := accepted + finished + h.Produced.Load(); moves != before || accepted > finished && h.Stuck.Load() == 0 {
			before, moved, quiet = moves, time.Now(), -1
		}
	}
}

const (
	// leaseTerm is how long a lease lasts without renewal, and so how long other instances wait for one that has died.
	leaseTerm = 10 * time.Second
	// leaseRenewal is how often a lease is renewed. A holder that cannot renew stops this long before the lease
	// expires.
	leaseRenewal = 2 * time.Second
)

// Lead acquires the named lease and runs work while renewing it. It returns false without running work if the lease is
// already held. The context of work is cancelled if the lease is lost.
func (h *Host) Lead(ctx context.Context, name string, work func(context.Context)) (led bool, err error) {
	// Two versions of a route may both ask for the lease, and the state layer would treat them as the same holder.
	if _, held := h.leading.LoadOrStore(name, nil); held {
		return false, nil
	}
	defer h.leading.Delete(name)
	asked := time.Now()
	if led, err = h.State.Lease(ctx, name, h.instance, leaseTerm); !led {
		return false, err
	}
	ctx, lose := context.WithCancel(ctx)
	defer lose()
	lapse := time.AfterFunc(leaseTerm-leaseRenewal-time.Since(asked), lose)
	defer lapse.Stop()

	// Work that is shutting down still needs the lease, so the renewals continue after ctx is done.
	working, done := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for backoff.Sleep(working, leaseRenewal) == nil {
			asked := time.Now()
			if held, err := h.State.Lease(working, name, h.instance, leaseTerm); held {
				lapse.Reset(leaseTerm - leaseRenewal - time.Since(asked))
			} else if err == nil {
				lose()
			}
		}
	})
	work(ctx)
	done()
	renewing.Wait()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), LastCall)
	defer cancel()
	_, _ = h.State.Lease(last, name, h.instance, 0) // release the lease; if this fails, it expires
	return true, nil
}
