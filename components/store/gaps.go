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
	// mostTaps limits how many taps a store tracks, since any sender can set the header tap_id.
	mostTaps = 100
	// lossPace is how often lost copies are recorded. It keeps a tap that constantly loses copies from filling the
	// chain.
	lossPace = time.Minute
)

// A gapRecorder records in a store's chain when the store's taps were disabled, filtered or sampled by an operator, and
// when they lost copies. It tracks the taps that feed the store within this engine, and the taps named in the copies
// that the store receives.
type gapRecorder struct {
	scope   *route.Scope
	store   *archive.Store
	subject string

	tapsMu sync.Mutex
	taps   map[string]bool

	mu      sync.Mutex
	known   int              // the number of taps when the audit log was last read from its start
	after   int64            // the sequence number of the last audit entry read
	lost    map[string]int64 // the lost copies recorded so far, by tap
	counted time.Time
	failed  bool
}

// recordGaps returns the recorder that all steps which send to a store share.
func recordGaps(s *route.Scope, name string, store *archive.Store) *gapRecorder {
	if s.RouteID() == "" { // the store's name was computed from a message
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

// update records any new gaps. newCommands means that the audit log has grown, and last means that the engine is
// stopping.
func (r *gapRecorder) update(ctx context.Context, newCommands, last bool) {
	r.tapsMu.Lock()
	taps := maps.Clone(r.taps)
	r.tapsMu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(taps) > r.known {
		r.known, r.after, newCommands = len(taps), 0, true
	}
	var err error
	if len(taps) > 0 && (newCommands || r.failed) {
		err = r.noteCommands(ctx, taps)
	}
	if err == nil && (last || time.Since(r.counted) >= lossPace) {
		err = r.noteLosses(ctx, taps, last)
	}
	if r.failed = err != nil; r.failed {
		err = fmt.Errorf("the gaps cannot be recorded in the store yet: %w", err)
	}
	r.scope.Advise(r.subject, err)
}

func (r *gapRecorder) noteCommands(ctx context.Context, taps map[string]bool) error {
	var gaps []archive.Gap
	after := r.after
	for command, err := range r.scope.Engine().AuditLog(ctx, after) {
		if err != nil {
			return err
		} else if gap, ok := archive.GapOf(command); ok && taps[gap.Tap] {
			gaps = append(gaps, gap)
		}
		after = command.Seq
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
