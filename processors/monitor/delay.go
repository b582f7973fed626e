package monitor

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

// A delay tracks how far a monitor is behind its sources. It is measured in real time, so that a simulated clock cannot
// cause a delay.
type delay struct {
	mu      sync.Mutex
	leading bool
	// goal is the time that the engine's clock showed at the real time since. The monitor has yet to reach goal.
	goal  int64
	since time.Time
	cause string // why the monitor is behind; empty if watch.Awaited gives the reason
}

// patience returns how long the monitor may be behind before it reports a delay. It is also how long the monitor waits
// for a stalled lane while it is reading a backlog.
func (w *watcher) patience() time.Duration {
	return max(time.Duration(w.grace)*time.Millisecond, 5*time.Second)
}

// lead records whether this instance runs the monitor. err is the state layer error, if any, that prevents it.
func (d *delay) lead(leading bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.leading {
		d.goal, d.since = 0, time.Now()
	}
	if d.leading, d.cause = leading || err != nil, ""; err != nil {
		d.cause = "it cannot use the state layer"
	}
}

// note records the outcome of a round. reached is the time up to which the monitor has processed messages, and heldBack
// is set if old message timestamps kept that time from advancing.
func (d *delay) note(now, reached int64, heldBack bool, unread []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cause = strings.Join(unread, "; "); heldBack {
		d.cause = cmp.Or(d.cause, "most messages arrive long after their timestamps, so an upstream backlog is draining or a sender's clock is slow")
	}
	if reached != 0 && reached >= d.goal && len(unread) == 0 {
		d.goal, d.since = now, time.Now()
	}
}

func (w *watcher) status() route.MonitorStatus {
	d := &w.delay
	d.mu.Lock()
	defer d.mu.Unlock()
	s := route.MonitorStatus{ID: w.name, Kind: w.kind, Route: w.scope.RouteID(), Leading: d.leading}
	if behind := time.Since(d.since); d.leading && behind > w.patience() {
		s.DelaySeconds = behind.Round(time.Second).Seconds()
		s.Cause = cmp.Or(d.cause, strings.Join(w.watch.Awaited(), "; "), "it is waiting for the state layer, or for its own steps to process its alerts or summaries")
	}
	return s
}

// reportDelays raises one alert each time the monitor falls behind, until ctx ends. It runs in its own goroutine,
// because a blocked round may be the cause of the delay.
func (w *watcher) reportDelays(ctx context.Context) {
	subject := w.subject() + ": delay"
	var sending sync.WaitGroup
	defer sending.Wait()
	defer w.scope.Advise(subject, nil)
	for alerted := false; backoff.Sleep(ctx, pace) == nil; {
		s := w.status()
		if s.Cause == "" {
			alerted = false
			w.scope.Advise(subject, nil)
			continue
		}
		behind := time.Duration(s.DelaySeconds) * time.Second
		w.scope.Advise(subject, fmt.Errorf("it has been behind for %v, so its alerts or summaries may be late: %s", behind, s.Cause))
		if !alerted && w.kind != (Summary{}).Kind() { // a summary's observer expects only summaries
			found := &findings{monitor: w.name}
			found.alert("delay", w.name, w.scope.Now().Add(-behind).UnixMilli(), fmt.Sprint("to be less than ", w.patience(), " behind its sources"), s.Cause)
			sending.Go(func() { _ = w.emit(ctx, found.messages()) }) // the steps report their own failures
		}
		alerted = true
	}
}
