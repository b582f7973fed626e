package route

import (
	"context"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// This file has the engine in which a shadow runs.

// Sandbox is for an engine that reads from no source and opens no destination, other than its own direct: routes and the
// endpoints that only check or transform. If like is not nil, it has that engine's components, settings and limits.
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
		for subject, order := range like.orders {
			if subject.kind != StartRoute {
				e.orders[subject] = order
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

// Rehearse takes a detached exchange through a route of a sandbox, from an entry as a [watcher] names it. It reports false if
// there is none such.
func (internalAPI) Rehearse(ctx context.Context, e *Engine, routeID, entry string, ex *Exchange, w witness) bool {
	point, ok := e.entries[[2]string{routeID, entry}]
	if r, err := e.findRoute(routeID); err == nil && entry == "" {
		point, ok = entryPoint{r.scope, Job{Steps: pickerFunc(func(context.Context, *Exchange) (Processor, error) { return r.entrance, nil })}}, true
	}
	if !ok {
		return false
	}
	ex.scope, ex.receipt, ex.policy.handler = point.scope, &flow.Receipt{}, point.job.OnError
	// No sink of a sandbox answers later, so all that the callback does is to tell a send that it is the last.
	_ = ex.complete(ctx, func() error { // w gets the result
		return witnessed(ex, w, func() error { return runLast(ctx, ex, point.job.Steps, func(error) {}) })
	})
	return true
}

// Halted is the error with which a witness ends a message. No error handler sees it.
func (internalAPI) Halted() error { return errs.ErrAbandoned }

// nowhere is a sandbox's sink. A witness stands in for it.
var nowhere = ProcessorFunc(func(context.Context, *Exchange) error { return nil })
