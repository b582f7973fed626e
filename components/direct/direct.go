// Package direct is the component for direct: URIs, which call another route with the same exchange
// and wait for it. Start with [New].
package direct

import (
	"context"

	"github.com/sakia-go/sakia/components/internal/local"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

const scheme = "direct"

type options struct {
	Name   string   `uri:"name,path" doc:"Name that links the senders to the route that starts with from: direct:NAME."`
	Tuning struct{} `inert:"synchronous block=true failIfNoConsumers=true"`
}

// New returns the component for direct: URIs.
func New() route.Component {
	return route.NewComponent(scheme, route.Endpoints[options]{
		Bind: func(s *route.Scope, o options, r route.Processor) error {
			return local.Of[route.Processor](s, scheme).Read(s, o.Name, r, nil)
		},
		To: func(s *route.Scope, o options) (route.Processor, error) {
			routes := local.Of[route.Processor](s, scheme)
			routes.Require(s, o.Name)
			return route.Internal(private.Key).Picking(func(context.Context, *route.Exchange) (route.Processor, error) {
				if r, ok := routes.Get(o.Name); ok {
					return r, nil
				}
				return nil, routes.Unread()
			}), nil
		},
	})
}
