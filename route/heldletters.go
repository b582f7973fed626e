package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/state"
)

// letterTimeout is how long a held dead letter may take to pass through its route. A dead letter is held when sakia dlq
// has stored it in the state layer, for example to edit or redrive it.
const letterTimeout = time.Minute

// tendLetters resends the dead letters that sakia dlq has queued for this engine's routes, until the engine stops. It
// calls looked after each poll, so the first call means that those queued before the start have been processed.
func (e *Engine) tendLetters(looked func()) {
	const subject, pace = "redriving dead letters", 500 * time.Millisecond
	defer looked()
	for ctx, more := e.host.Intake, true; more; more = backoff.Sleep(ctx, pace) == nil {
		err := errors.Join(e.putLetterChannels(ctx, e.host.State), e.sendQueued(ctx))
		if looked(); ctx.Err() == nil {
			e.main.Advise(subject, err)
		}
	}
}

func (e *Engine) sendQueued(ctx context.Context) error {
	store := e.host.State
	orders, err := letters.Orders(ctx, store)
	byRoute := map[string][]state.List{}
	for _, o := range orders {
		byRoute[o.Name] = append(byRoute[o.Name], o.List)
	}
	for _, id := range slices.Sorted(maps.Keys(byRoute)) {
		e.mu.Lock()
		r := e.routes[id]
		e.mu.Unlock()
		if r == nil || err != nil {
			continue
		}
		_, leadErr := e.main.Lead(ctx, "redrive/"+r.ID, func(ctx context.Context) { err = e.sendOrders(ctx, r, byRoute[r.ID]) })
		err = cmp.Or(leadErr, err)
	}
	return err
}

func (e *Engine) sendOrders(ctx context.Context, r *runningRoute, lists []state.List) error {
	store := e.host.State
	for _, l := range lists {
		o, err := letters.ReadOrder(ctx, store, l)
		if err == nil && o.ID != "" {
			err = store.Write(ctx, state.Batch{Put: []state.Value{{Key: letters.Busy(r.ID), Lifetime: letterTimeout + 5*time.Second}}})
		}
		if err == nil && o.ID != "" {
			_, err = e.sendHeld(ctx, r, o)
		}
		if err != nil {
			return err
		}
	}
	return store.Write(ctx, state.Batch{Delete: []state.Key{letters.Busy(r.ID)}})
}

// sendHeld runs a held dead letter through a route. It records the outcome in the dead letter's history, and returns
// it.
func (e *Engine) sendHeld(ctx context.Context, target *runningRoute, o letters.Order) (letters.Mark, error) {
	store := e.host.State
	mark := letters.Mark{Who: o.Who, Action: letters.Open, Through: target.ID}
	versions, err := o.Versions(ctx, store)
	if err != nil {
		return mark, err
	}
	letter, routeID, err := internalAPI{}.ReviveHeld(e, versions, o.WithoutHeaders)
	if err != nil {
		mark.Detail = err.Error()
	} else {
		if named, err := e.findRoute(routeID); err == nil {
			target = named
		}
		mark.Through = target.ID
		if mark.Action, mark.Detail = e.reenter(target, letter); mark.Action == "" {
			return mark, errs.ErrAbandoned // the dead letter remains queued for the next start
		}
	}
	ctx, mark.Time = context.WithoutCancel(ctx), time.Now().UTC()
	histories, err := letters.Histories(ctx, store, o.ID)
	if err != nil {
		return mark, err
	}
	var change letters.Change
	// Drop the held copy only if the channel still contains the same dead letter.
	if h := change.Mark(o.ID, histories[o.ID], mark); mark.Action != letters.Open && !h.Has(letters.Moved) && !h.Has(letters.Edited) {
		change.Drop(o.Ref)
	}
	return mark, store.Write(ctx, change.Batch)
}

// reenter runs a dead letter through r, waits until it is safe or has failed, and returns its new status. The status is
// "" if the engine stops first.
func (e *Engine) reenter(r *runningRoute, letter *Exchange) (status, detail string) {
	e.host.Activity.Begin()
	defer e.host.Activity.End()
	e.main.Produced.Add(1)
	ctx, cancel := context.WithTimeout(e.host.Work, letterTimeout)
	defer cancel()
	holds := &flow.Receipt{}
	letter.scope, letter.receipt, letter.Origin.Route, letter.Origin.Time = r.scope, holds, r.ID, time.Now()
	letter.body.AdoptCharset(letter.Headers)
	err := Complete(ctx, letter, ProcessorFunc(func(ctx context.Context, letter *Exchange) error {
		return r.entrance.process(ctx, letter, letter.Copy().arrival(), nil)
	}))
	if err == nil {
		err = holds.Wait(ctx)
	}
	switch f, failed := errors.AsType[*Failure](err); {
	case err == nil && holds.GivenUp():
		return letters.FailedAgain, ""
	case err == nil:
		return letters.Redriven, ""
	case e.host.Work.Err() != nil:
		return "", ""
	case failed && ctx.Err() == nil:
		return letters.Open, fmt.Sprintf("it fails at %s: %s", f.Step, cmp.Or(f.publicError(), "see sakia ctl failures"))
	}
	return letters.Open, fmt.Sprintf("it did not finish its route within %v; see /healthz", letterTimeout)
}

// ReviveHeld is like [internalAPI.Revive] for a held dead letter. The first of versions is the original, and the rest
// are edits to apply. Each edit contains the new body and the headers that changed.
func (i internalAPI) ReviveHeld(e *Engine, versions [][]byte, withoutHeaders bool) (letter *Exchange, routeID string, err error) {
	if len(versions) == 0 {
		return nil, "", errors.New("the dead letter is no longer in the state layer")
	}
	for n, data := range versions {
		version, err := e.Scope().decode(data)
		if err != nil {
			return nil, "", err
		} else if n == 0 {
			revived, err := i.Revive(e, version, withoutHeaders)
			if letter, routeID = revived.Exchange, revived.Route; err != nil {
				return nil, "", err
			}
			continue
		}
		letter.TakeBody(version)
		for _, h := range version.Headers {
			if letter.Headers.Set(h.Name, h.Value); h.Value == nil {
				letter.Headers.Delete(h.Name)
			}
		}
	}
	return letter, routeID, nil
}
