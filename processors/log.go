package processors

import (
	"context"
	"log/slog"

	"github.com/sakia-go/sakia/route"
)

// Log writes the value of message to the logger. The expression may print anything, including the body, but it cannot
// see secret headers.
func Log(logger *slog.Logger, level slog.Level, message route.Expression) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		if !logger.Enabled(ctx, level) {
			return nil
		}
		for h := range ex.Hidden() {
			if h.Secret {
				ex = ex.Copy()
				ex.DropSecrets()
				break
			}
		}
		v, err := message.Evaluate(ctx, ex)
		if err == nil {
			logger.Log(ctx, level, route.Text(v))
		}
		return err
	})
}
