package dsl

import (
	"context"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/route"
)

// Expr is an expression in the expr language, such as body.total > 1000. See [lang.Expr].
func Expr(source string) route.Expression {
	e, err := lang.Expr(source)
	return orMistake(e, err)
}

// Simple is a template in Camel's Simple language, such as "order ${header.id}". See [lang.Simple].
func Simple(template string) route.Expression {
	t, err := lang.Simple(template)
	return orMistake(t, err)
}

// Constant is an expression that always gives v.
func Constant(v any) route.Expression { return lang.Constant(v) }

// Tokenize is the parts of the body between each token and the next, for [Chain.Split].
func Tokenize(token string) route.Expression { return lang.Tokenize(token) }

func orMistake(e route.Expression, err error) route.Expression {
	if err != nil {
		return mistake{route.At(caller(2), err)}
	}
	return e
}

// A mistake is an expression that did not compile. It keeps its error for [route.Engine.Add].
type mistake struct{ err error }

func (m mistake) Check() error { return m.err }

func (m mistake) Evaluate(context.Context, *route.Exchange) (any, error) { return nil, m.err }

// Func makes a plain function a processor.
type Func = route.ProcessorFunc

// JSON makes a typed function a processor. The body is decoded into In, and Out replaces it.
func JSON[In, Out any](f func(context.Context, In) (Out, error)) route.Processor {
	return Func(func(ctx context.Context, ex *route.Exchange) error {
		var in In
		if err := ex.Decode(&in); err != nil {
			return route.Permanent(err)
		}
		out, err := f(ctx, in)
		if err != nil {
			return err
		}
		return ex.SetBody(out)
	})
}
