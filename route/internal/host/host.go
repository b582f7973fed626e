// Package host is the part of an engine that has nothing to do with routes: its start and stop, the count of
// unfinished work, its health, its state layer and its connections. Spools and the like need no more than this.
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

// LastCall is how long the engine waits, past the shutdown's deadline, for work to notice it.
const LastCall = 500 * time.Millisecond

// Host is what the parts of one engine share. Its settings are fixed before it starts.
type Host struct {
	Logger *slog.Logger
	// State is nil if there is no state layer. It may not be open until Started is closed.
	State                    state.Store
	ShutdownTimeout, MaxIdle time.Duration
	MaxMessages              int64

	// Started is closed when the engine starts, and Ready once each source has connected.
	Started, Ready chan struct{}
	// Intake ends when the shutdown begins, and Work at its deadline.
	Intake, Work         context.Context
	StopIntake, StopWork context.CancelFunc

	// Activity is what a shutdown waits for: sources' messages, queued jobs and sends.
	Activity flow.Tally
	// Stuck counts the messages that are being retried, and Abandoned those that the shutdown has left unfinished.
	Stuck, Abandoned atomic.Int64
	// Produced counts the messages that come from spools and steps, and Lanes the lanes that sources have opened.
	Produced, Lanes    atomic.Int64
	accepted, finished atomic.Int64
	instance           string   // tells this engine from the others on the same state
	leading            sync.Map // the leases that are held or asked for here, as keys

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

// Accept counts a source's message in, unless the engine has had as many as it may.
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

// Finish counts messages of a source out.
func (h *Host) Finish(count int, acknowledged bool) {
	if !acknowledged && h.Intake.Err() != nil {
		h.Abandoned.Add(int64(count))
	}
	h.finished.Add(int64(count))
	h.Activity.Add(-count)
}

// Bound returns a caller's context such that it also ends when the engine gives its work up.
func (h *Host) Bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(h.Work, cancel)
	return ctx, func() { forget(); cancel() }
}

// AwaitIdle returns once the sources are connected and nothing has moved for MaxIdle, or the shutdown begins.
// unprocessed reports whether a step has yet to look at what had come by a time, which delays that.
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
	// leaseTerm is how long the others wait for an instance that has died.
	leaseTerm = 10 * time.Second
	// leaseRenewal is how often a lease is renewed. Its holder also stops this long before it ends.
	leaseRenewal = 2 * time.Second
)

// Lead runs work under the lease of that name, unless another has it, and reports whether it did.
func (h *Host) Lead(ctx context.Context, name string, work func(context.Context)) (led bool, err error) {
	// Two versions of a route may both ask, and the state layer takes them for one holder.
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

	// Work that is winding down still has the job, so the renewals outlast ctx.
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
	_, _ = h.State.Lease(last, name, h.instance, 0) // if this fails, the lease runs out
	return true, nil
}
