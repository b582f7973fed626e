package route

import (
	"cmp"
	"context"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// Hold delays the acknowledgement of the exchange's source message, for work that continues after its step returns.
// Call release with nil once that work is safe, or with an error to have the message delivered again. Further calls of
// release do nothing. Nothing waits for a hold on an exchange that was passed to [Engine.Send], or on a best-effort
// tap's copy.
func (ex *Exchange) Hold() (release func(error)) { return ex.receipt.Hold() }

// WhenSafe calls f once the routing of ex has ended and every hold taken on ex after this call has been released. f may
// run on any goroutine. It receives the first error from the routing or those holds, or the failure that made ex a dead
// letter. The source waits until f calls release, as for [Exchange.Hold].
func (ex *Exchange) WhenSafe(f func(err error, release func(error))) {
	release, outer := ex.Hold(), ex.receipt
	own := &flow.Receipt{Outer: outer}
	if outer != nil {
		ex.receipt, own.Lane = own, outer.Lane
	}
	ex.Afterwards(func(ctx context.Context, ex *Exchange, err error) {
		if ex.receipt = outer; err == nil && ex.failure != nil {
			err = ex.failure
		}
		logger := ex.Logger()
		tell := func() {
			held := own.Wait(ctx)
			if panicked := errs.Guarded(func() error {
				f(cmp.Or(err, held), func(err error) { release(cmp.Or(held, err)) })
				return nil
			}); panicked != nil {
				logger.Error("a WhenSafe callback failed", "error", panicked)
				release(panicked)
			}
		}
		if own.Released() {
			tell()
		} else {
			go tell()
		}
	})
}

// Visit counts one visit to place, and returns the total for all exchanges that derive from the same source message,
// such as the parts of a split. The count restarts when the message is delivered again. For an exchange that no source
// would deliver again, the result is 0.
func (ex *Exchange) Visit(place string) int { return ex.receipt.Visit(place) }
