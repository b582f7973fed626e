package processors

import (
	"context"
	"fmt"

	"github.com/sakia-go/sakia/route"
)

// longestLoop ends a loop or a dynamic router that would go on for ever, and hold its lane.
const longestLoop = 1_000_000

var errEndless = route.Permanent(fmt.Errorf("it has not ended after %d rounds", longestLoop))

// RoutingSlip sends the exchange to each of the endpoints in turn, each with the result of the last.
func RoutingSlip(to Recipients) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		_, err := to.follow(ctx, ex)
		return err
	})
}

// DynamicRouter asks for the next endpoints after each [RoutingSlip], until there are none.
func DynamicRouter(to Recipients) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		for range longestLoop {
			if sent, err := to.follow(ctx, ex); !sent || err != nil || ex.Stopped {
				return err
			}
		}
		return errEndless
	})
}

func (r Recipients) follow(ctx context.Context, ex *route.Exchange) (sent bool, err error) {
	open := r.Open
	r.Open = func(address string) (route.Processor, error) {
		to, err := open(address)
		return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
			u, _ := route.ParseURI(address)
			ex.Properties()["CamelSlipEndpoint"] = u.Canonical()
			return to.Process(ctx, ex)
		}), err
	}
	steps, err := r.of(ctx, ex)
	for i := 0; i < len(steps) && err == nil && !ex.Stopped; i++ {
		err = route.Alone(ctx, ex, steps[i])
	}
	return len(steps) > 0, err
}
