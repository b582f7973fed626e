package route

import (
	"context"
	"fmt"
	"strings"
)

// Processor is one step of a route. It may be called for several exchanges at once, but for those
// of one lane it is called in their order. It must not keep the exchange after it returns.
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

// Match evaluates e as a predicate. Nil is false, and the texts "true" and "false" count too, since
// that is how a header carries a flag. Any other value is an error.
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

// Check returns the mistake in a processor or expression that was built wrongly. Constructors that
// are used inside a chain cannot return an error, so their result reports it from a method
// Check() error, and the builder asks when the route is added.
func Check[T any](part T) error {
	if c, ok := any(part).(interface{ Check() error }); ok {
		return c.Check()
	}
	return nil
}

// Condition returns e as it is to be read where a predicate is wanted. Some languages read the same
// text differently there, and say how with a method Condition() (Expression, error).
func Condition(e Expression) (Expression, error) {
	if c, ok := e.(interface{ Condition() (Expression, error) }); ok {
		return c.Condition()
	}
	return e, Check(e)
}
