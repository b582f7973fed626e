package route

import (
	"cmp"
	"context"
)

// Call routes a message whose sender waits for the outcome, as over HTTP. It returns the exchange as
// the route has left it, once all that follows from it is safe. A failure is returned and not retried,
// and calls have no order among them. [Source.Read] must wait for its calls before it returns.
func (in *Intake) Call(ctx context.Context, channel string, ex *Exchange) (*Exchange, error) {
	if !in.engine.accept() {
		return nil, errAbandoned
	}
	defer in.engine.finish(true) // the sender learns of any other outcome, so nothing is left unfinished
	ctx, cancel := in.engine.bound(ctx)
	defer cancel()

	ex.enter(in.Scope, channel, channel)
	d := &delivery{original: ex}
	d.ctx = context.WithValue(ctx, deliveryKey{}, d)
	d.message = toMessage(d.ctx, ex)
	select {
	case in.out <- d.message:
	case <-ctx.Done():
	}
	if err := d.await(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return cmp.Or(d.reply.Load(), NewExchange(nil)), nil // middleware may have answered by itself
}
