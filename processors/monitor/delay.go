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

// A delay is how far a monitor is behind its sources. It is measured in real time, so that a simulated
// clock makes none.
type delay struct {
	mu      sync.Mutex
	leading bool
	// At the time since, the engine's clock showed goal, and the monitor has not got that far.
	goal  int64
	since time.Time
	cause string // if it is not what the watch is waiting for
}

// patience is how long a monitor may be behind, or a lane of its backlog stand still, before that counts.
func (w *watcher) patience() time.Duration {
	return max(time.Duration(w.grace)*time.Millisecond, 5*time.Second)
}

// lead notes whether this instance does the monitor's work, or the error that keeps it from that.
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

// note takes the outcome of a round: the time that the monitor has reached, and whether the messages'
// own times have held that back.
func (d *delay) note(now, reached int64, heldBack bool, unread []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cause = strings.Join(unread, "; "); heldBack {
		d.cause = cmp.Or(d.cause, "most messages come long after their own times, so a backlog is draining further up or a sender's clock is slow")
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
		s.Cause = cmp.Or(d.cause, strings.Join(w.watch.Awaited(), "; "), "it is waiting for the state layer, or for its own steps to take what it has found")
	}
	return s
}

// reportDelays raises one alert for each time that the monitor falls behind, until ctx ends. It runs beside
// the rounds, which may be what is waiting.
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
		w.scope.Advise(subject, fmt.Errorf("it has been behind for %v, so what it finds may come late: %s", behind, s.Cause))
		if !alerted && w.kind != (Summary{}).Kind() { // whose observer expects nothing but figures
			found := &findings{monitor: w.name}
			found.alert("delay", w.name, w.scope.Now().Add(-behind).UnixMilli(), fmt.Sprint("to be less than ", w.patience(), " behind its sources"), s.Cause)
			sending.Go(func() { _ = w.emit(ctx, found.messages()) }) // its steps report their own failures
		}
		alerted = true
	}
}
