package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/errs"
)

// The actions of [Engine.Control].
const (
	// StartRoute and StopRoute have a route as their target. A source that is stopped finishes what is
	// in flight. Messages for a route that is called wait, and a caller of [Engine.Send] gets an error.
	StartRoute Action = "start"
	StopRoute  Action = "stop"
	// EnableTap and DisableTap switch a tap. What reaches one that is off counts as filtered.
	EnableTap  Action = "enable"
	DisableTap Action = "disable"
	// FilterTap gives a tap a condition in expr, and SampleTap a share such as 10%, in the place of its
	// own. An empty value brings that back.
	FilterTap Action = "filter"
	SampleTap Action = "sample"
	// DetourOn and DetourOff switch a detour.
	DetourOn  Action = "on"
	DetourOff Action = "off"
)

func isOrder(a Action) bool {
	return slices.Contains([]Action{StartRoute, StopRoute, EnableTap, DisableTap, FilterTap, SampleTap, DetourOn, DetourOff}, a)
}

var (
	// ErrNotFound is the error of an order for a route, tap, detour or stuck message that is not there.
	ErrNotFound = errs.ErrNotFound
	// ErrInvalid is the error of an order that is wrong in itself.
	ErrInvalid = errs.ErrInvalid
)

func (e *Engine) route(id string) (*runningRoute, error) {
	return errs.Find("route", id, e.routes, func(r *runningRoute) string { return r.ID })
}

func (e *Engine) tap(id string) (*tap, error) {
	return errs.Find("tap", id, e.taps, func(t *tap) string { return t.ID })
}

// Control carries out an order in the name of who, once it is in the audit log. With a state layer
// it outlasts a restart, and reaches the other instances within about a second.
func (e *Engine) Control(ctx context.Context, who string, c Command) error {
	return e.ControlAll(ctx, who, c)
}

// ControlAll is [Engine.Control] for orders that belong together. If one is refused, none is carried out.
func (e *Engine) ControlAll(ctx context.Context, who string, orders ...Command) error {
	for _, c := range orders {
		if _, err := e.prepare(c); err != nil {
			return err
		}
	}
	return e.audit.Record(ctx, who, orders...)
}

// carryOut is given each entry of the audit log, and reports whether it is an order.
func (e *Engine) carryOut(c Command) bool {
	if name, ok := strings.CutPrefix(c.Target, "spool "); ok && c.Action == spool.ErasedAction && e.spools[name] != nil {
		e.spools[name].Reread()
	}
	// An error means that it is no order, or one for routes that this instance does not have.
	if apply, err := e.prepare(c); err == nil {
		apply()
	}
	return isOrder(c.Action)
}

// prepare checks an order, and returns the function that carries it out.
func (e *Engine) prepare(c Command) (apply func(), err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch c.Action {
	case StartRoute, StopRoute:
		r, err := e.route(c.Target)
		return func() { r.Gate.Set(c.Action == StopRoute) }, err
	case DetourOn, DetourOff:
		on, err := e.graph.Detour(c.Target)
		return func() { on.Store(c.Action == DetourOn) }, err
	case EnableTap, DisableTap, FilterTap, SampleTap:
		t, err := e.tap(c.Target)
		if err != nil {
			return nil, err
		}
		return t.prepare(c)
	}
	return nil, errs.Invalid(fmt.Errorf("unknown action %q", c.Action))
}

// TapSettings is what the control bus has changed about a tap.
type TapSettings struct {
	Disabled bool
	// When and Percent are nil while the tap's own are in force.
	When    Expression
	Percent *float64

	whenText string
}

// TapSettings returns those of the tap whose copies run in this scope.
func (s *Scope) TapSettings() *TapSettings { return s.side.settings.Load() }

func (t *tap) prepare(c Command) (apply func(), err error) {
	s := *t.side.settings.Load()
	switch {
	case t.live != nil && c.Action == DisableTap:
		return t.detach, nil
	case t.live != nil:
		err = errors.New("a live tap can only be disabled, which ends it")
	case c.Action == FilterTap:
		if s.When, s.whenText = nil, c.Value; c.Value != "" {
			s.When, err = t.route.tools.Expr(c.Value)
		}
	case c.Action == SampleTap:
		if s.Percent = nil; c.Value != "" {
			s.Percent = new(float64)
			*s.Percent, err = option.Percent(c.Value)
		}
	default:
		s.Disabled = c.Action == DisableTap
	}
	if err != nil {
		return nil, errs.Invalid(err)
	}
	return func() { t.side.settings.Store(&s) }, nil
}

// Switch returns the flag of a detour. Steps that give the same name share it, and the first decides
// how it starts.
func (s *Scope) Switch(name string, on bool) *atomic.Bool {
	return s.engine.graph.AddDetour(&s.node.Node, name, on)
}

// Detours says of each whether it is on.
func (e *Engine) Detours() map[string]bool { return e.graph.Detours() }

// Engine returns the engine, for a component that controls it.
func (s *Scope) Engine() *Engine { return s.engine }

// Tools makes, while a route runs, what only its builder knows how to.
type Tools interface {
	// Expr compiles an operator's predicate, and refuses one that could be costly.
	Expr(source string) (Expression, error)
	// Simple compiles a template in that language.
	Simple(source string) (Expression, error)
	// Tap returns a best-effort tap, with the ID, owner and destination of info, whose copies
	// go through steps to the observer.
	Tap(s *Scope, info TapInfo, observer Processor, steps []Step) (Processor, error)
}

// noTools stands in for those of a route that was made without the builder.
type noTools struct{}

var errNoTools = errors.New("this needs a route from package dsl")

func (noTools) Expr(string) (Expression, error)                           { return nil, errNoTools }
func (noTools) Simple(string) (Expression, error)                         { return nil, errNoTools }
func (noTools) Tap(*Scope, TapInfo, Processor, []Step) (Processor, error) { return nil, errNoTools }

// Expr compiles a predicate in expr, and refuses one that could be costly.
func (e *Engine) Expr(source string) (Expression, error) {
	if len(e.routes) == 0 {
		return nil, errors.New("the engine has no route whose builder could compile it")
	}
	return e.routes[0].scope.Expr(source)
}

// Expr is [Engine.Expr] while a route is built.
func (s *Scope) Expr(source string) (Expression, error) { return s.route.tools.Expr(source) }

// Simple compiles a template in Camel's Simple language, while a route is built.
func (s *Scope) Simple(source string) (Expression, error) {
	if s.route == nil {
		return nil, errors.New("an expression needs an endpoint that is fixed, and in a route")
	}
	return s.route.tools.Simple(source)
}
