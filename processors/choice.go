package processors

import (
	"context"

	"github.com/sakia-go/sakia/route"
)

// Branch is one way through a [Choice]. With no When it takes every exchange that reaches it.
type Branch struct {
	When  route.Expression
	Steps route.Processor
}

// Choice passes an exchange to the first branch that it matches, or to none.
func Choice(branches ...Branch) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		for _, b := range branches {
			if b.When != nil {
				if match, err := route.Match(ctx, b.When, ex); err != nil {
					return err
				} else if !match {
					continue
				}
			}
			return b.Steps.Process(ctx, ex)
		}
		return nil
	})
}
