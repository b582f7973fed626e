package processors

import (
	"cmp"
	"context"

	"github.com/sakia-go/sakia/route"
)

// Loop runs Steps repeatedly. The property CamelLoopIndex counts the iterations from 0.
type Loop struct {
	// Times gives the number of iterations, which is also stored in the property CamelLoopSize. Alternatively, While is
	// a condition that is evaluated before each iteration.
	Times, While route.Expression
	Steps        route.Processor
	// Afresh starts each iteration from the exchange as it was before the loop, like Camel's copy option.
	Afresh bool
}

// Process runs the loop.
func (l Loop) Process(ctx context.Context, ex *route.Exchange) (err error) {
	rounds := longestLoop
	if l.Times != nil {
		if rounds, err = integer(ctx, l.Times, ex); err != nil {
			return err
		}
		ex.Properties()["CamelLoopSize"] = rounds
	}
	var first *route.Exchange
	if l.Afresh {
		first = ex.Copy()
	}
	for i := range rounds {
		if more, err := matches(ctx, l.While, ex, true); !more {
			return err
		}
		if first != nil {
			ex.Become(first.Copy())
		}
		ex.Properties()["CamelLoopIndex"] = i
		if err := cmp.Or(ctx.Err(), route.Alone(ctx, ex, l.Steps)); err != nil || ex.Stopped {
			return err
		}
	}
	if l.Times == nil {
		return errEndless
	}
	return nil
}
