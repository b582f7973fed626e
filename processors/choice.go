package processors

import (
	"context"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Branch is one alternative of a [Choice]. A Branch whose When is nil matches every exchange that reaches it.
type Branch struct {
	When  route.Expression
	Steps route.Processor
}

// Choice passes an exchange to the first branch that matches. If no branch matches, the exchange continues unchanged.
func Choice(branches ...Branch) route.Processor {
	return route.Internal(private.Key).Picking(func(ctx context.Context, ex *route.Exchange) (route.Processor, error) {
		for _, b := range branches {
			if b.When != nil {
				if match, err := route.Match(ctx, b.When, ex); err != nil {
					return nil, err
				} else if !match {
					continue
				}
			}
			return b.Steps, nil
		}
		return nil, nil
	})
}
