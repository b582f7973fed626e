package route

import (
	"context"
	"errors"
	"iter"

	"github.com/sakia-go/sakia/route/internal/audit"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/state"
)

// Audit returns the audit log, oldest entry first. If the state layer fails, Audit returns the entries read so far, and
// [Engine.Health] reports the problem. Use [Engine.AuditLog] to get the error.
func (e *Engine) Audit() []AuditEntry {
	all := []AuditEntry{}
	for entry, err := range e.AuditLog(context.Background(), 0) {
		if err != nil {
			e.Scope().Advise(audit.Subject, err)
			break
		}
		all = append(all, entry)
	}
	return all
}

// AuditLog yields the entries whose [AuditEntry.Seq] is greater than after, oldest first. It stops at the first error.
// An engine with no state layer keeps only the last 500 entries.
func (e *Engine) AuditLog(ctx context.Context, after int64) iter.Seq2[AuditEntry, error] {
	return e.audit.Entries(ctx, after)
}

// RecentAudit returns the last 500 entries of the audit log, oldest first.
func (e *Engine) RecentAudit(ctx context.Context) ([]AuditEntry, error) { return e.audit.Recent(ctx) }

// Record adds an operator's action to the audit log, without changing any setting. It refuses a valid control command:
// use [Engine.Control] for those.
func (e *Engine) Record(ctx context.Context, who, action, target, detail string) error {
	c := Command{Action: Action(action), Target: target, Value: detail}
	if e.checkCommand(c) == nil {
		return errIsCommand
	}
	return e.audit.Record(ctx, who, c)
}

var errIsCommand = errs.Invalid(errors.New("this action is a control command; use Engine.Control"))

// Audited writes an entry for c to the audit log in store, runs do, and then stores the outcome. It is for a tool that
// works on the state layer without an engine. If the entry cannot be written, do is not run.
func Audited(ctx context.Context, store state.Store, who string, c Command, do func() error) error {
	if isCommand(c.Action) {
		return errIsCommand
	}
	return audit.Attempt(ctx, store, who, c, do)
}
