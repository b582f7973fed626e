package route

import (
	"context"
	"errors"
	"iter"

	"github.com/sakia-go/sakia/route/internal/audit"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/state"
)

// Audit returns the audit log, oldest entry first. If the state layer fails, it has only the entries up
// to there, and [Engine.Health] says so; [Engine.AuditLog] returns that error.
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

// AuditLog yields the entries that follow a [AuditEntry.Seq], oldest first, and ends at an error. An engine
// with no state layer has only the last 500.
func (e *Engine) AuditLog(ctx context.Context, after int64) iter.Seq2[AuditEntry, error] {
	return e.audit.Entries(ctx, after)
}

// RecentAudit returns the last 500 entries of the audit log, oldest first.
func (e *Engine) RecentAudit(ctx context.Context) ([]AuditEntry, error) { return e.audit.Recent(ctx) }

// Record enters something that an operator has done in the audit log, and is no order.
func (e *Engine) Record(ctx context.Context, who, action, target, detail string) error {
	c := Command{Action: Action(action), Target: target, Value: detail}
	if e.checkOrder(c) == nil {
		return errIsOrder
	}
	return e.audit.Record(ctx, who, c)
}

var errIsOrder = errs.Invalid(errors.New("that is an order; use Control"))

// Audited runs do between its entry in the audit log of a state layer and its outcome. It is for a tool that
// works on the state with no engine. If the entry cannot be written, do is not run.
func Audited(ctx context.Context, store state.Store, who string, c Command, do func() error) error {
	if isOrder(c.Action) {
		return errIsOrder
	}
	return audit.Attempt(ctx, store, who, c, do)
}
