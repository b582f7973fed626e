package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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

// Control carries out an order in the name of who, once it is in the audit log. With a state layer
// it outlasts a restart, and reaches the other instances within about a second.
func (e *Engine) Control(ctx context.Context, who string, c Command) error {
	return e.ControlAll(ctx, who, c)
}

// ControlAll is [Engine.Control] for orders that belong together. If one is refused, none is carried out.
func (e *Engine) ControlAll(ctx context.Context, who string, orders ...Command) error {
	for _, c := range orders {
		if err := e.checkOrder(c); err != nil {
			return err
		}
	}
	return e.audit.Record(ctx, who, orders...)
}

// carryOut is given each entry of the audit log, and reports whether it is an order.
func (e *Engine) carryOut(c Command) bool {
	if name, ok := strings.CutPrefix(c.Target, "spool "); ok && c.Action == spool.ErasedAction {
		if sp, ok := e.spools.Get(name); ok {
			sp.spool.Reread()
		}
	}
	if !isOrder(c.Action) {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.orders[subjectOf(c)] = c
	if apply, err := e.prepare(c); err == nil { // else it is for routes that this instance does not have
		apply()
	}
	return true
}

// An orderSubject is what an order sets. kind is the first action of a pair, such as StartRoute for StopRoute too.
type orderSubject struct {
	kind   Action
	target string
}

func subjectOf(c Command) orderSubject {
	pairs := map[Action]Action{StopRoute: StartRoute, DisableTap: EnableTap, DetourOff: DetourOn}
	return orderSubject{cmp.Or(pairs[c.Action], c.Action), c.Target}
}

// obey gives a new version the settings that have been ordered, as a restart would. It needs the engine's lock.
func (e *Engine) obey(r *runningRoute) {
	order, given := e.orders[orderSubject{StartRoute, r.ID}]
	r.Gate.Set(given && order.Action == StopRoute || !given && r.stopped)
	for name, on := range r.detours {
		if order, given := e.orders[orderSubject{DetourOn, name}]; given {
			on.Store(order.Action == DetourOn)
		}
	}
	for _, t := range r.taps {
		for _, kind := range []Action{EnableTap, FilterTap, SampleTap} {
			if order, given := e.orders[orderSubject{kind, t.ID}]; given {
				if apply, err := t.prepare(order); err == nil { // it was checked when it was given
					apply()
				}
			}
		}
	}
}

func (e *Engine) afterOrders(ctx context.Context) {
	for _, l := range e.lives() {
		for _, follow := range l.afterOrders {
			follow(ctx)
		}
	}
}

func (e *Engine) checkOrder(c Command) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.prepare(c)
	return err
}

// prepare checks an order, and returns the function that carries it out. It needs the engine's lock.
func (e *Engine) prepare(c Command) (apply func(), err error) {
	switch c.Action {
	case StartRoute, StopRoute:
		r, err := e.route(c.Target)
		return func() { r.Gate.Set(c.Action == StopRoute) }, err
	case DetourOn, DetourOff:
		flags := e.detourFlags()
		_, err := errs.Find("detour", c.Target, slices.Collect(maps.Keys(flags)), func(name string) string { return name })
		return func() { flags[c.Target].Store(c.Action == DetourOn) }, err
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
	flag, shared := s.engine.detours.Planned(name)
	if !shared {
		flag = new(atomic.Bool)
		flag.Store(on)
	}
	if s.node.Detour = name; s.life.detours == nil {
		s.life.detours = map[string]*atomic.Bool{}
	}
	s.life.detours[name] = flag
	s.engine.detours.Add(s.life.Owner, name, flag)
	return flag
}

// detourFlags needs the engine's lock.
func (e *Engine) detourFlags() map[string]*atomic.Bool {
	all := map[string]*atomic.Bool{}
	for _, r := range e.routes {
		maps.Copy(all, r.detours)
	}
	return all
}

// Detours says of each whether it is on.
func (e *Engine) Detours() map[string]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := map[string]bool{}
	for name, on := range e.detourFlags() {
		all[name] = on.Load()
	}
	return all
}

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
	routes := e.allRoutes()
	if len(routes) == 0 {
		return nil, errors.New("the engine has no route whose builder could compile it")
	}
	return routes[0].scope.Expr(source)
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
