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

// Tap is a wire tap for Watermill handlers and publishers that are no part of a route. One can serve many of them, and each
// copy names the topic that it was taken from.
type Tap struct {
	scope *route.Scope
	step  route.Processor
	tap   *tap
	close func() error
}

// Open starts a tap that sends its copies to uri. It runs engine, which needs the component for that URI, and for a [Durable]
// tap a state layer. The engine's health, metrics and control bus then cover the tap. It does not wait for the observer.
//
// Close the tap after the Router. If it sends through a Publisher of yours, that must not be one which the Router closes.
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

// Middleware is a [message.HandlerMiddleware] that copies each message before its handler gets it. A durable tap has the copy
// on disk by then, and a blocking one at the observer. A message that is delivered again is copied again, so add it before Retry.
func (t *Tap) Middleware(next message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) ([]*message.Message, error) {
		if err := t.offer(msg.Context(), message.SubscribeTopicFromCtx(msg.Context()), route.FromMessage(msg)); err != nil {
			return nil, err
		}
		return next(msg)
	}
}

// Publisher is a [message.PublisherDecorator] that copies each message which pub has taken. It never fails. Closing the
// result closes pub, and leaves the tap open.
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
		copies[i] = route.FromMessage(msg) // now, since a subscriber in this process may edit it
	}
	if err := p.Publisher.Publish(topic, all...); err != nil {
		return err
	}
	// A produced message often has the context of a Timeout, which has ended with the handler.
	return p.tap.offer(context.Background(), topic, copies...)
}

// offer fails only if a tap that loses nothing has not taken the copies, as after Close.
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
	return fmt.Errorf("tap %s has not taken the copy: %w", t.tap.TapID(), err)
}

// Ledger accounts for every message that has reached the tap.
func (t *Tap) Ledger() route.Ledger { return t.tap.ledger.Ledger() }

// Close sends the copies that are waiting, within the engine's [route.WithShutdownTimeout], and stops the engine.
func (t *Tap) Close() error { return t.close() }
