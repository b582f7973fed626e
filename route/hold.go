package route

import (
	"cmp"
	"context"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// Hold delays the acknowledgement of the exchange's source, for work that outlives its step. Call
// release once that work is safe, or with an error to have the message delivered again; further
// calls do nothing. Nothing waits for the hold of an exchange that a caller sent, or of a
// best-effort copy.
func (ex *Exchange) Hold() (release func(error)) { return ex.receipt.Hold() }

// WhenSafe calls f, on any goroutine, once the routing of ex has ended and every hold that is taken
// on it from now on has been released. It gets the first error of those, or the failure that made
// ex a dead letter. The source waits until f calls release, as for [Exchange.Hold].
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

// Visit counts a visit to place, and returns how many there have been by all that came of the same
// source message, such as the parts of a split. A message that is delivered again is counted
// afresh. For an exchange that no source would deliver again, the result is 0.
func (ex *Exchange) Visit(place string) int { return ex.receipt.Visit(place) }
