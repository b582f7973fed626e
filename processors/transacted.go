package processors

import (
	"cmp"
	"context"
	"errors"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/txn"
	"github.com/sakia-go/sakia/route"
)

// Transacted runs steps in a transaction, so that their sql: statements are committed together or not at all. This
// includes the statements of the direct: routes that they call. A nested Transacted joins the outer transaction.
//
// No error handler applies inside the steps. After a failure the transaction is rolled back, and the route's error
// handler sees a failure of the whole Transacted step, so a redelivery runs all the steps again. Sends to brokers and a
// tap's copies are not rolled back.
func Transacted(steps route.Processor) route.Processor {
	whole := route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		ctx, unit := txn.Begin(ctx, ex)
		err := route.Try(ctx, steps, ex)
		return cmp.Or(err, unit.End(err == nil))
	})
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		if txn.Of(ctx, ex) != nil {
			return steps.Process(ctx, ex)
		}
		return route.Internal(private.Key).AsOneStep(ctx, ex, whole)
	})
}

// RollbackOnly is Camel's markRollbackOnly. It marks the current transaction, if any, for rollback. An exchange that a
// caller is waiting for is stopped without an error. A message from a source fails instead, because Camel would leave
// that message on its broker.
func RollbackOnly() route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		if unit := txn.Of(ctx, ex); unit != nil {
			unit.Doom()
		}
		if route.Internal(private.Key).HasLane(ex) {
			return java.Raise(java.Rollback, errors.New("the route has marked the message for a rollback"))
		}
		ex.Stopped = true
		return nil
	})
}
