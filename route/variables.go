package route

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/clone"
	"github.com/sakia-go/sakia/internal/option"
)

// sharedName returns the engine's name for a variable that Camel keeps outside the exchange.
func (ex *Exchange) sharedName(name string) (string, bool) {
	if rest, ok := strings.CutPrefix(name, "route:"); ok && !strings.Contains(rest, ":") {
		name = "route:" + ex.RouteID() + ":" + rest
	}
	return name, ex.scope != nil && (strings.HasPrefix(name, "global:") || strings.HasPrefix(name, "route:"))
}

// Variable returns a variable, or nil. One named global:NAME or route:NAME is shared by the
// exchanges of the engine or of the route, in memory.
func (ex *Exchange) Variable(name string) any {
	if name, shared := ex.sharedName(name); shared {
		v, _ := ex.scope.engine.variables.Load(name)
		return clone.Value(v)
	}
	return ex.variables[name]
}

// SetVariable sets a variable, as [Exchange.Variable] names them. Nil removes it.
func (ex *Exchange) SetVariable(name string, v any) {
	switch name, shared := ex.sharedName(name); {
	case shared:
		ex.scope.engine.variables.Store(name, clone.Value(v))
	case v == nil:
		delete(ex.variables, name)
	default:
		ex.Variables()[name] = v
	}
}

// Switch returns a flag that [Engine.SetSwitch] changes while the engine runs. Steps that give the
// same name share it, and the first decides how it starts.
func (s *Scope) Switch(name string, on bool) *atomic.Bool {
	if s.engine.switches[name] == nil {
		s.engine.switches[name] = new(atomic.Bool)
		s.engine.switches[name].Store(on)
	}
	return s.engine.switches[name]
}

// SetSwitch turns a detour on or off.
func (e *Engine) SetSwitch(name string, on bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.switches[name] == nil {
		return fmt.Errorf("switch: %w", option.Unknown("name", name, slices.Collect(maps.Keys(e.switches))))
	}
	e.switches[name].Store(on)
	return nil
}
