// Package seda is the component for seda: URIs, which are queues in memory between routes.
//
// The sender goes on as soon as a copy of its exchange is queued, and waits if the queue is full.
// Its source is not acknowledged until the other route has finished, so a crash loses nothing that
// came from a broker. Start with [New].
package seda

import (
	"context"

	"github.com/sakia-go/sakia/components/internal/local"
	"github.com/sakia-go/sakia/route"
)

const scheme = "seda"

type options struct {
	Name string `uri:"name,path" doc:"Name of the queue."`
	Size int    `uri:"size" default:"1000" min:"1" doc:"Messages that the queue holds. Set it on the route that reads."`
}

type reader struct {
	queue *route.Queue
	route route.Processor
}

// New returns the component for seda: URIs.
func New() route.Component {
	return route.NewComponent(scheme, route.Endpoints[options]{
		Bind: func(s *route.Scope, o options, r route.Processor) error {
			return local.Of[reader](s, scheme).Add(o.Name, reader{s.NewQueue(scheme+":"+o.Name, o.Size), r})
		},
		To: func(s *route.Scope, o options) (route.Processor, error) {
			readers := local.Of[reader](s, scheme)
			readers.Require(s, o.Name)
			return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
				r, err := readers.Get(o.Name)
				if err != nil {
					return err
				}
				return r.queue.Put(ctx, route.Job{Exchange: ex.Copy(), Steps: r.route, Done: logLoss})
			}), nil
		},
	})
}

// logLoss tells of a failure, since a sender that has no source to hold would never learn of it.
func logLoss(ex *route.Exchange, err error, _ bool) {
	if err != nil {
		ex.Logger().Warn("a seda message did not finish", "message", ex.Origin.ID, "error", err)
	}
}
