package audit

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/status"
)

// Record writes the commands to the log atomically, and applies those that change a setting.
func (l *Log) Record(ctx context.Context, who string, commands ...status.Command) error {
	entries := make([]storedEntry, len(commands))
	for i, c := range commands {
		entries[i] = newEntry(who, c)
	}
	return l.record(ctx, entries...)
}

func (l *Log) record(ctx context.Context, entries ...storedEntry) error {
	if !l.side.HasStarted() { // the state layer may not be open yet
		return errors.New("the engine has not started")
	}
	if l.side.State != nil {
		if err := writeEntries(ctx, l.side.State, entries...); err != nil {
			return err
		}
	}
	for _, entry := range entries { // the value is not logged, since a filter may name a person
		l.side.Logger.Info("control", "action", entry.Action, "target", entry.Target, "who", entry.Who)
	}
	if l.side.State != nil {
		if err := l.catchUp(ctx); err != nil {
			return fmt.Errorf("the command is recorded in the audit log, but takes effect only once the log can be read again: %w", err)
		}
		return nil
	}
	l.reading <- struct{}{}
	defer func() { <-l.reading }()
	for _, entry := range entries {
		l.apply(entry.Command)
		l.remember(entry)
	}
	return nil
}

func (l *Log) catchUp(ctx context.Context) error {
	select {
	case l.reading <- struct{}{}:
		defer func() { <-l.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	applied := false
	for stored, err := range l.stored(ctx, l.after) {
		if err != nil {
			return err
		}
		l.after, applied = stored.Seq, l.apply(stored.Command) || applied
		l.remember(stored)
	}
	if applied {
		l.AfterCommands(ctx)
	}
	return nil
}

// Load applies the commands that are already in the log. It retries until it succeeds or the engine is stopping.
func (l *Log) Load() {
	var delay backoff.Delay
	for err := l.catchUp(l.side.Intake); err != nil && delay.Wait(l.side.Intake) == nil; err = l.catchUp(l.side.Intake) {
		l.side.Report(Subject, err)
	}
	l.side.Clear(Subject, true)
}

// Follow polls the log once a second and applies the commands given to other instances, until the engine stops.
func (l *Log) Follow() {
	for backoff.Sleep(l.side.Intake, time.Second) == nil {
		if err := l.catchUp(l.side.Intake); l.side.Intake.Err() == nil {
			l.side.Advise(Subject, err)
		}
	}
}

// Attempt writes an entry for c, runs do, and then stores the outcome. It is for a tool that has no engine. If the
// entry cannot be written, do is not run.
func Attempt(ctx context.Context, store state.Store, who string, c status.Command, do func() error) error {
	entry := newAttempt(who, c)
	if err := writeEntries(ctx, store, entry); err != nil {
		return err
	}
	err := do()
	return errors.Join(err, writeOutcome(ctx, store, entry.ID, err))
}

// Attempt is like the function [Attempt], but uses the engine's log.
func (l *Log) Attempt(ctx context.Context, who string, c status.Command, do func() error) error {
	entry := newAttempt(who, c)
	if err := l.record(ctx, entry); err != nil {
		return err
	}
	err := do()
	if l.settle(entry.ID, outcomeOf(err)); l.side.State != nil {
		if err := writeOutcome(ctx, l.side.State, entry.ID, err); err != nil { // the action's own result is still returned
			l.side.Logger.Error("control", "action", c.Action, "target", c.Target, "who", who, "error", err)
		}
	}
	return err
}

func newEntry(who string, c status.Command) storedEntry {
	return storedEntry{Version: version, AuditEntry: status.AuditEntry{Time: time.Now().UTC(), Who: who, Command: c, Outcome: outcomeDone}}
}

func newAttempt(who string, c status.Command) storedEntry {
	entry := newEntry(who, c)
	entry.ID, entry.Outcome = rand.Text(), outcomeUnknown
	return entry
}

// outcomeOf returns the outcome to store. It omits the error's text, which may quote a message.
func outcomeOf(err error) string {
	if err != nil {
		return outcomeFailed
	}
	return outcomeDone
}

func writeEntries(ctx context.Context, store state.Store, entries ...storedEntry) error {
	addition := state.Addition{List: list}
	for _, entry := range entries {
		data, _ := json.Marshal(entry) // cannot fail: an entry contains only text and a time
		addition.Entries = append(addition.Entries, state.Entry{Count: 1, Data: data})
	}
	if err := store.Write(ctx, state.Batch{Append: []state.Addition{addition}}); err != nil {
		return fmt.Errorf("nothing was done, because the action could not be recorded in the audit log: %w", err)
	}
	return nil
}

// writeOutcome stores the outcome even if ctx is cancelled, since an interrupted action has an outcome too.
func writeOutcome(ctx context.Context, store state.Store, id string, result error) error {
	value := state.Value{Key: outcomeKey(id), Data: fmt.Appendf(nil, outcomeFormat, outcomeOf(result))}
	if err := store.Write(context.WithoutCancel(ctx), state.Batch{Put: []state.Value{value}}); err != nil {
		return fmt.Errorf("the outcome could not be entered in the audit log: %w", err)
	}
	return nil
}
