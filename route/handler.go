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

// exchange returns the exchange for a try.
func (d *delivery) exchange() *Exchange {
	ex := d.original.Copy()
	ex.lane, ex.receipt, ex.policy = d.lane, &flow.Receipt{Lane: d.lane}, policy{lastResort: d.lane != nil}
	return ex
}

// handle is the route's handler as its lane calls it, when no middleware needs a Watermill message or its result.
func (l *Lane) handle(d *delivery, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
	ex, ctx := d.exchange(), l.lane.Work
	ex.turn, d.receipt = t, ex.receipt
	return ex.launch(ctx, func() error { return l.in.entrance.process(ctx, ex, d.original.arrival(), answer) })
}

// done tells the ring of a result. A message that has failed keeps its turn until it has been routed again.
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

// driveRouter waits after each message, since the Router starts a goroutine for each: order would be lost if the next
// one went out before this one had made way for it.
func (l *Lane) driveRouter() {
	for d, _, ok := l.inlet.Next(); ok; d, _, ok = l.inlet.Next() {
		select {
		case <-d.passed:
		case <-d.first.Acked():
			d.turn.End() // middleware may have answered without calling the handler
		case <-l.lane.Work.Done():
		}
	}
}

type deliveryKey struct{}

// dispatch starts a try as a Watermill message: on the Router, or as that would.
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

// await returns the result of the try that msg is.
func (d *delivery) await(ctx context.Context, msg *message.Message) (err error) {
	select {
	case <-msg.Acked():
		d.turn.End()
		d.err.Store(nil) // middleware may have dealt with a failure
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
		// A turn cannot go back, so a second try has none, and waits for those ahead to finish.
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

// conclude keeps the result of a try on the Router for [delivery.await], and returns it.
func (d *delivery) conclude(ex *Exchange, err error) error {
	if err != nil {
		d.err.Store(new(err))
	} else if d.lane == nil {
		d.reply.Store(ex)
	}
	return err
}

// handleAsStock is the handler of a route that has [Route.AsHandler]. The message keeps its turn throughout, so that
// middleware has one message of a lane at a time, as it has from Watermill's own subscribers.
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
	if sent, ok := Cause(err).(unavailableError); ok { //nolint:errorlint // only the engine's own wrapping is taken off
		return nil, sent.error
	}
	return nil, Cause(err)
}
