// Package saga is the component for saga:complete and saga:compensate, which end the saga that a message belongs to.
//
// A saga can be ended on any instance that shares the state layer. Start with [New].
package saga

import (
	"context"

	"github.com/sakia-go/sakia/internal/saga"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Action string `uri:"action,path" enum:"complete,compensate" doc:"Whether to complete the saga or to compensate it."`
}

// New returns the component for saga: URIs. It needs a state layer.
func New() route.Component {
	return route.NewComponent("saga", route.Endpoints[options]{To: func(s *route.Scope, o options) (route.Processor, error) {
		c, err := saga.Of(s)
		return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error { return c.End(ctx, ex, saga.Outcome(o.Action)) }), err
	}})
}
