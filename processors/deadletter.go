package processors

import (
	"context"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

// DeadLetter is the error handler that sets a failed exchange aside, so that its lane can go on.
// The exchange goes as it was when its step failed, and on a broker with headers that say what
// failed, where, and after how many tries.
type DeadLetter struct {
	// To is where dead letters go.
	To route.Processor
	// Redeliveries is how often the failed step is tried again first, after Delay each time. A
	// negative number is for ever.
	Redeliveries int
	Delay        time.Duration
	// DiscardOnFailure drops an exchange that To refuses. Otherwise its source is not acknowledged,
	// and its lane waits until To takes it.
	DiscardOnFailure bool
}

// Handle retries the step as often as allowed, then sends ex to the dead letter endpoint.
func (d *DeadLetter) Handle(ctx context.Context, ex *route.Exchange, f *route.Failure) error {
	for d.Redeliveries < 0 || f.Attempts <= d.Redeliveries {
		if err := backoff.Sleep(ctx, d.Delay); err != nil {
			return err
		}
		if err := f.Retry(ctx, ex); err == nil || route.Abandoned(ctx, err) {
			return err
		}
	}
	f.Divert(ex)
	send := func() error {
		if err := route.Try(ctx, d.To, ex); err != nil {
			return fmt.Errorf("%w; and the dead letter channel failed too: %w", f, err)
		}
		return nil
	}
	err := send()
	switch {
	case route.Abandoned(ctx, err):
	case err == nil:
		ex.Logger().Warn("sent to the dead letter channel", "message", ex.Origin.ID, "error", f)
	case d.DiscardOnFailure:
		ex.Logger().Error("message discarded", "message", ex.Origin.ID, "error", err)
		err = nil
	default:
		err = route.Persist(ctx, ex, err, send)
	}
	ex.Stopped = err == nil
	return err
}
