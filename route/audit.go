package route

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

// AuditEntry is something that an operator has done. Besides those of [Engine.Control], the actions
// are peek, retry, skip, attach, resend and search.
type AuditEntry struct {
	Time time.Time `json:"time"`
	Who  string    `json:"who"`
	Command
}

// A storedEntry is an entry of auditList, in JSON.
type storedEntry struct {
	Version int `json:"version"`
	AuditEntry
}

const auditVersion = 1

// The log is also where the settings are kept: an instance carries out each entry as it reads it.
var auditList = state.List{Kind: "control", Name: "audit"}

type auditLog struct {
	reading chan struct{} // held from a read until its entries have been carried out
	after   int64

	mu      sync.Mutex
	entries []AuditEntry
}

// Audit returns the audit log, oldest entry first.
func (e *Engine) Audit() []AuditEntry {
	e.audit.mu.Lock()
	defer e.audit.mu.Unlock()
	return append([]AuditEntry{}, e.audit.entries...)
}

// Record enters something that an operator has done in the audit log, and is no order.
func (e *Engine) Record(ctx context.Context, who, action, target, detail string) error {
	c := Command{Action(action), target, detail}
	if _, err := e.prepare(c); err == nil {
		return invalid(errors.New("that is an order; use Control"))
	}
	return e.record(ctx, who, c)
}

// record enters c in the log, and carries it out if it is a setting.
func (e *Engine) record(ctx context.Context, who string, c Command) error {
	entry := AuditEntry{time.Now().UTC(), who, c}
	e.mu.Lock()
	started := e.started
	e.mu.Unlock()
	if !started { // its state layer may not be open yet
		return errors.New("the engine has not started")
	}
	if e.state != nil {
		data, _ := json.Marshal(storedEntry{auditVersion, entry}) // it has only text and a time
		if err := e.state.Write(ctx, state.Batch{Append: []state.Addition{{List: auditList, Entries: []state.Entry{{Count: 1, Data: data}}}}}); err != nil {
			return fmt.Errorf("nothing is done that cannot be entered in the audit log: %w", err)
		}
	}
	// The value stays out of this log, since a filter may name a person.
	e.logger.Info("control", "action", c.Action, "target", c.Target, "who", who)
	if e.state != nil {
		return e.catchUp(ctx)
	}
	e.audit.reading <- struct{}{}
	defer func() { <-e.audit.reading }()
	e.carryOut(entry)
	return nil
}

func (e *Engine) carryOut(entry AuditEntry) {
	// An error means that it is no setting, or one for routes that this instance does not have.
	if apply, err := e.prepare(entry.Command); err == nil {
		apply()
	}
	e.audit.mu.Lock()
	defer e.audit.mu.Unlock()
	e.audit.entries = append(e.audit.entries, entry)
}

func (e *Engine) catchUp(ctx context.Context) error {
	select {
	case e.audit.reading <- struct{}{}:
		defer func() { <-e.audit.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		entries, err := e.state.Read(ctx, auditList, e.audit.after, spool.ReadBytes)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, each := range entries {
			var stored storedEntry
			// To pass over it could leave a tap on that somebody has turned off.
			if json.Unmarshal(each.Data, &stored) != nil || stored.Version != auditVersion {
				return fmt.Errorf("entry %d of the audit log is damaged, or from a later Sakia", each.Seq)
			}
			e.audit.after = each.Seq
			e.carryOut(stored.AuditEntry)
		}
	}
}

const auditSubject = "control settings"

// loadSettings returns once what has been ordered is in force, or the engine is stopping.
func (e *Engine) loadSettings() {
	var delay backoff.Delay
	for err := e.catchUp(e.intake); err != nil && delay.Wait(e.intake) == nil; err = e.catchUp(e.intake) {
		e.Scope().Report(auditSubject, err)
	}
	e.Scope().clear(auditSubject, true)
	for _, t := range e.Taps() {
		if t.Changed {
			e.logger.Warn("tap "+t.ID+" is not as its route has it; see the audit log", "enabled", t.Enabled)
		}
	}
}

// followSettings carries out what is ordered at other instances, until the engine stops.
func (e *Engine) followSettings() {
	for backoff.Sleep(e.intake, time.Second) == nil {
		if err := e.catchUp(e.intake); e.intake.Err() == nil {
			e.Scope().Advise(auditSubject, err)
		}
	}
}
