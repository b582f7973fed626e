package route

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
)

const auditSubject = "control settings"

// record enters all of the entries in the log or none, and carries out those that are settings.
func (e *Engine) record(ctx context.Context, entries ...storedEntry) error {
	e.mu.Lock()
	started := e.started
	e.mu.Unlock()
	if !started { // its state layer may not be open yet
		return errors.New("the engine has not started")
	}
	if e.state != nil {
		if err := writeEntries(ctx, e.state, entries...); err != nil {
			return err
		}
	}
	for _, entry := range entries { // the value stays out of this log, since a filter may name a person
		e.logger.Info("control", "action", entry.Action, "target", entry.Target, "who", entry.Who)
	}
	if e.state != nil {
		if err := e.catchUp(ctx); err != nil {
			return fmt.Errorf("it is in the audit log, and a setting takes effect once that can be read: %w", err)
		}
		return nil
	}
	e.audit.reading <- struct{}{}
	defer func() { <-e.audit.reading }()
	for _, entry := range entries {
		e.carryOut(entry)
	}
	return nil
}

func (e *Engine) carryOut(entry storedEntry) {
	// An error means that it is no setting, or one for routes that this instance does not have.
	if apply, err := e.prepare(entry.Command); err == nil {
		apply()
	}
	e.audit.remember(entry)
}

// AfterOrders has f called whenever the engine has carried out new orders from the audit log, before their
// giver gets an answer. f reports its own errors. Outside a route's definition this does nothing.
func (s *Scope) AfterOrders(f func(context.Context)) {
	if s.route != nil {
		s.engine.audit.followers = append(s.engine.audit.followers, f)
	}
}

func (e *Engine) catchUp(ctx context.Context) error {
	select {
	case e.audit.reading <- struct{}{}:
		defer func() { <-e.audit.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ordered := false
	for stored, err := range e.storedEntries(ctx, e.audit.after) {
		if err != nil {
			return err
		}
		e.audit.after, ordered = stored.Seq, ordered || stored.Action.isOrder()
		e.carryOut(stored)
	}
	if ordered {
		for _, follow := range e.audit.followers {
			follow(ctx)
		}
	}
	return nil
}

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
