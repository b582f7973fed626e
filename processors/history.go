package processors

import (
	"context"
	"time"

	"github.com/sakia-go/sakia/route"
)

// HistoryProperty lists the steps that an exchange has entered, oldest first and up to the last 1,000.
// Each is a map with "route", "step" and "time", and for a wire tap "tap", its ID.
const HistoryProperty = "CamelMessageHistory"

// Recorded returns step such that it enters itself in the history.
func Recorded(step route.Step) route.Processor {
	const longest = 1000
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		entry := map[string]any{"route": ex.RouteID(), "step": step.Name, "time": time.Now().UTC()}
		if tap, ok := step.Processor.(interface{ TapID() string }); ok {
			entry["tap"] = tap.TapID()
		}
		history, _ := ex.Properties()[HistoryProperty].([]any)
		ex.Properties()[HistoryProperty] = append(history[max(0, len(history)+1-longest):], entry)
		return step.Process(ctx, ex)
	})
}
