package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// Definition is the argument of [Engine.Add]. The builder in package dsl implements it.
type Definition interface {
	Definition() Route
}

// Route describes a route to the engine.
type Route struct {
	// ID names the route in logs and in the names of its consumer group or queue. It defaults to
	// the name of its channel.
	ID string
	// Place is the file and line of the definition.
	Place string
	// From is the URI that the route reads.
	From string
	// Subscription, if set, makes the route an observer of From: see [Endpoints.Observe].
	Subscription string
	// Middleware wraps the route's handler on the Watermill Router.
	Middleware []message.HandlerMiddleware
	// AsHandler makes the route look like an ordinary Watermill handler to its own middleware and the Router's. The
	// middleware then sees one message of a lane at a time, and the errors and panics that no error handler has
	// handled. It sees the sends that end the route as produced messages.
	AsHandler bool
	// Stopped keeps the route from starting until the control bus starts it.
	Stopped bool
	// Tools compiles expressions and creates live taps for the control bus.
	Tools Tools
	// Build returns the steps, and the error handler or nil.
	Build func(*Scope) ([]Step, ErrorHandler, error)
}

// A runningRoute is one built version of a route.
type runningRoute struct {
	graph.Route
	*life
	entrance   *entrance
	scope      *Scope
	steps      *Sequence
	nodes      []*node   // by number
	traced     Processor // the steps within a span, if there is a tracer
	onError    ErrorHandler
	middleware []message.HandlerMiddleware
	asHandler  bool
	stopped    bool        // it starts only on a command from the control bus
	lastSends  []*sendStep // the sends that become produced messages under asHandler
	tools      Tools
	taps       []*tap
	tapNumber  int
	// formerSteps lists the previous version's steps by name. It is set only while this version is being built.
	formerSteps map[string][]*node
}

// newRoute returns a version with no steps yet. former is the previous version, or nil for a new route.
func (c *change) newRoute(def Route, former *runningRoute) *runningRoute {
	r := &runningRoute{middleware: def.Middleware, asHandler: def.AsHandler, stopped: def.Stopped, tools: cmp.Or[Tools](def.Tools, noTools{})}
	r.ID, r.Place, r.Observer, r.Post = def.ID, def.Place, def.Subscription != "", &graph.Post{}
	r.life, r.entrance = newLife(r.ID, c), &entrance{life: newLife(r.ID, c)}
	r.entrance.current.Store(r)
	r.scope = &Scope{engine: c.engine, side: c.engine.main, route: r, life: r.life, place: def.Place, branch: &r.Main}
	if former != nil {
		r.Post, r.formerSteps = former.Post, map[string][]*node{"": former.nodes[:1]}
		for _, n := range former.nodes[1:] {
			r.formerSteps[n.Name] = append(r.formerSteps[n.Name], n)
		}
	}
	return r
}

// reading adds the route's source to the graph as its first step.
func (r *runningRoute) reading(from URI) {
	r.From, r.Channel, r.scope = from, from, r.scope.Within("")
	r.scope.node.Name = "from " + from.String() // named afterwards, so that it inherits the counters of any earlier source
}

// looseRoute returns a temporary route that reads ep. The route is not added to the engine.
func (e *Engine) looseRoute(def Route, ep endpoint) *runningRoute {
	c := e.newChange(Change{}, private.Terms{})
	c.schemas = *e.schemas.Load()
	r := c.newRoute(def, nil)
	r.reading(ep.uri)
	return r
}

