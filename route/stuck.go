package route

import (
	"context"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/stuck"
)

// skipTimeout is how long a skip waits for the destination to accept the message.
const skipTimeout = 15 * time.Second

// Stuck returns the messages that are blocking lanes of this process, oldest first.
func (e *Engine) Stuck() []Stuck { return e.stuck.All() }

type stuckMessage = stuck.Message[*Exchange, Processor]

// audited finds a stuck message and calls do with it. It records the action and its outcome in the audit log.
func (e *Engine) audited(ctx context.Context, who string, action Action, id, detail string, do func(*stuckMessage) error) error {
	m, now, err := e.stuck.Find(id)
	if err != nil {
		return err
	}
	c := Command{Action: action, Target: fmt.Sprintf("message %s of route %s", now.Message, now.Route), Value: detail}
	return e.audit.Attempt(ctx, who, c, func() error { return do(m) })
}

// Peek returns a copy of a stuck message. Unless redact is nil, it is applied to the copy first.
func (e *Engine) Peek(ctx context.Context, who, id string, redact Processor) (*Exchange, error) {
	var shown *Exchange
	err := e.audited(ctx, who, "peek", id, exposure(redact), func(m *stuckMessage) error {
		ex := m.Snapshot.Copy()
		if ex.Forget(); redact != nil {
			if err := Try(ctx, redact, ex); err != nil {
				return errs.Invalid(fmt.Errorf("the message cannot be redacted, so it is not shown: %w", err))
			}
		}
		shown = ex
		return nil
	})
	return shown, err
}

func exposure(redact Processor) string {
	if redact == nil {
		return "unredacted"
	}
	return "redacted"
}

// Retry immediately retries the failed step of a stuck message, and returns the step's error.
func (e *Engine) Retry(ctx context.Context, who, id string) error {
	return e.audited(ctx, who, "retry", id, "", func(m *stuckMessage) error { return m.Ask(ctx, nil) })
}

// Skip sends a stuck message to uri as a dead letter. Once the message is safe there, its lane continues.
func (e *Engine) Skip(ctx context.Context, who, id, uri string) error {
	u, err := ParseURI(uri)
	var to Processor
	if err == nil {
		to, err = e.Scope().To(u)
	}
	if err != nil {
		return errs.Invalid(err)
	}
	return e.audited(ctx, who, "skip", id, "to "+u.String(), func(m *stuckMessage) error { return m.Ask(ctx, to) })
}

// skip sends ex as a dead letter to the destination that an operator chose, and ends its routing.
func skip(ctx context.Context, ex *Exchange, f *Failure, to Processor) error {
	letter := ex.Copy()
	f.Divert(letter)
	letter.lane, letter.policy = nil, policy{handling: true, timeout: skipTimeout}
	if err := Complete(ctx, letter, to); err != nil {
		return fmt.Errorf("the message was not skipped: %w", err)
	}
	ex.Stopped, ex.failure = true, f
	return nil
}
