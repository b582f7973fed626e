package processors

import (
	"context"

	"github.com/sakia-go/sakia/route"
)

const completingProperty = "CamelOnCompletion"

// Completion is Camel's onCompletion. It runs Steps after the routing of the exchange has ended, and before the source
// message is acknowledged. A failure in Steps is logged, and does not affect the exchange.
type Completion struct {
	Steps route.Processor
	// SuccessOnly runs the steps only after a success, and FailureOnly only after a failure. A failure that was handled
	// counts as a success.
	SuccessOnly, FailureOnly bool
	// When, if set, is a further condition for running the steps.
	When route.Expression
	// Restore gives the steps the original body or message. It requires [route.Scope.KeepOriginals].
	Restore Restore
	// InPlace applies the steps' changes to the exchange itself, so that a caller sees them.
	InPlace bool
}

// Process registers the steps to run when the routing of ex ends. It does not run them itself.
func (c Completion) Process(_ context.Context, ex *route.Exchange) error {
	// Do not register during a completion, or a route that the steps call would run them again.
	if ex.Properties()[completingProperty] == nil {
		ex.Afterwards(c.run)
	}
	return nil
}

func (c Completion) run(ctx context.Context, ex *route.Exchange, result error) {
	if route.Abandoned(ctx, result) || c.SuccessOnly && result != nil || c.FailureOnly && result == nil {
		return
	}
	cp := ex.Copy()
	if cp.Properties()[completingProperty] = true; result != nil {
		cp.Properties()[route.CaughtProperty] = route.Cause(result)
	}
	c.Restore.apply(cp)
	err := route.Complete(ctx, cp, caught(Choice(Branch{When: c.When, Steps: c.Steps})))
	if err != nil {
		ex.Logger().Warn("onCompletion failed", "message", ex.Origin.ID, "error", err)
	} else if c.InPlace {
		delete(cp.Properties(), completingProperty)
		cp.Stopped = ex.Stopped
		ex.Become(cp)
	}
}
