package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// exchange returns a new copy of the message for one attempt.
func (d *delivery) exchange() *Exchange {
	ex := d.original.Copy()
	ex.lane, ex.receipt, ex.policy = d.lane, &flow.Receipt{Lane: d.lane}, policy{lastResort: d.lane != nil}
	return ex
}

// handle runs the route for one message. The lane calls it directly, without a Watermill message, when the route is not
// on a Router.
func (l *Lane) handle(d *delivery, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
	ex, ctx := d.exchange(), l.lane.Work
	ex.turn, d.receipt = t, ex.receipt
	return ex.launch(ctx, func() error { return l.in.entrance.process(ctx, ex, d.original.arrival(), answer) })
}

// done publishes the result of the first attempt to the goroutine that acknowledges messages. After a failure it blocks
// until the message has been routed again, so that later messages cannot overtake it.
func (l *Lane) done(d *delivery, err error) {
	if err != nil {
		d.settled = make(chan struct{})
		d.err.Store(new(err))
	}
	d.routed.Store(true)
	if l.routed.Raise(); err != nil {
		select {
		case <-d.settled:
		case <-l.lane.Work.Done():
		}
	}
}

// driveRouter feeds the lane's messages to the Router. The Router starts a goroutine for each message, so to preserve
// order, driveRouter waits until each message has queued a send or finished before it fetches the next.
func (l *Lane) driveRouter() {
	for d, _, ok := l.inlet.Next(); ok; d, _, ok = l.inlet.Next() {
		select {
		case <-d.passed:
		case <-d.first.Acked():
			d.turn.End() // middleware may have acknowledged the message without calling the handler
		case <-l.lane.Work.Done():
		}
	}
}

type deliveryKey struct{}

// dispatch starts an attempt as a Watermill message. If the route is not on a Router, it runs the handler on a new
// goroutine, as a Router would.
func (in *Intake) dispatch(ctx context.Context, d *delivery) *message.Message {
	if d.ctx == nil {
		d.ctx = context.WithValue(ctx, deliveryKey{}, d)
	}
	msg := toMessage(d.ctx, d.original)
	if in.handler == nil {
		go func() { _ = in.handle(msg) == nil && msg.Ack() || msg.Nack() }()
		return msg
	}
	select {
	case in.handler.out <- msg:
	case <-ctx.Done():
	}
	return msg
}

// await waits for the attempt that dispatch started as msg, and returns its result.
func (d *delivery) await(ctx context.Context, msg *message.Message) (err error) {
	select {
	case <-msg.Acked():
		d.turn.End()
		d.err.Store(nil) // middleware may have handled a failure
	case <-ctx.Done():
		err = ctx.Err()
	case <-msg.Nacked():
		if err = errors.New("middleware refused the message"); d.err.Load() != nil {
			err = *d.err.Swap(nil)
		}
	}
	return d.output.settle(ctx, err)
}

func (in *Intake) deliveryOf(msg *message.Message) (*delivery, error) {
	if d, ok := msg.Context().Value(deliveryKey{}).(*delivery); ok {
		return d, nil
	}
	return nil, fmt.Errorf("route %s: middleware dropped the message's context; copy a message with CopyWithContext", in.route.ID)
}

// handle is the route's handler on the Router.
func (in *Intake) handle(msg *message.Message) error {
	d, err := in.deliveryOf(msg)
	if err != nil {
		return err
	}
	limited, ctx, stop := timelimit.Split(msg.Context(), d.ctx)
	defer stop()
	ex := d.exchange()
	ex.takeChanges(msg)
	receipt := ex.receipt
	if d.tried.Swap(true) {
		// A turn cannot move backwards, so a second attempt runs without one, after the messages ahead have finished.
		resume := timelimit.Pause(limited)
		err = d.turn.EnterLast(ctx)
		resume()
	} else {
		ex.turn = d.turn
	}
	if err == nil {
		err = ex.complete(ctx, func() error { return in.entrance.process(limited, ex, d.original.arrival(), nil) })
	}
	if err == nil {
		d.turn.End()
		err = receipt.Wait(ctx)
	}
	return d.conclude(ex, err)
}

// conclude stores the result of an attempt on the Router for [delivery.await], and returns it.
func (d *delivery) conclude(ex *Exchange, err error) error {
	if err != nil {
		d.err.Store(new(err))
	} else if d.lane == nil {
		d.reply.Store(ex)
	}
	return err
}

// handleAsStock is the handler of a route that sets [Route.AsHandler]. The next message does not start while the
// handler runs, so middleware sees one message of a lane at a time, as it does with Watermill's own subscribers.
func (in *Intake) handleAsStock(msg *message.Message) ([]*message.Message, error) {
	d, err := in.deliveryOf(msg)
	if err != nil {
		return nil, err
	}
	limited, ctx := timelimit.Strict(msg.Context(), d.ctx)
	ex, own := d.exchange(), &products{}
	ex.takeChanges(msg)
	ex.policy, ex.products = policy{}, own
	receipt := ex.receipt
	err = d.conclude(ex, ex.complete(ctx, func() error { return in.entrance.process(limited, ex, d.original.arrival(), nil) }))
	if err == nil {
		return d.output.take(ctx, receipt, own), nil
	}
	own.release(err)
	if p, ok := errors.AsType[*errs.Panic](err); ok {
		panic(p.Value)
	}
	if sent, ok := Cause(err).(unavailableError); ok { //nolint:errorlint // only the engine's own wrapping is removed
		return nil, sent.error
	}
	return nil, Cause(err)
}
