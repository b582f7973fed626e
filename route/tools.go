package route

import "errors"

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

// Expr compiles a predicate in expr, and refuses one that could be costly.
func (e *Engine) Expr(source string) (Expression, error) {
	if len(e.routes) == 0 || e.routes[0].tools == nil {
		return nil, errors.New("the engine has no route whose builder could compile it")
	}
	return e.routes[0].scope.Expr(source)
}

// Expr is [Engine.Expr] while a route is built.
func (s *Scope) Expr(source string) (Expression, error) { return s.route.tools.Expr(source) }

// Simple compiles a template in Camel's Simple language, while a route is built.
func (s *Scope) Simple(source string) (Expression, error) {
	if s.route == nil || s.route.tools == nil {
		return nil, errors.New("an expression needs an endpoint that is fixed, and in a route")
	}
	return s.route.tools.Simple(source)
}
