package processors

import (
	"context"
	"sync/atomic"

	"github.com/sakia-go/sakia/route"
)

// Filter passes the exchanges that match cond to steps. As in Camel, one that does not match still
// goes on to the step after the filter. An error from cond fails the exchange, so a broken condition
// discards nothing.
func Filter(cond route.Expression, steps route.Processor) route.Processor {
	return Choice(Branch{When: cond, Steps: steps})
}

// Stop ends the routing of an exchange, without an error.
func Stop() route.Processor {
	return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		ex.Stopped = true
		return nil
	})
}

// Detour runs steps only while on is true. In both cases the exchange then continues to the next step.
func Detour(on *atomic.Bool, steps route.Processor) route.Processor {
	return Filter(route.ExpressionFunc(func(context.Context, *route.Exchange) (any, error) { return on.Load(), nil }), steps)
}
