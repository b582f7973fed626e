package route

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route/internal/flow"
)

// A product is a send that ends a route with [Route.AsHandler]. It is shown to the middleware as a produced message, and
// is made when the Router publishes that.
type product struct {
	to      *sendStep
	ex      *Exchange
	release func(error)
}

type products struct {
	mu  sync.Mutex
	all []*product
}

// produce keeps a copy of ex for later. It is the route's last send, so nothing waits for its result.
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

// An output is what the handler's calls have left unfinished in one try. Middleware may call it more than once.
type output struct {
	products
	receipts []*flow.Receipt
}

type productKey struct{}

// take returns the products of a call that has succeeded, as messages.
func (o *output) take(ctx context.Context, holds *flow.Receipt, p *products) (produced []*message.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all, o.receipts = append(o.all, p.all...), append(o.receipts, holds)
	for _, each := range p.all {
		produced = append(produced, ToMessage(context.WithValue(ctx, productKey{}, each), each.ex))
	}
	return produced
}

// settle takes the Router's verdict on a try, and returns the try's result once its holds are released.
func (o *output) settle(ctx context.Context, err error) error {
	o.mu.Lock()
	receipts := o.receipts
	o.release(err) // of those that middleware has kept from being published
	o.all, o.receipts = nil, nil
	o.mu.Unlock()
	for i := 0; i < len(receipts) && err == nil; i++ {
		err = receipts[i].Wait(ctx)
	}
	return err
}

// A publisher is that of a route on a Router. It makes the sends that the route has left for after its middleware.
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

// productOf returns the send that msg stands for, with the changes that middleware has made.
func (p publisher) productOf(msg *message.Message) (*product, error) {
	r := p.route()
	if own, ok := msg.Context().Value(productKey{}).(*product); ok {
		ex := own.ex.Copy() // middleware may have made several of one
		if ex.takeChanges(msg); msg.UUID != ex.uuid() {
			ex.Headers.Set(watermillIDHeader, msg.UUID)
		}
		return &product{own.to, ex, own.release}, nil
	} else if len(r.lastSends) != 1 {
		return nil, errors.New("middleware has produced a message of its own, and the route does not end in one broker's endpoint that could take it")
	}
	ex := FromMessage(msg)
	ex.enter(r.scope, r.ChannelName(), r.ID)
	return &product{r.lastSends[0], ex, func(error) {}}, nil
}

// Last takes a send that ends a route with [Route.AsHandler]. If it is to a broker, the result makes a produced message.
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
