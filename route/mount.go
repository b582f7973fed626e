package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ThreeDotsLabs/watermill/message"
)

// Mount adds the engine's routes to your own Router, beside its other handlers and under its middleware. Call it
// instead of [Engine.Run]. The engine starts with the Router, and shuts down when the Router is closed or its context
// is cancelled. Give the Router a CloseTimeout above the engine's [WithShutdownTimeout].
func (e *Engine) Mount(router *message.Router) error {
	routes := e.allRoutes()
	if !e.hasSources() {
		return errors.Join(e.Check(), errors.New("no route reads a source, so there is no handler to mount; use Run"))
	} else if i := slices.IndexFunc(routes, (*runningRoute).isTransactional); i >= 0 {
		return At(routes[i].Place, errMiddleware)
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
	return slices.ContainsFunc(e.allRoutes(), func(r *runningRoute) bool { return r.HasSource })
}

func (r *runningRoute) needsRouter() bool { return len(r.middleware) > 0 || r.asHandler }

// mounting is the Router that an engine's routes run on, with their handlers.
type mounting struct {
	*message.Router
	hasAll      bool // every route runs on the Router; if false, only routes with middleware do
	onSubscribe func(context.Context)
	handlers    map[handlerKey]*routerHandler
}

type handlerKey struct {
	routeID   string
	asHandler bool
}

// A routerHandler is the Router handler for every version of a route. It remains, idle, when the route is removed,
// since a Router closes itself when its last handler stops.
type routerHandler struct {
	engine     *Engine
	out        chan *message.Message
	subscribed chan struct{}
	in         atomic.Pointer[Intake] // the intake of the latest source
}

func (h *routerHandler) route() *runningRoute { return h.in.Load().entrance.current.Load() }

// mount starts the engine and adds its routes to the Router. Unless all is set, it adds only the routes with
// middleware.
func (e *Engine) mount(router *message.Router, all bool, onSubscribe func(context.Context)) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	if err := e.start(); err != nil {
		return err
	}
	e.router = mounting{router, all, onSubscribe, map[handlerKey]*routerHandler{}}
	for _, r := range e.allRoutes() {
		e.handlerOf(r)
	}
	return nil
}

// handlerOf returns a route's handler, and adds one to the Router if necessary. It returns nil if the route does not
// run on the Router. The caller holds e.changing.
func (e *Engine) handlerOf(r *runningRoute) *routerHandler {
	m, key, name := &e.router, handlerKey{r.ID, r.asHandler}, r.ID
	if !r.HasSource || !m.hasAll && !r.needsRouter() {
		return nil
	} else if h := m.handlers[key]; h != nil {
		return h
	}
	for n := 2; e.serving && m.Handlers()[name] != nil; n++ { // the Router panics on a duplicate name
		name = fmt.Sprint(r.ID, "-", n)
	}
	h := &routerHandler{engine: e, out: make(chan *message.Message), subscribed: make(chan struct{})}
	if m.handlers[key] = h; r.asHandler {
		m.AddHandler(name, r.ChannelName(), subscriber{h}, r.ID, publisher{h}, func(msg *message.Message) ([]*message.Message, error) {
			return h.in.Load().handleAsStock(msg)
		}).AddMiddleware(h.middleware)
	} else {
		m.AddConsumerHandler(name, r.ChannelName(), subscriber{h}, func(msg *message.Message) error { return h.in.Load().handle(msg) }).AddMiddleware(h.middleware)
	}
	if e.serving {
		e.main.Report("the Router", m.RunHandlers(context.Background())) // the handler ends when its channel is closed
	}
	return h
}

// middleware applies the middleware of the route's current version.
func (h *routerHandler) middleware(next message.HandlerFunc) message.HandlerFunc {
	var mu sync.Mutex
	var version *runningRoute
	var wrapped message.HandlerFunc
	current := func() message.HandlerFunc {
		mu.Lock()
		defer mu.Unlock()
		if r := h.route(); r != version {
			version, wrapped = r, next
			for _, wrap := range slices.Backward(r.middleware) {
				wrapped = wrap(wrapped)
			}
		}
		return wrapped
	}
	return func(msg *message.Message) ([]*message.Message, error) { return current()(msg) }
}

func (m *mounting) close() {
	for _, h := range m.handlers {
		close(h.out)
	}
}

type subscriber struct{ *routerHandler }

func (s subscriber) Subscribe(ctx context.Context, _ string) (<-chan *message.Message, error) {
	close(s.subscribed)
	s.engine.router.onSubscribe(ctx)
	return s.out, nil
}

// Close waits for the engine to drain. An ordinary Watermill Subscriber would cancel the messages in flight, and lose
// their acknowledgements.
func (s subscriber) Close() error {
	s.engine.host.StopIntake()
	<-s.engine.stopped
	return nil
}
