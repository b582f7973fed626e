package store

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

const (
	// mostTaps bounds what senders can make a store remember, with the header tap_id.
	mostTaps = 100
	// lossPace keeps a tap that loses copies all the time from filling the chain.
	lossPace = time.Minute
)

// A gapRecorder enters in a store's chain when its taps were switched off or narrowed, and when they lost
// copies. Its taps are those that reach it within the engine, and those whose copies it has been given.
type gapRecorder struct {
	scope   *route.Scope
	store   *archive.Store
	subject string

	tapsMu sync.Mutex
	taps   map[string]bool

	mu      sync.Mutex
	known   int              // how many taps the audit log has been read for
	after   int64            // in the audit log
	lost    map[string]int64 // by tap, as far as it has been entered
	counted time.Time
	failed  bool
}

// recordGaps returns the recorder that the sends to a store share.
func recordGaps(s *route.Scope, name string, store *archive.Store) *gapRecorder {
	if s.RouteID() == "" { // a message has given the name
		return nil
	}
	type key struct{ name string }
	r := route.Shared(s.Engine().Scope(), key{name}, func() *gapRecorder {
		return &gapRecorder{scope: s, store: store, subject: "store:" + name + ": gaps", taps: map[string]bool{}, lost: map[string]int64{}, counted: time.Now()}
	})
	found := sync.OnceFunc(func() {
		for _, id := range route.Internal(private.Key).TapsFeeding(s) {
			r.add(id)
		}
	})
	route.Internal(private.Key).AfterOrders(s, func(ctx context.Context) { found(); r.update(ctx, true, false) })
	s.Background(func(context.Context) { found() })
	route.Internal(private.Key).Lasting(s, r.subject, func(ctx context.Context) { found(); r.run(ctx) })
	return r
}

func (r *gapRecorder) add(tap string) {
	if r == nil || tap == "" {
		return
	}
	r.tapsMu.Lock()
	defer r.tapsMu.Unlock()
	if len(r.taps) < mostTaps {
		r.taps[tap] = true
	}
}

func (r *gapRecorder) run(ctx context.Context) {
	for backoff.Sleep(ctx, time.Second) == nil {
		r.update(ctx, false, false)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	r.update(last, false, true)
}

// update enters what is new. ordered says that the audit log has grown, and last that the engine is stopping.
func (r *gapRecorder) update(ctx context.Context, ordered, last bool) {
	r.tapsMu.Lock()
	taps := maps.Clone(r.taps)
	r.tapsMu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(taps) > r.known {
		r.known, r.after, ordered = len(taps), 0, true
	}
	var err error
	if len(taps) > 0 && (ordered || r.failed) {
		err = r.noteOrders(ctx, taps)
	}
	if err == nil && (last || time.Since(r.counted) >= lossPace) {
		err = r.noteLosses(ctx, taps, last)
	}
	if r.failed = err != nil; r.failed {
		err = fmt.Errorf("they cannot be entered in the chain yet: %w", err)
	}
	r.scope.Advise(r.subject, err)
}

func (r *gapRecorder) noteOrders(ctx context.Context, taps map[string]bool) error {
	var gaps []archive.Gap
	after := r.after
	for order, err := range r.scope.Engine().AuditLog(ctx, after) {
		if err != nil {
			return err
		} else if gap, ok := archive.GapOf(order); ok && taps[gap.Tap] {
			gaps = append(gaps, gap)
		}
		after = order.Seq
	}
	if gaps != nil {
		if err := r.store.NoteGaps(ctx, r.scope.Now(), gaps...); err != nil {
			return err
		}
	}
	r.after = after
	return nil
}

func (r *gapRecorder) noteLosses(ctx context.Context, taps map[string]bool, last bool) error {
	now := time.Now()
	for _, t := range r.scope.Engine().Taps() {
		lost := t.Dropped + t.Failed
		if last && t.Spool.Name == "" {
			lost += t.Pending
		}
		if taps[t.ID] && lost > r.lost[t.ID] {
			gap := archive.Gap{Tap: t.ID, Cause: "lost", Copies: lost - r.lost[t.ID], From: r.counted.UTC(), Until: now.UTC()}
			if err := r.store.NoteGaps(ctx, r.scope.Now(), gap); err != nil {
				return err
			}
			r.lost[t.ID] = lost
		}
	}
	r.counted = now
	return nil
}
