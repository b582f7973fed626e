package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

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

// A runningRoute is a route as it has been built.
type runningRoute struct {
	graph.Route
	scope      *Scope
	steps      *Sequence
	nodes      []*node   // by number
	traced     Processor // the steps within a span, if there is a tracer
	onError    ErrorHandler
	source     Source // nil for a route that is called within the process
	reads      Source // source, or what that wraps
	middleware []message.HandlerMiddleware
	asHandler  bool
	lastSends  []*sendStep // that become produced messages
	tools      Tools
	taps       int
}

func (e *Engine) newRoute(def Route, from URI) *runningRoute {
	r := &runningRoute{middleware: def.Middleware, asHandler: def.AsHandler, tools: cmp.Or[Tools](def.Tools, noTools{})}
	r.Place, r.From, r.Channel, r.Observer = def.Place, from, from, def.Subscription != ""
	r.Gate.Set(def.Stopped)
	r.scope = (&Scope{engine: e, side: e.main, route: r, place: def.Place, branch: &r.Main}).Within("from " + from.String())
	return r
}

// add builds a route. It goes on past a mistake, so as to report them all.
func (e *Engine) add(def Route) error {
	u, err := ParseURI(def.From)
	var ep endpoint
	if err == nil {
		ep, err = e.resolve(u, nil)
	}
	r := e.newRoute(def, ep.uri)
	nameErr := e.graph.Name(&r.Route, def.ID)
	if err == nil {
		err = explain(ep.uri, r.open(ep, def.Subscription))
	}
	steps, onError, buildErr := def.Build(r.scope)
	entrance := ProcessorFunc(admit)
	if pattern := ep.pattern(); pattern != "" && r.HasSource {
		entrance = func(ctx context.Context, ex *Exchange) error {
			ex.Properties()[PatternProperty] = pattern
			return admit(ctx, ex)
		}
	}
	r.steps = r.scope.Sequence(append([]Step{r.scope.Step(entrance)}, steps...)...)
	if r.onError = onError; e.tracer != nil {
		r.traced = r.scope.Traced(Span{RouteSpan, r.ID}, r.within(r.steps))
	}
	e.routes = append(e.routes, r)
	e.graph.Add(&r.Route)
	return At(def.Place, errors.Join(nameErr, err, buildErr))
}

func (r *runningRoute) open(ep endpoint, subscription string) (err error) {
	switch {
	case subscription != "" && ep.observe == nil:
		err = errors.New("this scheme cannot give an observer a subscription of its own")
	case subscription != "":
		r.source, err = ep.observe(r.scope, ep.options, subscription)
	case ep.from != nil && (ep.standsFor == nil || r.needsRouter()):
		r.source, err = ep.from(r.scope, ep.options)
	case ep.bind == nil:
		err = errors.New("messages can be sent to this scheme, but it cannot start a route")
	case r.needsRouter():
		err = errors.New("middleware needs a route that reads from outside the process")
	default:
		err = ep.bind(r.scope, ep.options, r)
	}
	if r.HasSource = r.source != nil; r.reads == nil {
		r.noteReads(r.source)
	}
	if r.isTransactional() && r.needsRouter() {
		return errors.Join(err, errMiddleware)
	}
	return err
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

// Process runs the route for a caller.
func (r *runningRoute) Process(ctx context.Context, ex *Exchange) error {
	return runLast(ctx, ex, r, nil)
}

func (r *runningRoute) process(ctx context.Context, ex *Exchange, a arrival, answer func(error)) (err error) {
	defer func(outer arrival) { ex.arrived = outer }(ex.arrived)
	ex.arrived, ex.unit.route = a, cmp.Or(ex.unit.route, r)
	if limit := ex.Limits().Depth; ex.depth >= limit {
		return Permanent(fmt.Errorf("routes call each other deeper than the limit of %d levels", limit))
	}
	ex.Origin.Route = cmp.Or(ex.Origin.Route, r.ID)
	r.beginWay(ex)
	if r.source == nil && r.Gate.Stopped() {
		if err := r.awaitStart(ctx, ex); err != nil {
			return err
		}
	}
	start := time.Now()
	if r.traced != nil {
		err = r.traced.Process(ctx, ex)
	} else {
		err = r.run(ctx, ex, r.steps, answer)
	}
	if s := ex.unanswered; s != nil {
		s.routes = append(s.routes, entry{r, start})
	} else {
		r.Duration.Observe(time.Since(start))
	}
	return err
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
