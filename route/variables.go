package route

import (
	"strings"

	"github.com/sakia-go/sakia/internal/clone"
)

// sharedName returns the engine's key for a global: or route: variable. It returns false for a variable of the
// exchange.
func (ex *Exchange) sharedName(name string) (string, bool) {
	if rest, ok := strings.CutPrefix(name, "route:"); ok && !strings.Contains(rest, ":") {
		name = "route:" + ex.RouteID() + ":" + rest
	}
	return name, ex.scope != nil && (strings.HasPrefix(name, "global:") || strings.HasPrefix(name, "route:"))
}

// Variable returns a variable, or nil. A variable named global:NAME is shared by all exchanges of the engine, and one
// named route:NAME by all exchanges of the route. Shared variables are kept in memory. Until one is set, its value is
// what [WithDefaults] gives for the scheme "variables".
func (ex *Exchange) Variable(name string) any {
	if name, shared := ex.sharedName(name); shared {
		if v, set := ex.scope.engine.variables.Load(name); set {
			return clone.Value(v)
		} else if initial := ex.scope.Default("variables", name); initial != "" {
			return initial
		}
		return nil
	}
	return ex.variables[name]
}

// SetVariable sets a variable. See [Exchange.Variable] for the names. A nil value removes the variable.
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
