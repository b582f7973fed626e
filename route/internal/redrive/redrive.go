// Package redrive follows one reading of a dead letter channel, and tells when it is over and how it has gone.
package redrive

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/graph"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/status"
)

const (
	// A dead letter channel that has had nothing for quiet counts as empty.
	quiet = 3 * time.Second
	// patience is how long its broker gets to answer, and a letter to get through its route.
	patience = time.Minute
)

// Progress counts the letters of one reading.
type Progress struct {
	// Begun have entered their routes, and Routed have left them.
	Begun, Routed atomic.Int64
	// Skipped were dealt with in another way.
	Skipped              atomic.Int64
	passed, failed, bare atomic.Int64
	refusal              atomic.Pointer[error]
}

// Refuse says why a letter cannot be sent. The first reason stands.
func (p *Progress) Refuse(err error) { p.refusal.CompareAndSwap(nil, &err) }

// Settle counts a letter once all that follows from it is safe, or has failed with err. bare says that it had no envelope.
func (p *Progress) Settle(givenUp, bare bool, err error) {
	switch {
	case givenUp:
		p.failed.Add(1)
	case err == nil:
		p.passed.Add(1)
	default: // it stays in the channel, or is tried again
		return
	}
	if bare {
		p.bare.Add(1)
	}
}

// Result returns the outcome of a reading of r that has ended with err.
func (p *Progress) Result(r *graph.Route, err error) (status.Resent, error) {
	if refusal := p.refusal.Load(); refusal != nil {
		err = cmp.Or(err, *refusal)
	}
	result := status.Resent{Passed: p.passed.Load(), Failed: p.failed.Load(), WithoutHeaders: p.bare.Load()}
	if left := p.Begun.Load() - result.Passed - result.Failed; left > 0 && err == nil {
		err = fmt.Errorf("%d have not finished, and stay in %s", left, r.From)
	}
	return result, err
}

// AwaitEnd returns nil once the route r has nothing more to read, and an error if it gets nowhere. ready is closed
// when its source has connected.
func (p *Progress) AwaitEnd(ctx context.Context, h *host.Host, r *graph.Route, ready <-chan struct{}, stuckOn func(*flow.Lane) (status.Stuck, bool)) error {
	select {
	case <-ready:
	case <-ctx.Done():
	case <-time.After(patience):
		return fmt.Errorf("%s: %w within %v: %s", r.From, errs.ErrNoAnswer, patience, h.Cause(r.Subject()))
	}
	for moved := time.Now(); ; {
		routed, skipped := p.Routed.Load(), p.Skipped.Load()
		if backoff.Sleep(ctx, quiet) != nil {
			return fmt.Errorf("interrupted: %w", ctx.Err())
		}
		for l := range r.OpenLanes() {
			if stuck, ok := stuckOn(l); ok && time.Since(stuck.Since) > quiet {
				return fmt.Errorf("message %s keeps failing, so it and those behind it stay in %s: %s", stuck.Message, r.From, stuck.Error)
			}
		}
		switch {
		case r.Gate.Source.Load() == graph.Failing:
			return fmt.Errorf("%s: %s", r.From, h.Cause(r.Subject()))
		case p.Routed.Load() != routed || p.Skipped.Load() != skipped:
			moved = time.Now()
		case p.Begun.Load() == routed:
			return nil
		case time.Since(moved) > patience:
			return fmt.Errorf("no letter has got through in %v, so the rest stay in %s; see /healthz", patience, r.From)
		}
	}
}
