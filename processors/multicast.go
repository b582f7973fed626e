package processors

import (
	"context"

	"github.com/sakia-go/sakia/route"
)

// Multicast sends a copy of the exchange to each branch. The exchange then continues with the result of the last branch
// or, if there is a strategy, with the combined result.
func Multicast(o Fanout, branches ...route.Processor) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error { return o.multicast(ctx, ex, branches) })
}

// RecipientList is a [Multicast] to the endpoints that each exchange names.
func RecipientList(o Fanout, to Recipients) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		branches, err := to.of(ctx, ex)
		if err != nil {
			return err
		}
		return o.multicast(ctx, ex, branches)
	})
}

func (o Fanout) multicast(ctx context.Context, ex *route.Exchange, branches []route.Processor) error {
	latest := o.Strategy.Add == nil
	if latest {
		o.Strategy = UseLatest()
	}
	whole := ex.Copy()
	handled, err := o.run(ctx, ex, func(yield func(branch, error) bool) {
		for i, steps := range branches {
			cp := whole.Copy()
			cp.Properties()["CamelMulticastIndex"], cp.Properties()["CamelMulticastComplete"] = i, i == len(branches)-1
			if !yield(branch{cp, steps}, nil) {
				return
			}
		}
	})
	if latest && handled != nil { // as in Camel, a handled failure in any branch ends the routing
		ex.Become(handled)
	}
	return err
}
