package route

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

// AuditEntry is something that an operator has done. Besides those of [Engine.Control], the actions
// are peek, retry, skip, attach, resend and search, and those of commands that work on the state layer.
type AuditEntry struct {
	Time time.Time `json:"time"`
	Who  string    `json:"who"`
	Command
	// Outcome is done or failed. It is unknown while the action lasts, or if its process ended meanwhile.
	Outcome string `json:"outcome,omitempty"`
	// Seq is its place in the state layer.
	Seq int64 `json:"-"`
}

// A storedEntry is an entry of auditList, in JSON. The log only grows and an entry comes before its
// action, so the outcome of one that can fail is a value in the state layer, under the entry's ID.
type storedEntry struct {
	Version int    `json:"version"`
	ID      string `json:"id,omitempty"`
	AuditEntry
}

const (
	auditVersion = 1
	// recentEntries is how many stay in memory.
	recentEntries = 500

	outcomeDone, outcomeFailed, outcomeUnknown = "done", "failed", "unknown"
	// outcomeFormat is that of a stored outcome.
	outcomeFormat = "v1 %s"
)

// The log is also where the settings are kept: an instance carries out each entry as it reads it.
var auditList = state.List{Kind: "control", Name: "audit"}

func outcomeKey(id string) state.Key { return state.Key{Space: "audit outcome", ID: id} }

type auditLog struct {
	reading   chan struct{} // held from a read until its entries have been carried out
	after     int64
	followers []func(context.Context)

	mu     sync.Mutex
	recent []storedEntry
}

// Audit returns the audit log, oldest entry first. If the state layer fails, it has only the entries up
// to there, and [Engine.Health] says so; [Engine.AuditLog] returns that error.
func (e *Engine) Audit() []AuditEntry {
	all := []AuditEntry{}
	for entry, err := range e.AuditLog(context.Background(), 0) {
		if err != nil {
			e.Scope().Advise(auditSubject, err)
			break
		}
		all = append(all, entry)
	}
	return all
}

// AuditLog yields the entries that follow a [AuditEntry.Seq], oldest first, and ends at an error. An engine
// with no state layer has only the last 500.
func (e *Engine) AuditLog(ctx context.Context, after int64) iter.Seq2[AuditEntry, error] {
	return func(yield func(AuditEntry, error) bool) {
		if e.State() == nil {
			recent, _ := e.RecentAudit(ctx) // only a state layer can fail
			for _, entry := range recent {
				if !yield(entry, nil) {
					return
				}
			}
			return
		}
		for stored, err := range e.storedEntries(ctx, after) {
			if err == nil {
				err = e.findOutcome(ctx, &stored)
			}
			if !yield(stored.AuditEntry, err) || err != nil {
				return
			}
		}
	}
}

// RecentAudit returns the last 500 entries of the audit log, oldest first.
func (e *Engine) RecentAudit(ctx context.Context) ([]AuditEntry, error) {
	e.audit.mu.Lock()
	recent := slices.Clone(e.audit.recent)
	e.audit.mu.Unlock()
	all := make([]AuditEntry, len(recent))
	for i, stored := range recent {
		if err := e.findOutcome(ctx, &stored); err != nil {
			return nil, err
		}
		all[i] = stored.AuditEntry
	}
	return all, nil
}

func (e *Engine) storedEntries(ctx context.Context, after int64) iter.Seq2[storedEntry, error] {
	return func(yield func(storedEntry, error) bool) {
		for {
			entries, err := e.state.Read(ctx, auditList, after, spool.ReadBytes)
			if err != nil {
				yield(storedEntry{}, err)
			}
			if err != nil || len(entries) == 0 {
				return
			}
			for _, each := range entries {
				var stored storedEntry
				// To pass over it could leave a tap on that somebody has turned off.
				if json.Unmarshal(each.Data, &stored) != nil || stored.Version != auditVersion {
					yield(storedEntry{}, fmt.Errorf("entry %d of the audit log is damaged, or from a later Sakia", each.Seq))
					return
				}
				if stored.Outcome == "" { // earlier versions kept none
					stored.Outcome = outcomeDone
					if slices.Contains([]Action{"retry", "skip", "resend"}, stored.Action) {
						stored.Outcome = outcomeUnknown
					}
				}
				if stored.Seq, after = each.Seq, each.Seq; !yield(stored, nil) {
					return
				}
			}
		}
	}
}

