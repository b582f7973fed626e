// Package mock is the component for mock: URIs, which are where a test looks at a route's output.
// Package routetest puts assertions on top of it. Start with [New].
package mock

import (
	"context"

	"github.com/sakia-go/sakia/route"
)

type options struct {
	Name string `uri:"name,path" doc:"Name that the test asks for."`
}

// New returns the component for mock: URIs. Each exchange goes to receive, with the endpoint's name.
// If receive is nil they are discarded, so that a mock left in a long-running route keeps nothing.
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
