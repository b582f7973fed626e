package route

import (
	"context"
	"fmt"
	"strings"
)

// Processor is one step of a route. It may be called concurrently for several exchanges, but the exchanges of one lane
// enter it in order. It must not keep the exchange after it returns.
type Processor interface {
	Process(ctx context.Context, ex *Exchange) error
}

// ProcessorFunc makes a function a [Processor].
type ProcessorFunc func(ctx context.Context, ex *Exchange) error

// Process calls f.
func (f ProcessorFunc) Process(ctx context.Context, ex *Exchange) error { return f(ctx, ex) }

// Expression computes a value from an exchange, which it leaves unchanged.
type Expression interface {
	Evaluate(ctx context.Context, ex *Exchange) (any, error)
}

// ExpressionFunc makes a function an [Expression].
type ExpressionFunc func(ctx context.Context, ex *Exchange) (any, error)

// Evaluate calls f.
func (f ExpressionFunc) Evaluate(ctx context.Context, ex *Exchange) (any, error) { return f(ctx, ex) }

// Match evaluates e as a predicate. Nil counts as false. The strings "true" and "false" are accepted too, since that is
// how a header carries a boolean. Any other value is an error.
func Match(ctx context.Context, e Expression, ex *Exchange) (bool, error) {
	v, err := e.Evaluate(ctx, ex)
	if err != nil || v == nil {
		return false, err
	}
	switch text := Text(v); {
	case strings.EqualFold(text, "true"):
		return true, nil
	case strings.EqualFold(text, "false"):
		return false, nil
	}
	return false, fmt.Errorf("the condition gave a %T where true or false is needed", v)
}

// Check returns the mistake in a processor or expression that was constructed wrongly, or nil. A constructor that is
// used inside a builder chain cannot return an error. Its result reports the error from a method Check() error instead,
// which the builder calls when the route is added.
func Check[T any](part T) error {
	if c, ok := any(part).(interface{ Check() error }); ok {
		return c.Check()
	}
	return nil
}

// Condition returns the form of e to use as a predicate. Some languages parse the same text differently in a predicate,
// and their expressions provide that form through a method Condition() (Expression, error).
func Condition(e Expression) (Expression, error) {
	if c, ok := e.(interface{ Condition() (Expression, error) }); ok {
		return c.Condition()
	}
	return e, Check(e)
}