func (e *Engine) findOutcome(ctx context.Context, stored *storedEntry) error {
	if stored.Outcome != outcomeUnknown || stored.ID == "" || e.state == nil {
		return nil
	}
	data, err := e.state.Get(ctx, outcomeKey(stored.ID))
	if data == nil || err != nil {
		return err
	} else if _, err := fmt.Sscanf(string(data), outcomeFormat, &stored.Outcome); err != nil {
		return fmt.Errorf("the outcome of entry %d of the audit log is damaged, or from a later Sakia", stored.Seq)
	}
	e.audit.settle(stored.ID, stored.Outcome)
	return nil
}

func (a *auditLog) remember(stored storedEntry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent = append(a.recent[max(0, len(a.recent)+1-recentEntries):], stored)
}

func (a *auditLog) settle(id, outcome string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.recent, func(stored storedEntry) bool { return stored.ID == id }); i >= 0 {
		a.recent[i].Outcome = outcome
	}
}

// Record enters something that an operator has done in the audit log, and is no order.
func (e *Engine) Record(ctx context.Context, who, action, target, detail string) error {
	c := Command{Action(action), target, detail}
	if _, err := e.prepare(c); err == nil {
		return errIsOrder
	}
	return e.record(ctx, newEntry(who, c))
}

var errIsOrder = invalid(errors.New("that is an order; use Control"))

// Audited runs do between its entry in the audit log of a state layer and its outcome. It is for a tool that
// works on the state with no engine. If the entry cannot be written, do is not run.
func Audited(ctx context.Context, store state.Store, who string, c Command, do func() error) error {
	if c.Action.isOrder() {
		return errIsOrder
	}
	entry := newAttempt(who, c)
	if err := writeEntries(ctx, store, entry); err != nil {
		return err
	}
	err := do()
	return errors.Join(err, writeOutcome(ctx, store, entry.ID, err))
}

// attempt is [Audited] within an engine.
func (e *Engine) attempt(ctx context.Context, who string, c Command, do func() error) error {
	entry := newAttempt(who, c)
	if err := e.record(ctx, entry); err != nil {
		return err
	}
	err := do()
	if e.audit.settle(entry.ID, outcomeOf(err)); e.state != nil {
		if err := writeOutcome(ctx, e.state, entry.ID, err); err != nil { // the action stands all the same
			e.logger.Error("control", "action", c.Action, "target", c.Target, "who", who, "error", err)
		}
	}
	return err
}

func newEntry(who string, c Command) storedEntry {
	return storedEntry{Version: auditVersion, AuditEntry: AuditEntry{Time: time.Now().UTC(), Who: who, Command: c, Outcome: outcomeDone}}
}

func newAttempt(who string, c Command) storedEntry {
	entry := newEntry(who, c)
	entry.ID, entry.Outcome = rand.Text(), outcomeUnknown
	return entry
}

// outcomeOf leaves out the error's text, which may quote a message.
func outcomeOf(err error) string {
	if err != nil {
		return outcomeFailed
	}
	return outcomeDone
}

func writeEntries(ctx context.Context, store state.Store, entries ...storedEntry) error {
	addition := state.Addition{List: auditList}
	for _, entry := range entries {
		data, _ := json.Marshal(entry) // it has only text and a time
		addition.Entries = append(addition.Entries, state.Entry{Count: 1, Data: data})
	}
	if err := store.Write(ctx, state.Batch{Append: []state.Addition{addition}}); err != nil {
		return fmt.Errorf("nothing is done that cannot be entered in the audit log: %w", err)
	}
	return nil
}

// writeOutcome outlasts ctx, since an action that was interrupted has an outcome too.
func writeOutcome(ctx context.Context, store state.Store, id string, result error) error {
	value := state.Value{Key: outcomeKey(id), Data: fmt.Appendf(nil, outcomeFormat, outcomeOf(result))}
	if err := store.Write(context.WithoutCancel(ctx), state.Batch{Put: []state.Value{value}}); err != nil {
		return fmt.Errorf("the outcome could not be entered in the audit log: %w", err)
	}
	return nil
}
