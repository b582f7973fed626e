package processors

import (
	"context"
	"fmt"

	"github.com/sakia-go/sakia/route"
)

// longestLoop is the iteration limit of a while loop or a dynamic router. An endless loop would block its lane.
const longestLoop = 1_000_000

var errEndless = route.Permanent(fmt.Errorf("the loop or dynamic router has not ended after %d iterations", longestLoop))

// RoutingSlip sends the exchange to each endpoint in turn. Each endpoint receives the result of the previous one.
func RoutingSlip(to Recipients) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		_, err := to.follow(ctx, ex)
		return err
	})
}

// DynamicRouter computes a list of endpoints and sends the exchange to each in turn, as [RoutingSlip] does. It then
// computes the list again, and repeats until the list is empty.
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
