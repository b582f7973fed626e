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

// Definition is what [Engine.Add] takes. The builder in package dsl is one.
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
	// AsHandler gives that middleware, and the Router's own, what a stock handler would: one message of a lane at a
	// time, the errors and panics that no error handler has taken, and the sends that end the route as produced messages.
	AsHandler bool
	// Stopped keeps the route from starting until the control bus starts it.
	Stopped bool
	// Tools serves the control bus.
	Tools Tools
	// Build returns the steps, and the error handler or nil.
	Build func(*Scope) ([]Step, ErrorHandler, error)
}

// A runningRoute is one version of a route, as it has been built.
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
	stopped    bool        // until the control bus starts it
	lastSends  []*sendStep // that become produced messages
	tools      Tools
	taps       []*tap
	tapNumber  int
	// formerSteps has the steps of the version before, by name, while this one is built.
	formerSteps map[string][]*node
}

// newRoute returns a version with no steps yet. former is nil for a route's first.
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

// reading makes the route's source its first step.
func (r *runningRoute) reading(from URI) {
	r.From, r.Channel, r.scope = from, from, r.scope.Within("")
	r.scope.node.Name = "from " + from.String() // only now, so that it has the counts of any source before it
}

// looseRoute returns a route that reads ep, and is none of the engine's.
func (e *Engine) looseRoute(def Route, ep endpoint) *runningRoute {
	c := e.newChange(Change{}, private.Terms{})
	c.schemas = *e.schemas.Load()
	r := c.newRoute(def, nil)
	r.reading(ep.uri)
	return r
}

// build goes on past a mistake, so as to report them all. err is that of ep, or nil.
func (r *runningRoute) build(def Route, ep endpoint, err error) error {
	if err == nil && r.entrance.current.Load() == r {
		err = explain(ep.uri, r.open(ep, def.Subscription))
	}
	steps, onError, buildErr := def.Build(r.scope)
	door := ProcessorFunc(admit)
	if pattern := ep.pattern(); pattern != "" && r.HasSource {
		door = func(ctx context.Context, ex *Exchange) error {
			ex.Properties()[PatternProperty] = pattern
			return admit(ctx, ex)
		}
	}
	r.steps, r.formerSteps = r.scope.Sequence(append([]Step{r.scope.Step(door)}, steps...)...), nil
	if r.onError = onError; r.scope.engine.tracer != nil {
		r.traced = r.scope.Traced(Span{RouteSpan, r.ID}, r.within(r.steps))
	}
	return At(def.Place, errors.Join(err, buildErr))
}

// admit is the first step of every route, so that a message refused at the door reaches the error
// handler like any other failure.
func admit(_ context.Context, ex *Exchange) error {
	if f := ex.onEntry; f != nil {
		ex.onEntry = nil
		f(ex)
	}
	if ex.flaw != nil {
		return Permanent(ex.flaw)
	}
	// A dead letter may be the very message that is too large.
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

// begin notes the route as the first of ex, unless that has been in another.
func (r *runningRoute) begin(ex *Exchange) {
	ex.Origin.Route = cmp.Or(ex.Origin.Route, r.ID)
	r.beginWay(ex)
}

// within returns steps as a part of the route, under its error handler.
func (r *runningRoute) within(steps Processor) Processor {
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error { return r.run(ctx, ex, steps, nil) })
}

func (r *runningRoute) run(ctx context.Context, ex *Exchange, steps Processor, answer func(error)) error {
	defer func(caller *runningRoute) { ex.route = caller; ex.depth-- }(ex.route)
	ex.route = r
	ex.depth++
	inner := ex.policy.within(r.onError)
	if !inner.lastResort {
		answer = nil // a failure that stands is the caller's to handle
	}
	err := rewindable(ctx, ex, inner, steps, answer)
	if err != nil && r.onError != (passUp{}) {
		return markHandled(err)
	}
	return err
}

// awaitStart keeps a message for a stopped route waiting, as it would for a broker that is down.
func (r *runningRoute) awaitStart(ctx context.Context, ex *Exchange) error {
	for stopped, changed := r.Gate.Look(); stopped; stopped, changed = r.Gate.Look() {
		if ex.lane == nil || ex.policy.patience != 0 {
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

// At gives a place to each error joined in err that has none yet. It returns nil for nil.
func At(place string, err error) error {
	return errs.Map(err, func(err error) error {
		if _, placed := errors.AsType[*Mistake](err); placed || place == "" {
			return err
		}
		return &Mistake{Place: place, Err: err}
	})
}
