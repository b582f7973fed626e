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

// Transacted runs steps so that their sql: statements, and those of the direct: routes that they call, are committed
// together or not at all. Within another Transacted it joins that one's transaction.
//
// No error handler has a part in the steps. After a failure the transaction is rolled back, and the route's handler gets
// the failure as this step's, so a redelivery runs all the steps again. Sends to brokers and a tap's copies are not taken back.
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

// RollbackOnly is Camel's markRollbackOnly: it rolls back any transaction, and stops the exchange of a caller without an
// error. A source's message fails, since Camel would leave it with its broker.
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
