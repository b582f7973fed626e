// Package mock is the component for mock: URIs, which let a test capture a route's output. Package routetest builds
// assertions on top of it. Start with [New].
package mock

import (
	"context"

	"github.com/sakia-go/sakia/route"
)

type options struct {
	Name string `uri:"name,path" doc:"Name by which a test refers to this endpoint."`
}

// New returns the component for mock: URIs. It passes each exchange to receive, with the endpoint's name. If receive is
// nil, exchanges are discarded, so a mock left in a long-running route uses no memory.
func New(receive func(ctx context.Context, name string, ex *route.Exchange) error) route.Component {
	return route.NewComponent("mock", route.Endpoints[options]{
		To: func(_ *route.Scope, o options) (route.Processor, error) {
			return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
				if receive == nil {
					return nil
				}
				return receive(ctx, o.Name, ex)
			}), nil
		},
	})
}
