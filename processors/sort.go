package processors

import (
	"context"
	"slices"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Sort divides the value of e into parts as a [Splitter] does, and replaces the body with the sorted list of parts.
// Numbers are sorted by value, and everything else as text.
func Sort(e route.Expression) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		var all []any
		for part, err := range (Splitter{Parts: e}).parts(ctx, ex) {
			if all = append(all, java.Of(part)); err != nil {
				return err
			}
		}
		slices.SortStableFunc(all, java.Natural)
		return ex.SetValue(java.Export(java.List(all)))
	})
}
