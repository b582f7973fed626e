package processors

import (
	"context"
	"time"

	"github.com/sakia-go/sakia/route"
)

// HistoryProperty is the property that lists the last 1,000 steps that an exchange has entered, oldest first. Each
// entry is a map with the keys "route", "step" and "time". The entry for a wire tap also has "tap", the tap's ID.
const HistoryProperty = "CamelMessageHistory"

// Recorded returns a processor that appends step to the exchange's history, and then runs it.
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
