package route

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route/internal/flow"
)

// A product is a deferred send at the end of a route that sets [Route.AsHandler]. Middleware sees it as a message that
// the handler produced, and the send happens when the Router publishes that message.
type product struct {
	to      *sendStep
	ex      *Exchange
	release func(error)
}

type products struct {
	mu  sync.Mutex
	all []*product
}

// produce stores a copy of ex to be sent later. This is the route's last send, so no step waits for its result.
func (p *products) produce(to *sendStep, ex *Exchange) {
	cp := ex.Copy()
	cp.products = nil
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = append(p.all, &product{to, cp, ex.Hold()})
}

func (p *products) release(err error) {
	for _, each := range p.all {
		each.release(err)
	}
}

// An output collects the deferred sends and the holds of one attempt. They may come from several calls of the handler,
// since middleware may call it more than once.
type output struct {
	products
	receipts []*flow.Receipt
}

type productKey struct{}

// take adds the products and the holds of a successful call to o, and returns the products as Watermill messages.
func (o *output) take(ctx context.Context, holds *flow.Receipt, p *products) (produced []*message.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all, o.receipts = append(o.all, p.all...), append(o.receipts, holds)
	for _, each := range p.all {
		produced = append(produced, ToMessage(context.WithValue(ctx, productKey{}, each), each.ex))
	}
	return produced
}

// settle finishes an attempt that the Router has acked or nacked. err is nil for an ack. settle returns the attempt's
// result once its holds are released.
func (o *output) settle(ctx context.Context, err error) error {
	o.mu.Lock()
	receipts := o.receipts
	o.release(err) // covers the products that middleware kept from being published
	o.all, o.receipts = nil, nil
	o.mu.Unlock()
	for i := 0; i < len(receipts) && err == nil; i++ {
		err = receipts[i].Wait(ctx)
	}
	return err
}

// A publisher is the Watermill Publisher of a route that sets [Route.AsHandler]. It performs the sends that the route
// deferred until after its middleware.
type publisher struct{ *routerHandler }

func (publisher) Close() error { return nil }

// Publish queues the messages in order, lets the lane's next message in, and waits for the brokers.
func (p publisher) Publish(_ string, produced ...*message.Message) (err error) {
	var d *delivery
	ctx, answers, sent := p.in.Load().Context(), make(chan error, len(produced)), &products{}
	for _, msg := range produced {
		if own, ok := msg.Context().Value(deliveryKey{}).(*delivery); ok {
			d, ctx = own, own.ctx
		}
	}
	for _, msg := range produced {
		var next *product
		if next, err = p.productOf(msg); err == nil {
			err = next.to.queue(ctx, next.ex, func(err error) { answers <- err })
		}
		if err != nil {
			break
		}
		sent.all = append(sent.all, next)
	}
	if d != nil && err == nil {
		d.turn.Pass(true)
	}
	for range sent.all {
		select {
		case answer := <-answers:
			err = cmp.Or(err, answer)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if sent.release(err); err != nil && d != nil {
		d.err.Store(new(classify(err)))
	}
	return err
}

// productOf returns the send that msg represents, with the changes that middleware has made.
func (p publisher) productOf(msg *message.Message) (*product, error) {
	r := p.route()
	if own, ok := msg.Context().Value(productKey{}).(*product); ok {
		ex := own.ex.Copy() // middleware may have duplicated the message
		if ex.takeChanges(msg); msg.UUID != ex.uuid() {
			ex.Headers.Set(watermillIDHeader, msg.UUID)
		}
		return &product{own.to, ex, own.release}, nil
	} else if len(r.lastSends) != 1 {
		return nil, errors.New("middleware produced an extra message, which has no destination because the route does not end in exactly one send to a broker")
	}
	ex := FromMessage(msg)
	ex.enter(r.scope, r.ChannelName(), r.ID)
	return &product{r.lastSends[0], ex, func(error) {}}, nil
}

// Last wraps a send that ends a route with [Route.AsHandler]. If the send goes to a broker, the returned step defers
// it, so that middleware sees it as a produced message.
func (internalAPI) Last(s *Scope, send Processor) Processor {
	to, ok := send.(*sendStep)
	if !ok || !to.toBroker {
		return send
	} else if !to.scope.computed {
		s.route.lastSends = append(s.route.lastSends, to)
	}
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		if ex.products == nil || ex.asks || s.node.MakesReceipts.Load() {
			return to.Process(ctx, ex)
		}
		ex.sentTo = to.name
		ex.products.produce(to, ex)
		return nil
	})
}
