package wiretap

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Tap is a wire tap for Watermill handlers and publishers that are not part of a route. One Tap can serve many of them,
// and each copy names the topic that it was taken from.
type Tap struct {
	scope *route.Scope
	step  route.Processor
	tap   *tap
	close func() error
}

// Open starts a tap that sends its copies to uri. Open runs engine, which must have the component for that URI and, for
// a [Durable] tap, a state layer. The engine's health, metrics and control bus then cover the tap. Open does not wait
// for the observer to be reachable.
//
// Close the tap after closing the Router. If the tap sends through a Publisher of yours, use a Publisher that the
// Router does not close.
func Open(engine *route.Engine, uri string, options ...Option) (*Tap, error) {
	const scheme = "watermill-tap"
	if route.Internal(private.Key).Started(engine) {
		return nil, errors.New("wireTap: Open needs an engine of its own, which has not started")
	}
	t := &Tap{}
	route.With(route.NewComponent(scheme, route.Endpoints[route.URI]{Bind: func(*route.Scope, route.URI, route.Processor) error { return nil }}))(engine)
	_, file, line, _ := runtime.Caller(1)
	if err := engine.Add(definition{
		ID: "watermill", From: scheme + ":messages", Place: fmt.Sprintf("%s:%d", filepath.Base(file), line),
		Build: func(s *route.Scope) ([]route.Step, route.ErrorHandler, error) {
			return nil, nil, t.build(s, uri, options)
		},
	}); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { defer stop(); ended <- engine.Run(ctx) }()
	t.close = sync.OnceValue(func() error { stop(); return <-ended })
	select {
	case <-engine.Ready():
		return t, nil
	case err := <-ended:
		return nil, err
	}
}

type definition route.Route

func (d definition) Definition() route.Route { return route.Route(d) }

func (t *Tap) build(s *route.Scope, uri string, options []Option) error {
	u, err := route.ParseURI(uri)
	if err != nil {
		return err
	} else if strings.Contains(uri, "${") {
		return errors.New("wireTap: outside a route the destination is fixed; send to a direct: route that computes it")
	}
	t.scope = s.Within("wireTap " + u.String())
	p, err := New(t.scope, s.Label(u), func(s *route.Scope) (route.Processor, []route.Step, error) {
		observer, err := s.To(u)
		return observer, nil, err
	}, options...)
	if d, ok := p.(*durable); ok {
		t.tap = d.tap
	} else {
		t.tap, _ = p.(*tap)
	}
	t.step = route.Internal(private.Key).Counted(t.scope.Step(p))
	return err
}

// Middleware is a [message.HandlerMiddleware] that copies each message before the handler receives it. By then a
// durable tap has written the copy to disk, and a blocking tap has delivered it to the observer. Every attempt that
// passes through Middleware is copied, so add it before the Retry middleware.
func (t *Tap) Middleware(next message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) ([]*message.Message, error) {
		if err := t.offer(msg.Context(), message.SubscribeTopicFromCtx(msg.Context()), route.FromMessage(msg)); err != nil {
			return nil, err
		}
		return next(msg)
	}
}

// Publisher is a [message.PublisherDecorator] that copies each message after pub has accepted it. The error is always
// nil. Closing the returned Publisher closes pub and leaves the tap open.
func (t *Tap) Publisher(pub message.Publisher) (message.Publisher, error) {
	return publisher{pub, t}, nil
}

type publisher struct {
	message.Publisher
	tap *Tap
}

func (p publisher) Publish(topic string, all ...*message.Message) error {
	copies := make([]*route.Exchange, len(all))
	for i, msg := range all {
		copies[i] = route.FromMessage(msg) // copy before publishing, since a subscriber in this process may modify msg
	}
	if err := p.Publisher.Publish(topic, all...); err != nil {
		return err
	}
	// Do not use the message's context. It often comes from the Timeout middleware, and ended when the handler
	// returned.
	return p.tap.offer(context.Background(), topic, copies...)
}

// offer passes messages to the tap. It fails only if a durable or blocking tap did not accept the copies, as after
// Close.
func (t *Tap) offer(ctx context.Context, topic string, all ...*route.Exchange) error {
	if t.tap.delivery == BestEffort {
		ctx = context.WithoutCancel(ctx)
	}
	for _, ex := range all {
		ex.Origin.Channel = topic
	}
	err := route.Internal(private.Key).Call(ctx, t.scope, t.step, all...)
	if err == nil || t.tap.delivery == BestEffort {
		return nil
	}
	return fmt.Errorf("tap %s did not accept the copy: %w", t.tap.TapID(), err)
}

// Ledger returns the tap's counters, which account for every message that has reached the tap.
func (t *Tap) Ledger() route.Ledger { return t.tap.ledger.Ledger() }

// Close sends the copies that are waiting, within the engine's [route.WithShutdownTimeout], and stops the engine.
func (t *Tap) Close() error { return t.close() }
