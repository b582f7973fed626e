package lang

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/sakia-go/sakia/internal/clone"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/internal/written"
	"github.com/sakia-go/sakia/route"
)

// Constant always gives v. Each exchange gets a copy of its own.
func Constant(v any) route.Expression {
	return fixed{func(*route.Exchange) any { return clone.Value(v) }, v}
}

type fixed struct {
	reader
	value any
}

// Fixed marks the expression as a constant for package processors, which cannot import this package.
func (fixed) Fixed() {}

// ConstantOf returns the value of e and true if e is the same for every exchange.
func ConstantOf(e route.Expression) (any, bool) {
	if t, ok := e.(*Template); ok && len(t.functions) == 0 {
		return t.texts[0], true
	}
	c, ok := e.(fixed)
	return c.value, ok
}

// Header gives the value of a header, or nil.
func Header(name string) route.Expression { return named(headerOf, name) }

// Property gives the value of an exchange property, or nil.
func Property(name string) route.Expression { return named(propertyOf, name) }

// Variable gives the value of a variable, or nil.
func Variable(name string) route.Expression { return named((*route.Exchange).Variable, name) }

func named(lookUp func(*route.Exchange, string) any, name string) route.Expression {
	return namedValue{func(ex *route.Exchange) any { return clone.Value(lookUp(ex, name)) }, name}
}

type namedValue struct {
	reader
	name string
}

func (n namedValue) Source() string { return n.name }

// A reader is an expression that cannot fail.
type reader func(*route.Exchange) any

func (r reader) Evaluate(_ context.Context, ex *route.Exchange) (any, error) { return r(ex), nil }

func (r reader) Condition() (route.Expression, error) { return truthy(r), nil }

// truthy converts e to a predicate as Camel does: nil, false, blank text and an empty list do not match.
func truthy(e route.Expression) route.Expression {
	return route.ExpressionFunc(func(ctx context.Context, ex *route.Exchange) (any, error) {
		v, err := e.Evaluate(ctx, ex)
		return java.Truthy(v), err
	})
}

// As converts the value of e to a Java type, such as Integer. It implements Camel's resultType.
func As(e route.Expression, typeName string) (route.Expression, error) {
	to, err := java.ParseType(typeName)
	if t, ok := e.(*Template); ok && to == java.Boolean {
		return t.Condition()
	}
	return converted{e, to}, err
}

type converted struct {
	route.Expression
	to java.Type
}

func (c converted) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	v, err := c.Expression.Evaluate(ctx, ex)
	if err == nil {
		v, err = c.to.Convert(v)
	}
	return java.Export(v), err
}

func (c converted) Source() string { return written.Text(c.Expression) }

func (c converted) Condition() (route.Expression, error) { return route.Condition(c.Expression) }

// From makes e read source instead of the body. source is header:NAME, property:NAME or variable:NAME. A name without a
// prefix is a variable.
func From(source string, e route.Expression) (route.Expression, error) {
	kind, name, ok := strings.Cut(source, ":")
	if !ok {
		kind, name = "variable", source
	}
	lookUp := collections[strings.Replace(kind, "property", "exchangeProperty", 1)]
	if lookUp == nil {
		return nil, fmt.Errorf("source is %q; use header:NAME, property:NAME or variable:NAME", source)
	}
	s := sourced{e, func(ex *route.Exchange) *route.Exchange { return withBody(ex, lookUp(ex, name)) }}
	if _, ok := e.(route.Divider); ok {
		return sourcedDivider{s}, nil
	}
	return s, nil
}

func withBody(ex *route.Exchange, body any) *route.Exchange {
	ex = ex.Copy()
	if ex.SetValue(body) != nil {
		_ = ex.SetBody(route.Text(body)) // cannot fail for text
	}
	return ex
}

type sourced struct {
	inner route.Expression
	view  func(*route.Exchange) *route.Exchange
}

func (s sourced) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	return s.inner.Evaluate(ctx, s.view(ex))
}

func (s sourced) Source() string { return written.Text(s.inner) }

func (s sourced) Condition() (route.Expression, error) {
	inner, err := route.Condition(s.inner)
	return sourced{inner, s.view}, err
}

type sourcedDivider struct{ sourced }

func (s sourcedDivider) Parts(ctx context.Context, ex *route.Exchange) iter.Seq2[any, error] {
	return s.inner.(route.Divider).Parts(ctx, s.view(ex))
}

// bytesOf returns the original bytes if v is the body's decoded text, and v otherwise. Functions that work on bytes,
// such as hash, use it.
func bytesOf(ex *route.Exchange, v any) any {
	v = ex.Verbatim(v)
	if encoded, ok := v.(textio.Encoded); ok {
		return encoded.Data
	}
	return v
}
