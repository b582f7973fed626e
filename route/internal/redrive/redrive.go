// Package redrive tracks one pass over a dead letter channel during a resend. It detects the end of the pass and
// reports the outcome.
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
	// quiet is how long a dead letter channel must deliver nothing to count as empty.
	quiet = 3 * time.Second
	// timeout is how long the channel's broker may take to respond, and a dead letter to pass through its route.
	timeout = time.Minute
)

// Progress counts the dead letters of one pass.
type Progress struct {
	// Begun counts the dead letters that have entered their routes, and Routed those that have left them.
	Begun, Routed atomic.Int64
	// Skipped counts the dead letters that had already been handled in another way, such as with sakia dlq.
	Skipped              atomic.Int64
	passed, failed, bare atomic.Int64
	refusal              atomic.Pointer[error]
}

// Refuse records why a dead letter cannot be resent. Only the first reason is kept.
func (p *Progress) Refuse(err error) { p.refusal.CompareAndSwap(nil, &err) }

// Settle counts a dead letter once everything that it caused is safe, or has failed with err. givenUp means that it was
// dead-lettered again, and bare that it had no usable envelope.
func (p *Progress) Settle(givenUp, bare bool, err error) {
	switch {
	case givenUp:
		p.failed.Add(1)
	case err == nil:
		p.passed.Add(1)
	default: // the dead letter remains in the channel, or is retried
		return
	}
	if bare {
		p.bare.Add(1)
	}
}

// Result returns the outcome of a pass of the reader r that ended with err.
func (p *Progress) Result(r *graph.Route, err error) (status.Resent, error) {
	if refusal := p.refusal.Load(); refusal != nil {
		err = cmp.Or(err, *refusal)
	}
	result := status.Resent{Passed: p.passed.Load(), Failed: p.failed.Load(), WithoutHeaders: p.bare.Load()}
	if left := p.Begun.Load() - result.Passed - result.Failed; left > 0 && err == nil {
		err = fmt.Errorf("%d dead letters did not finish, and remain in %s", left, r.From)
	}
	return result, err
}

// AwaitEnd returns nil once the route r has nothing more to read, or an error if r stops making progress. The caller
// closes ready when r's source has connected.
func (p *Progress) AwaitEnd(ctx context.Context, h *host.Host, r *graph.Route, ready <-chan struct{}, stuckOn func(*flow.Lane) (status.Stuck, bool)) error {
	select {
	case <-ready:
	case <-ctx.Done():
	case <-time.After(timeout):
		return fmt.Errorf("%s: %w within %v: %s", r.From, errs.ErrNoAnswer, timeout, h.Cause(r.Subject()))
	}
	for moved := time.Now(); ; {
		routed, skipped := p.Routed.Load(), p.Skipped.Load()
		if backoff.Sleep(ctx, quiet) != nil {
			return fmt.Errorf("interrupted: %w", ctx.Err())
		}
		for l := range r.OpenLanes() {
			if stuck, ok := stuckOn(l); ok && time.Since(stuck.Since) > quiet {
				return fmt.Errorf("message %s keeps failing, so it and all later dead letters remain in %s: %s", stuck.Message, r.From, stuck.Error)
			}
		}
		switch {
		case r.Gate.Source.Load() == graph.Failing:
			return fmt.Errorf("%s: %s", r.From, h.Cause(r.Subject()))
		case p.Routed.Load() != routed || p.Skipped.Load() != skipped:
			moved = time.Now()
		case p.Begun.Load() == routed:
			return nil
		case time.Since(moved) > timeout:
			return fmt.Errorf("no dead letter has finished its route in %v, so the rest remain in %s; see /healthz", timeout, r.From)
		}
	}
}
