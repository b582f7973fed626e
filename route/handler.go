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
	return e.mount(router, func(ctx context.Context) {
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

func (e *Engine) mount(router *message.Router, onSubscribe func(context.Context)) error {
	if err := e.start(); err != nil {
		return err
	}
	for _, r := range e.routes {
		if r.source == nil {
			continue
		}
		in := &Intake{Scope: r.scope, out: make(chan *message.Message), subscribed: make(chan struct{}), whenReady: e.sourceReady}
		e.intakes = append(e.intakes, in)
		router.AddConsumerHandler(r.ID, in.route.channel(), subscriber{in, onSubscribe}, r.handle).AddMiddleware(r.middleware...)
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

type deliveryKey struct{}

// handle is the route's handler on the Router.
func (r *runningRoute) handle(msg *message.Message) error {
	d, ok := msg.Context().Value(deliveryKey{}).(*delivery)
	if !ok {
		return fmt.Errorf("route %s: middleware dropped the message's context; copy a message with CopyWithContext", r.ID)
	}
	limited, ctx := timelimit.Split(msg.Context(), d.ctx)
	ex := d.original.Copy()
	ex.takeChanges(msg)
	receipt := &flow.Receipt{Lane: d.lane}
	ex.lane, ex.receipt, ex.policy = d.lane, receipt, policy{lastResort: d.lane != nil}
	var err error
	if d.tried.Swap(true) {
		// A turn cannot go back, so a second try has none, and waits for those ahead to finish.
		err = d.turn.Enter(ctx, len(r.steps.steps)-1)
	} else {
		ex.turn = d.turn
	}
	if err == nil {
		err = ex.complete(ctx, func() error { return r.process(limited, ex, d.original.arrival()) })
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
