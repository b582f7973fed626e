// Package audit keeps the log of what operators have done. The log is also where the settings of the control bus
// are kept: each instance carries out an entry as it reads it.
package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/status"
)

// Subject is that of the log's problems.
const Subject = "control settings"

// A storedEntry is an entry of the log, in JSON. The log only grows and an entry comes before its
// action, so the outcome of one that can fail is a value in the state layer, under the entry's ID.
type storedEntry struct {
	Version int    `json:"version"`
	ID      string `json:"id,omitempty"`
	status.AuditEntry
}

const (
	version = 1
	// recentEntries is how many stay in memory.
	recentEntries = 500

	outcomeDone, outcomeFailed, outcomeUnknown = "done", "failed", "unknown"
	// outcomeFormat is that of a stored outcome.
	outcomeFormat = "v1 %s"
)

var list = state.List{Kind: "control", Name: "audit"}

func outcomeKey(id string) state.Key { return state.Key{Space: "audit outcome", ID: id} }

// Log is an engine's audit log. Without a state layer it has only the recent entries.
type Log struct {
	// AfterOrders is called whenever new orders have been carried out, before their giver gets an answer.
	AfterOrders func(context.Context)

	side    *host.Side
	apply   func(status.Command) (isOrder bool)
	reading chan struct{} // held from a read until its entries have been carried out
	after   int64

	mu     sync.Mutex
	recent []storedEntry
}

// New returns a log that gives each entry's command to apply, in order.
func New(side *host.Side, apply func(status.Command) (isOrder bool)) *Log {
	return &Log{side: side, apply: apply, reading: make(chan struct{}, 1)}
}

// Entries yields those that follow a sequence number, oldest first, and ends at an error.
func (l *Log) Entries(ctx context.Context, after int64) iter.Seq2[status.AuditEntry, error] {
	return func(yield func(status.AuditEntry, error) bool) {
		if l.side.State == nil || !l.side.HasStarted() {
			recent, _ := l.Recent(ctx) // only a state layer can fail
			for _, entry := range recent {
				if !yield(entry, nil) {
					return
				}
			}
			return
		}
		for stored, err := range l.stored(ctx, after) {
			if err == nil {
				err = l.findOutcome(ctx, &stored)
			}
			if !yield(stored.AuditEntry, err) || err != nil {
				return
			}
		}
	}
}

// Recent returns the entries that are kept in memory, oldest first.
func (l *Log) Recent(ctx context.Context) ([]status.AuditEntry, error) {
	l.mu.Lock()
	recent := slices.Clone(l.recent)
	l.mu.Unlock()
	all := make([]status.AuditEntry, len(recent))
	for i, stored := range recent {
		if err := l.findOutcome(ctx, &stored); err != nil {
			return nil, err
		}
		all[i] = stored.AuditEntry
	}
	return all, nil
}

func (l *Log) stored(ctx context.Context, after int64) iter.Seq2[storedEntry, error] {
	return func(yield func(storedEntry, error) bool) {
		for each, err := range spool.Entries(ctx, l.side.State, list, after) {
			var stored storedEntry
			// To pass over it could leave a tap on that somebody has turned off.
			if err == nil && (json.Unmarshal(each.Data, &stored) != nil || stored.Version != version) {
				err = fmt.Errorf("entry %d of the audit log is damaged, or from a later Sakia", each.Seq)
			}
			if stored.Outcome == "" { // earlier versions kept none
				stored.Outcome = outcomeDone
				if slices.Contains([]status.Action{"retry", "skip", "resend"}, stored.Action) {
					stored.Outcome = outcomeUnknown
				}
			}
			if stored.Seq = each.Seq; !yield(stored, err) || err != nil {
				return
			}
		}
	}
}

func (l *Log) findOutcome(ctx context.Context, stored *storedEntry) error {
	if stored.Outcome != outcomeUnknown || stored.ID == "" || l.side.State == nil {
		return nil
	}
	data, err := l.side.State.Get(ctx, outcomeKey(stored.ID))
	if data == nil || err != nil {
		return err
	} else if _, err := fmt.Sscanf(string(data), outcomeFormat, &stored.Outcome); err != nil {
		return fmt.Errorf("the outcome of entry %d of the audit log is damaged, or from a later Sakia", stored.Seq)
	}
	l.settle(stored.ID, stored.Outcome)
	return nil
}

func (l *Log) remember(stored storedEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = append(l.recent[max(0, len(l.recent)+1-recentEntries):], stored)
}

func (l *Log) settle(id, outcome string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.recent, func(stored storedEntry) bool { return stored.ID == id }); i >= 0 {
		l.recent[i].Outcome = outcome
	}
}
