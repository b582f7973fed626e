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

// A gapKeeper enters in a store's chain when its taps were switched off or narrowed, and when they lost
// copies. Its taps are those that reach it within the engine, and those whose copies it has been given.
type gapKeeper struct {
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

// keepGaps returns the keeper that the sends to a store share.
func keepGaps(s *route.Scope, name string, store *archive.Store) *gapKeeper {
	if s.RouteID() == "" { // a message has given the name
		return nil
	}
	type key struct{ name string }
	first := false
	k := route.Shared(s.Engine().Scope(), key{name}, func() *gapKeeper {
		first = true
		return &gapKeeper{scope: s, store: store, subject: "store:" + name + ": gaps", taps: map[string]bool{}, lost: map[string]int64{}, counted: time.Now()}
	})
	found := sync.OnceFunc(func() {
		for _, id := range route.Internal(private.Key).TapsFeeding(s) {
			k.add(id)
		}
	})
	route.Internal(private.Key).AfterOrders(s, func(ctx context.Context) { found(); k.update(ctx, true, false) })
	s.Background(func(ctx context.Context) {
		if found(); first {
			k.run(ctx)
		}
	})
	return k
}

func (k *gapKeeper) add(tap string) {
	if k == nil || tap == "" {
		return
	}
	k.tapsMu.Lock()
	defer k.tapsMu.Unlock()
	if len(k.taps) < mostTaps {
		k.taps[tap] = true
	}
}

func (k *gapKeeper) run(ctx context.Context) {
	for backoff.Sleep(ctx, time.Second) == nil {
		k.update(ctx, false, false)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	k.update(last, false, true)
}

// update enters what is new. ordered says that the audit log has grown, and last that the engine is stopping.
func (k *gapKeeper) update(ctx context.Context, ordered, last bool) {
	k.tapsMu.Lock()
	taps := maps.Clone(k.taps)
	k.tapsMu.Unlock()
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(taps) > k.known {
		k.known, k.after, ordered = len(taps), 0, true
	}
	var err error
	if len(taps) > 0 && (ordered || k.failed) {
		err = k.noteOrders(ctx, taps)
	}
	if err == nil && (last || time.Since(k.counted) >= lossPace) {
		err = k.noteLosses(ctx, taps, last)
	}
	if k.failed = err != nil; k.failed {
		err = fmt.Errorf("they cannot be entered in the chain yet: %w", err)
	}
	k.scope.Advise(k.subject, err)
}

func (k *gapKeeper) noteOrders(ctx context.Context, taps map[string]bool) error {
	var gaps []archive.Gap
	after := k.after
	for order, err := range k.scope.Engine().AuditLog(ctx, after) {
		if err != nil {
			return err
		} else if gap, ok := archive.GapOf(order); ok && taps[gap.Tap] {
			gaps = append(gaps, gap)
		}
		after = order.Seq
	}
	if gaps != nil {
		if err := k.store.NoteGaps(ctx, k.scope.Now(), gaps...); err != nil {
			return err
		}
	}
	k.after = after
	return nil
}

func (k *gapKeeper) noteLosses(ctx context.Context, taps map[string]bool, last bool) error {
	now := time.Now()
	for _, t := range k.scope.Engine().Taps() {
		lost := t.Dropped + t.Failed
		if last && t.Spool.Name == "" {
			lost += t.Pending
		}
		if taps[t.ID] && lost > k.lost[t.ID] {
			gap := archive.Gap{Tap: t.ID, Cause: "lost", Copies: lost - k.lost[t.ID], From: k.counted.UTC(), Until: now.UTC()}
			if err := k.store.NoteGaps(ctx, k.scope.Now(), gap); err != nil {
				return err
			}
			k.lost[t.ID] = lost
		}
	}
	k.counted = now
	return nil
}
