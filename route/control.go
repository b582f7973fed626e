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
	// StartRoute and StopRoute have a route's ID as their target. A stopped source finishes its messages in flight.
	// Messages that other routes send to a stopped route wait, and a caller of [Engine.Send] gets an error.
	StartRoute Action = "start"
	StopRoute  Action = "stop"
	// EnableTap and DisableTap switch a tap on and off. Messages that reach a disabled tap count as filtered.
	EnableTap  Action = "enable"
	DisableTap Action = "disable"
	// FilterTap overrides a tap's condition with one in the expr language. SampleTap overrides its sampling rate with a
	// percentage such as 10%. An empty value restores the tap's own setting.
	FilterTap Action = "filter"
	SampleTap Action = "sample"
	// DetourOn and DetourOff switch a detour.
	DetourOn  Action = "on"
	DetourOff Action = "off"
)

func isCommand(a Action) bool {
	return slices.Contains([]Action{StartRoute, StopRoute, EnableTap, DisableTap, FilterTap, SampleTap, DetourOn, DetourOff}, a)
}

var (
	// ErrNotFound is returned for a command whose route, tap, detour or stuck message does not exist.
	ErrNotFound = errs.ErrNotFound
	// ErrInvalid is returned for a malformed command.
	ErrInvalid = errs.ErrInvalid
)

// Control records a command in the audit log under the name who, and then applies it. With a state layer the command
// survives a restart, and reaches the other instances within about a second.
func (e *Engine) Control(ctx context.Context, who string, c Command) error {
	return e.ControlAll(ctx, who, c)
}

// ControlAll is like [Engine.Control] for several commands. If any of them is refused, none is applied.
func (e *Engine) ControlAll(ctx context.Context, who string, commands ...Command) error {
	for _, c := range commands {
		if err := e.checkCommand(c); err != nil {
			return err
		}
	}
	return e.audit.Record(ctx, who, commands...)
}

// carryOut applies an entry of the audit log, and reports whether the entry is a control command.
func (e *Engine) carryOut(c Command) bool {
	if name, ok := strings.CutPrefix(c.Target, "spool "); ok && c.Action == spool.ErasedAction {
		if sp, ok := e.spools.Get(name); ok {
			sp.spool.Reread()
		}
	}
	if !isCommand(c.Action) {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.commands[settingOf(c)] = c
	if apply, err := e.prepare(c); err == nil { // an error means that this instance does not have the target
		apply()
	}
	return true
}

// A settingKey identifies the setting that a command changes. Opposite actions share a kind: for example, StartRoute is
// also the kind of StopRoute.
type settingKey struct {
	kind   Action
	target string
}

func settingOf(c Command) settingKey {
	pairs := map[Action]Action{StopRoute: StartRoute, DisableTap: EnableTap, DetourOff: DetourOn}
	return settingKey{cmp.Or(pairs[c.Action], c.Action), c.Target}
}

// applySettings applies the operators' earlier commands to a new version of a route, as a restart would. The caller
// holds e.mu.
func (e *Engine) applySettings(r *runningRoute) {
	command, given := e.commands[settingKey{StartRoute, r.ID}]
	r.Gate.Set(given && command.Action == StopRoute || !given && r.stopped)
	for name, on := range r.detours {
		if command, given := e.commands[settingKey{DetourOn, name}]; given {
			on.Store(command.Action == DetourOn)
		}
	}
	for _, t := range r.taps {
		for _, kind := range []Action{EnableTap, FilterTap, SampleTap} {
			if command, given := e.commands[settingKey{kind, t.ID}]; given {
				if apply, err := t.prepare(command); err == nil { // the command was validated when it was given
					apply()
				}
			}
		}
	}
}

func (e *Engine) afterCommands(ctx context.Context) {
	for _, l := range e.lives() {
		for _, follow := range l.afterCommands {
			follow(ctx)
		}
	}
}

func (e *Engine) checkCommand(c Command) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.prepare(c)
	return err
}

// prepare validates a command, and returns the function that applies it. The caller holds e.mu.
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

// TapSettings contains the settings of a tap that operators have overridden through the control bus.
type TapSettings struct {
	Disabled bool
	// When and Percent are nil unless they override the tap's own settings.
	When    Expression
	Percent *float64

	whenText string
}

// TapSettings returns the overridden settings of the tap whose copies run in this scope.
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

// Switch returns the flag that turns the named detour on and off. Steps that use the same name share one flag, and the
// first of them sets its initial value.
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

// detourFlags returns the flags of all detours, by name. The caller holds e.mu.
func (e *Engine) detourFlags() map[string]*atomic.Bool {
	all := map[string]*atomic.Bool{}
	for _, r := range e.routes {
		maps.Copy(all, r.detours)
	}
	return all
}

// Detours reports, by name, whether each detour is on.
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

// Tools lets the engine compile expressions and create live taps at run time. The route's builder provides it, because
// package route cannot import the packages that implement them.
type Tools interface {
	// Expr compiles an operator's predicate. It refuses a predicate that could be expensive to evaluate.
	Expr(source string) (Expression, error)
	// Simple compiles a template in Camel's Simple language.
	Simple(source string) (Expression, error)
	// Tap returns a best-effort tap, with the ID, owner and destination of info, whose copies
	// go through steps to the observer.
	Tap(s *Scope, info TapInfo, observer Processor, steps []Step) (Processor, error)
}

// noTools is the [Tools] of a route that was created without the builder.
type noTools struct{}

var errNoTools = errors.New("this needs a route from package dsl")

func (noTools) Expr(string) (Expression, error)                           { return nil, errNoTools }
func (noTools) Simple(string) (Expression, error)                         { return nil, errNoTools }
func (noTools) Tap(*Scope, TapInfo, Processor, []Step) (Processor, error) { return nil, errNoTools }

// Expr compiles a predicate in the expr language. It refuses a predicate that could be expensive to evaluate.
func (e *Engine) Expr(source string) (Expression, error) {
	routes := e.allRoutes()
	if len(routes) == 0 {
		return nil, errors.New("the engine needs at least one route to compile an expression")
	}
	return routes[0].scope.Expr(source)
}

// Expr is like [Engine.Expr], for use while a route is being built.
func (s *Scope) Expr(source string) (Expression, error) { return s.route.tools.Expr(source) }

// Simple compiles a template in Camel's Simple language, for use while a route is being built.
func (s *Scope) Simple(source string) (Expression, error) {
	if s.route == nil {
		return nil, errors.New("an expression can be used only in an endpoint that is part of a route, and whose URI is not computed")
	}
	return s.route.tools.Simple(source)
}