// build creates the route's source and steps. It continues after a mistake, in order to report them all. err is the
// error from resolving ep, or nil.
func (r *runningRoute) build(def Route, ep endpoint, err error) error {
	if err == nil && r.entrance.current.Load() == r {
		err = explain(ep.uri, r.open(ep, def.Subscription))
	}
	steps, onError, buildErr := def.Build(r.scope)
	first := ProcessorFunc(admit)
	if pattern := ep.pattern(); pattern != "" && r.HasSource {
		first = func(ctx context.Context, ex *Exchange) error {
			ex.Properties()[PatternProperty] = pattern
			return admit(ctx, ex)
		}
	}
	r.steps, r.formerSteps = r.scope.Sequence(append([]Step{r.scope.Step(first)}, steps...)...), nil
	if r.onError = onError; r.scope.engine.tracer != nil {
		r.traced = r.scope.Traced(Span{RouteSpan, r.ID}, r.within(r.steps))
	}
	return At(def.Place, errors.Join(err, buildErr))
}

// admit is the first step of every route. It fails a message that is unreadable or too large, so that the error handler
// sees this like any other failure.
func admit(_ context.Context, ex *Exchange) error {
	if f := ex.onEntry; f != nil {
		ex.onEntry = nil
		f(ex)
	}
	if ex.flaw != nil {
		return Permanent(ex.flaw)
	}
	// Dead letters are exempt, since the size may be the reason for the dead letter.
	if size, limit := ex.body.Size(), ex.Limits().MessageSize; size > limit && ex.failure == nil {
		return Permanent(fmt.Errorf("the message has %d bytes, above the limit of %d", size, limit))
	}
	return nil
}

func (r *runningRoute) process(ctx context.Context, ex *Exchange, a arrival, answer func(error)) (err error) {
	defer func(outer arrival) { ex.arrived = outer }(ex.arrived)
	ex.arrived, ex.unit.route = a, cmp.Or(ex.unit.route, r)
	if limit := ex.Limits().Depth; ex.depth >= limit {
		return Permanent(fmt.Errorf("routes call each other deeper than the limit of %d levels", limit))
	}
	r.begin(ex)
	start := time.Now()
	if r.traced != nil {
		err = r.traced.Process(ctx, ex)
	} else {
		err = r.run(ctx, ex, r.steps, answer)
	}
	if s := ex.unanswered; s != nil {
		s.routes = append(s.routes, entry{route: r, at: start})
	} else {
		r.Duration.Observe(time.Since(start))
	}
	return err
}

// begin records r as the first route of ex, unless ex has already been in a route.
func (r *runningRoute) begin(ex *Exchange) {
	ex.Origin.Route = cmp.Or(ex.Origin.Route, r.ID)
	r.beginWay(ex)
}

// within returns a processor that runs steps as part of the route, under its error handler.
func (r *runningRoute) within(steps Processor) Processor {
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error { return r.run(ctx, ex, steps, nil) })
}

func (r *runningRoute) run(ctx context.Context, ex *Exchange, steps Processor, answer func(error)) error {
	defer func(caller *runningRoute) { ex.route = caller; ex.depth-- }(ex.route)
	ex.route = r
	ex.depth++
	inner := ex.policy.within(r.onError)
	if !inner.lastResort {
		answer = nil // the caller handles an unresolved failure, so it needs the result
	}
	err := rewindable(ctx, ex, inner, steps, answer)
	if err != nil && r.onError != (passUp{}) {
		return markHandled(err)
	}
	return err
}

// awaitStart makes a message wait while its route is stopped, as it would for a broker that is down.
func (r *runningRoute) awaitStart(ctx context.Context, ex *Exchange) error {
	for stopped, changed := r.Gate.Look(); stopped; stopped, changed = r.Gate.Look() {
		if ex.lane == nil || ex.policy.timeout != 0 {
			return fmt.Errorf("route %s is stopped", r.ID)
		}
		select {
		case <-changed.Done():
		case <-ctx.Done():
			return ctx.Err()
		case <-ex.lane.Closing.Done():
			return errs.ErrAbandoned
		}
	}
	return nil
}

// At adds place, a file and line, to each error joined in err that has no location yet. It returns nil if err is nil.
func At(place string, err error) error {
	return errs.Map(err, func(err error) error {
		if _, placed := errors.AsType[*Mistake](err); placed || place == "" {
			return err
		}
		return &Mistake{Place: place, Err: err}
	})
}
