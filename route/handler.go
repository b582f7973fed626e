package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// Mount puts the engine's routes on a Router of your own, beside its other handlers and under its
// middleware. It takes the place of [Engine.Run]: the engine starts with the Router, and closing
// the Router or ending its context shuts the engine down. Give the Router a CloseTimeout above the
// engine's [WithShutdownTimeout].
func (e *Engine) Mount(router *message.Router) error {
	if !e.hasSources() {
		return errors.Join(e.Check(), errors.New("no route reads a source, so there is no handler to mount; use Run"))
	}
	var once sync.Once
	return e.mount(router, true, func(ctx context.Context) {
		once.Do(func() {
			go func() {
				if err := e.serve(ctx); err != nil {
					e.host.Logger.Error("the engine stopped", "error", err)
				}
			}()
		})
	})
}

func (e *Engine) hasSources() bool {
	return slices.ContainsFunc(e.routes, func(r *runningRoute) bool { return r.source != nil })
}

// mount puts all routes on the Router, or else only those with middleware.
func (e *Engine) mount(router *message.Router, all bool, onSubscribe func(context.Context)) error {
	if err := e.start(); err != nil {
		return err
	}
	for _, r := range e.routes {
		if r.source == nil {
			continue
		}
		in := &Intake{Scope: r.scope, subscribed: make(chan struct{}), whenReady: e.sourceReady}
		if e.intakes = append(e.intakes, in); !all && len(r.middleware) == 0 {
			close(in.subscribed)
			continue
		}
		in.out = make(chan *message.Message)
		router.AddConsumerHandler(r.ID, in.route.ChannelName(), subscriber{in, onSubscribe}, r.handle).AddMiddleware(r.middleware...)
	}
	return nil
}

type subscriber struct {
	in          *Intake
	onSubscribe func(context.Context)
}

func (s subscriber) Subscribe(ctx context.Context, _ string) (<-chan *message.Message, error) {
	close(s.in.subscribed)
	s.onSubscribe(ctx)
	return s.in.out, nil
}

// Close waits for the engine to drain. A stock Subscriber would cancel the messages in flight, and
// lose their acknowledgements.
func (s subscriber) Close() error {
	s.in.engine.host.StopIntake()
	<-s.in.engine.stopped
	return nil
}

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
	return ex.launch(ctx, func() error { return l.in.route.process(ctx, ex, d.original.arrival(), answer) })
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
	if in.out == nil {
		go func() { _ = in.route.handle(msg) == nil && msg.Ack() || msg.Nack() }()
		return msg
	}
	select {
	case in.out <- msg:
	case <-ctx.Done():
	}
	return msg
}

// await returns the result of the try that msg is.
func (d *delivery) await(ctx context.Context, msg *message.Message) error {
	select {
	case <-msg.Acked():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-msg.Nacked():
	}
	if err := d.err.Swap(nil); err != nil {
		return *err
	}
	return errors.New("middleware refused the message")
}

// handle is the route's handler on the Router.
func (r *runningRoute) handle(msg *message.Message) error {
	d, ok := msg.Context().Value(deliveryKey{}).(*delivery)
	if !ok {
		return fmt.Errorf("route %s: middleware dropped the message's context; copy a message with CopyWithContext", r.ID)
	}
	limited, ctx := timelimit.Split(msg.Context(), d.ctx)
	ex := d.exchange()
	ex.takeChanges(msg)
	receipt := ex.receipt
	var err error
	if d.tried.Swap(true) {
		// A turn cannot go back, so a second try has none, and waits for those ahead to finish.
		err = d.turn.Enter(ctx, len(r.steps.steps)-1)
	} else {
		ex.turn = d.turn
	}
	if err == nil {
		err = ex.complete(ctx, func() error { return r.process(limited, ex, d.original.arrival(), nil) })
	}
	if err == nil {
		d.turn.End()
		err = receipt.Wait(ctx)
	}
	if err != nil {
		d.err.Store(new(err))
	} else if d.lane == nil {
		d.reply.Store(ex)
	}
	return err
}

// toMessage shows an exchange to Watermill. Metadata holds neither order, types nor repeats, so it
// is only a view. As everywhere in Watermill, the payload is shared and must not be edited in place.
func toMessage(ctx context.Context, ex *Exchange) *message.Message {
	msg := message.NewMessageWithContext(ctx, ex.Origin.ID, ex.payload())
	for name, value := range ex.Outbound() {
		if name != watermillIDHeader {
			msg.Metadata[name] = Text(value)
		}
	}
	return msg
}

func (ex *Exchange) payload() []byte {
	if ex.IsNull() || ex.Stream() != nil {
		return nil
	}
	return frozen.Bytes(ex.Text())
}

// takeChanges applies to ex whatever middleware has done to its view, msg.
func (ex *Exchange) takeChanges(msg *message.Message) {
	if shown := ex.payload(); (msg.Payload == nil) != (shown == nil) || frozen.String(msg.Payload) != frozen.String(shown) {
		ex.body = content.OfBytes(slices.Clone(msg.Payload))
	}
	ex.Headers = slices.DeleteFunc(ex.Headers, func(h Header) bool {
		_, kept := msg.Metadata[h.Name]
		return !kept && !h.Steers() && h.Name != watermillIDHeader
	})
	for name, value := range msg.Metadata {
		if !slices.ContainsFunc(ex.Headers, func(h Header) bool { return h.Name == name && Text(h.Value) == value }) {
			ex.Headers.Set(name, value)
		}
	}
}
