package processors

import (
	"context"

	"github.com/sakia-go/sakia/route"
)

// SetBody replaces the body with the value of e, as [route.Exchange.SetBody] does.
func SetBody(e route.Expression) route.Processor {
	return set(e, (*route.Exchange).SetBody)
}

// SetHeader sets a header to the value of e. A nil value removes the header.
func SetHeader(name string, e route.Expression) route.Processor {
	return set(e, func(ex *route.Exchange, v any) error {
		if v == nil {
			ex.Headers.Delete(name)
		} else {
			ex.Headers.Set(name, v)
		}
		return nil
	})
}

func set(e route.Expression, assign func(*route.Exchange, any) error) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		v, err := e.Evaluate(ctx, ex)
		if err != nil {
			return err
		}
		return assign(ex, v)
	})
}
