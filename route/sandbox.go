package route

import (
	"context"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// This file implements the sandbox: a second engine in which a shadow runs a new version of a route without side
// effects.

// Sandbox is the option for an engine that reads from no source and opens no destination, except its own direct: routes
// and endpoints that only validate or transform. If like is not nil, the engine copies like's components, settings and
// limits.
func (internalAPI) Sandbox(like *Engine) Option {
	return func(e *Engine) {
		if e.sandbox, e.visiting, e.entries = true, true, map[[2]string]entryPoint{}; like == nil {
			return
		}
		e.components, e.limits, e.now = like.components, like.limits, like.now
		e.defaults.Store(like.defaults.Load())
		e.schemas.Store(like.schemas.Load())
		like.mu.Lock()
		defer like.mu.Unlock()
		for subject, command := range like.commands {
			if subject.kind != StartRoute {
				e.commands[subject] = command
			}
		}
	}
}

// Detach returns a copy of ex that belongs to no engine.
func (internalAPI) Detach(ex *Exchange) *Exchange {
	c := ex.Copy()
	return &Exchange{
		Headers: c.Headers, Origin: c.Origin, Stopped: ex.Stopped, body: c.body, hidden: c.hidden, properties: c.properties, variables: c.variables,
		flaw: c.flaw, failure: c.failure, resends: c.resends, part: c.part, frame: frame{policy: policy{handling: c.policy.handling}},
	}
}

// Rehearse runs a detached exchange through a route of a sandbox, starting at entry, as described at [watcher]. It
// returns false if there is no such route or entry.
func (internalAPI) Rehearse(ctx context.Context, e *Engine, routeID, entry string, ex *Exchange, w witness) bool {
	point, ok := e.entries[[2]string{routeID, entry}]
	if r, err := e.findRoute(routeID); err == nil && entry == "" {
		point, ok = entryPoint{r.scope, Job{Steps: pickerFunc(func(context.Context, *Exchange) (Processor, error) { return r.entrance, nil })}}, true
	}
	if !ok {
		return false
	}
	ex.scope, ex.receipt, ex.policy.handler = point.scope, &flow.Receipt{}, point.job.OnError
	// Sinks in a sandbox never respond asynchronously. The callback only serves to mark a send as the last.
	_ = ex.complete(ctx, func() error { // w gets the result
		return witnessed(ex, w, func() error { return runLast(ctx, ex, point.job.Steps, func(error) {}) })
	})
	return true
}

// Halted is the error with which a witness ends a message. No error handler sees it.
func (internalAPI) Halted() error { return errs.ErrAbandoned }

// nowhere is the sink for every destination in a sandbox. It does nothing, since a witness simulates the send.
var nowhere = ProcessorFunc(func(context.Context, *Exchange) error { return nil })
