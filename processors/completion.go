package processors

import (
	"context"

	"github.com/sakia-go/sakia/route"
)

const completingProperty = "CamelOnCompletion"

// Completion is a step that has further steps run when the exchange's routing has ended, before its
// source is acknowledged. Their failure is logged, and changes nothing.
type Completion struct {
	Steps route.Processor
	// SuccessOnly and FailureOnly limit when. A failure that has been handled counts as a success.
	SuccessOnly, FailureOnly bool
	// When, if set, must match too.
	When route.Expression
	// Restore needs [route.Scope.KeepOriginals].
	Restore Restore
	// InPlace runs the steps on the exchange itself, so that a caller sees what they do.
	InPlace bool
}

// Process only takes note.
func (c Completion) Process(_ context.Context, ex *route.Exchange) error {
	if ex.Properties()[completingProperty] == nil { // or routes that the steps call would run them again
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
