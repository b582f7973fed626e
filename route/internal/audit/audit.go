// Package audit implements the log of what operators have done. The log is also the only store of the control bus's
// settings: each instance applies an entry's command when it reads the entry.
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

// Subject is the subject under which the engine's health reports problems with the log.
const Subject = "control settings"

// A storedEntry is the JSON form of an entry of the log. The log is append-only, and an entry is written before its
// action runs. So the outcome of an action that can fail is stored separately, as a value in the state layer under the
// entry's ID.
type storedEntry struct {
	Version int    `json:"version"`
	ID      string `json:"id,omitempty"`
	status.AuditEntry
}

const (
	version = 1
	// recentEntries is how many entries are kept in memory.
	recentEntries = 500

	outcomeDone, outcomeFailed, outcomeUnknown = "done", "failed", "unknown"
	// outcomeFormat is the format of a stored outcome.
	outcomeFormat = "v1 %s"
)

var list = state.List{Kind: "control", Name: "audit"}

func outcomeKey(id string) state.Key { return state.Key{Space: "audit outcome", ID: id} }

// Log is an engine's audit log. Without a state layer it keeps only the recent entries, in memory.
type Log struct {
	// AfterCommands is called after new control commands have been applied, and before their sender gets a response.
	AfterCommands func(context.Context)

	side    *host.Side
	apply   func(status.Command) (isCommand bool)
	reading chan struct{} // a lock, held from a read until its entries have been applied
	after   int64

	mu     sync.Mutex
	recent []storedEntry
}

// New returns a log that passes each entry's command to apply, in order. apply reports whether the entry was a control
// command, as opposed to a mere record of an action.
func New(side *host.Side, apply func(status.Command) (isCommand bool)) *Log {
	return &Log{side: side, apply: apply, reading: make(chan struct{}, 1)}
}

// Entries yields the entries whose sequence number is greater than after, oldest first. It stops at the first error.
func (l *Log) Entries(ctx context.Context, after int64) iter.Seq2[status.AuditEntry, error] {
	return func(yield func(status.AuditEntry, error) bool) {
		if l.side.State == nil || !l.side.HasStarted() {
			recent, _ := l.Recent(ctx) // without a state layer this cannot fail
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
			// Skipping an unreadable entry could leave a tap enabled that an operator has disabled.
			if err == nil && (json.Unmarshal(each.Data, &stored) != nil || stored.Version != version) {
				err = fmt.Errorf("entry %d of the audit log is damaged, or from a later Sakia", each.Seq)
			}
			if stored.Outcome == "" { // entries from older releases have no outcome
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
