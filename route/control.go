package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/option"
)

// Action is what a [Command] does.
type Action string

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

func (a Action) isOrder() bool {
	return slices.Contains([]Action{StartRoute, StopRoute, EnableTap, DisableTap, FilterTap, SampleTap, DetourOn, DetourOff}, a)
}

// Command is an order to the control bus.
type Command struct {
	Action Action `json:"action"`
	Target string `json:"target"`
	Value  string `json:"value,omitempty"`
}

var (
	// ErrNotFound is the error of an order for a route, tap, detour or stuck message that is not there.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is the error of an order that is wrong in itself.
	ErrInvalid = errors.New("invalid")
)

// A refusal is one of those two errors, with a text of its own.
type refusal struct {
	error
	kind error
}

func (r refusal) Is(target error) bool { return target == r.kind }

func invalid(err error) error { return refusal{err, ErrInvalid} }

func find[T any](kind, name string, all []T, nameOf func(T) string) (found T, err error) {
	names := make([]string, len(all))
	for i, each := range all {
		if names[i] = nameOf(each); names[i] == name {
			return each, nil
		}
	}
	return found, refusal{option.Unknown(kind, name, names), ErrNotFound}
}

func (e *Engine) route(id string) (*runningRoute, error) {
	return find("route", id, e.routes, func(r *runningRoute) string { return r.id })
}

func (e *Engine) tap(id string) (*tap, error) {
	return find("tap", id, e.taps, func(t *tap) string { return t.ID })
}

// Control carries out an order in the name of who, once it is in the audit log. With a state layer
// it outlasts a restart, and reaches the other instances within about a second.
func (e *Engine) Control(ctx context.Context, who string, c Command) error {
	return e.ControlAll(ctx, who, c)
}

// ControlAll is [Engine.Control] for orders that belong together. If one is refused, none is carried out.
func (e *Engine) ControlAll(ctx context.Context, who string, orders ...Command) error {
	entries := make([]storedEntry, len(orders))
	for i, c := range orders {
		if _, err := e.prepare(c); err != nil {
			return err
		}
		entries[i] = newEntry(who, c)
	}
	return e.record(ctx, entries...)
}

// prepare checks an order, and returns the function that carries it out.
func (e *Engine) prepare(c Command) (apply func(), err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch c.Action {
	case StartRoute, StopRoute:
		r, err := e.route(c.Target)
		return func() { r.gate.set(c.Action == StopRoute) }, err
	case DetourOn, DetourOff:
		_, err := find("detour", c.Target, slices.Collect(maps.Keys(e.switches)), func(name string) string { return name })
		return func() { e.switches[c.Target].Store(c.Action == DetourOn) }, err
	case EnableTap, DisableTap, FilterTap, SampleTap:
		t, err := e.tap(c.Target)
		if err != nil {
			return nil, err
		}
		return t.prepare(c)
	}
	return nil, invalid(fmt.Errorf("unknown action %q", c.Action))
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
			s.When, err = t.node.route.tools.Expr(c.Value)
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
		return nil, invalid(err)
	}
	return func() { t.side.settings.Store(&s) }, nil
}

// Switch returns the flag of a detour. Steps that give the same name share it, and the first decides
// how it starts.
func (s *Scope) Switch(name string, on bool) *atomic.Bool {
	if s.node.detour = name; s.engine.switches[name] == nil {
		s.engine.switches[name] = new(atomic.Bool)
		s.engine.switches[name].Store(on)
	}
	return s.engine.switches[name]
}

// Detours says of each whether it is on.
func (e *Engine) Detours() map[string]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := map[string]bool{}
	for name, on := range e.switches {
		all[name] = on.Load()
	}
	return all
}

// Engine returns the engine, for a component that controls it.
func (s *Scope) Engine() *Engine { return s.engine }
