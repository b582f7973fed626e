package route

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ThreeDotsLabs/watermill/message"
)

// Mount puts the engine's routes on a Router of your own, beside its other handlers and under its
// middleware. It takes the place of [Engine.Run]: the engine starts with the Router, and closing
// the Router or ending its context shuts the engine down. Give the Router a CloseTimeout above the
// engine's [WithShutdownTimeout].
func (e *Engine) Mount(router *message.Router) error {
	if !e.hasSources() {
		return errors.Join(e.Check(), errors.New("no route reads a source, so there is no handler to mount; use Run"))
	} else if i := slices.IndexFunc(e.routes, (*runningRoute).isTransactional); i >= 0 {
		return At(e.routes[i].Place, errMiddleware)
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

func (r *runningRoute) needsRouter() bool { return len(r.middleware) > 0 || r.asHandler }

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
		if e.intakes = append(e.intakes, in); !all && !r.needsRouter() {
			close(in.subscribed)
			continue
		}
		in.out = make(chan *message.Message)
		if from := (subscriber{in, onSubscribe}); r.asHandler {
			router.AddHandler(r.ID, r.ChannelName(), from, r.ID, publisher{r}, r.handleAsStock).AddMiddleware(r.middleware...)
		} else {
			router.AddConsumerHandler(r.ID, r.ChannelName(), from, r.handle).AddMiddleware(r.middleware...)
		}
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
