package dsl

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/typed"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// Func adapts a plain function to a processor.
type Func = route.ProcessorFunc

// A signature records the input and output types of a user's typed function, so that the builder can check them.
type signature struct {
	function reflect.Value
	in, out  reflect.Type // out is nil if the function does not replace the body
}

func (s signature) goFunction() signature { return s }

// Check is called by [route.Engine.Add].
func (s signature) Check() error {
	if s.function.IsNil() {
		return errNil
	} else if s.out == nil || s.out == s.in {
		return typed.Check(s.in)
	}
	return errors.Join(typed.Check(s.in), typed.Check(s.out))
}

// A goFunction is a step or an expression that has a [signature].
type goFunction interface{ goFunction() signature }

type typedStep struct {
	Func
	signature
}

// JSON adapts a typed function to a processor. The body is decoded into an In, and the Out that f returns replaces it.
//
// If In or Out is string or []byte, the value is the body itself, without JSON encoding. The one exception is that a
// body that arrived as a single JSON string is unquoted. In must be a pointer to accept a null body, or the JSON null
// that an earlier step wrote for a nil pointer.
//
// A body that cannot be decoded causes a [route.Permanent] error. So does a struct from an earlier Go step that has no
// field in common with In.
func JSON[In, Out any](f func(context.Context, In) (Out, error)) route.Processor {
	return &typedStep{func(ctx context.Context, ex *route.Exchange) error {
		in, err := typed.Read[In](ctx, ex)
		if err != nil {
			return err
		}
		out, err := f(ctx, in)
		if err != nil {
			return err
		}
		return typed.Write(ex, out)
	}, signature{reflect.ValueOf(f), reflect.TypeFor[In](), reflect.TypeFor[Out]()}}
}

type typedExpression struct {
	route.ExpressionFunc
	signature
	result reflect.Type
}

// Condition is called when the expression is used as a predicate. A string result is allowed, because it may be "true".
func (e *typedExpression) Condition() (route.Expression, error) {
	if !slices.Contains([]reflect.Kind{reflect.Bool, reflect.String, reflect.Pointer, reflect.Interface}, e.result.Kind()) {
		return e, fmt.Errorf("a condition must give true or false, and this gives a Go %s", e.result)
	}
	return e, e.Check()
}

// Source names the function in the route's diagram.
func (e *typedExpression) Source() string { return functionName(e.function) }

// Value returns an expression that decodes the body into an In, as [JSON] does, and gives the result of f. Use it to
// compute a key or a header.
func Value[In, Out any](f func(In) Out) route.Expression {
	return &typedExpression{func(ctx context.Context, ex *route.Exchange) (any, error) {
		in, err := typed.Read[In](ctx, ex)
		if err != nil {
			return nil, err
		}
		out := reflect.ValueOf(f(in))
		if !out.IsValid() || out.Kind() == reflect.Pointer && out.IsNil() {
			return nil, nil
		}
		return out.Interface(), nil
	}, signature{function: reflect.ValueOf(f), in: reflect.TypeFor[In]()}, reflect.TypeFor[Out]()}
}

// Where returns a predicate that decodes the body into an In and calls f. As in the expression languages, a null body
// does not match. If In is a pointer, f is called with nil instead.
func Where[In any](f func(In) bool) route.Expression {
	e := Value(f).(*typedExpression)
	if test := e.ExpressionFunc; e.in.Kind() != reflect.Pointer {
		e.ExpressionFunc = func(ctx context.Context, ex *route.Exchange) (any, error) {
			if ex.IsNull() {
				return false, nil
			}
			return test(ctx, ex)
		}
	}
	return e
}

type typedParts[In, Part any] struct {
	route.Expression
	signature
	split func(In) []Part
}

// Each returns an expression for [Chain.Split] that decodes the body into an In and calls f to get the parts. Each part
// is encoded in the same way as the result of [JSON].
func Each[In, Part any](f func(In) []Part) route.Expression {
	e := Value(f).(*typedExpression)
	return &typedParts[In, Part]{e, e.signature, f}
}

func (p *typedParts[In, Part]) Check() error {
	return errors.Join(p.signature.Check(), typed.Check(reflect.TypeFor[Part]()))
}

func (p *typedParts[In, Part]) Parts(ctx context.Context, ex *route.Exchange) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		in, err := typed.Read[In](ctx, ex)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, part := range p.split(in) {
			if !yield(typed.Part{Value: part}, nil) {
				return
			}
		}
	}
}

// Fold returns a strategy for [Chain.Aggregate] or [Combine] that decodes each body into an In, and accumulates the
// values with f. It starts from the zero Total. The final Total becomes the body of the first exchange. See
// [processors.Fold].
func Fold[Total, In any](f func(Total, In) (Total, error)) processors.Strategy {
	return processors.Fold(f)
}

// CatchAs starts a [Catch] for the errors that match type E according to [errors.As]. The first step calls f with the
// matching error.
func CatchAs[E error](f func(context.Context, *route.Exchange, E) error) *Chain {
	c := &Chain{kind: kindCatch, on: []processors.Matcher{processors.As[E]()}, place: caller(1)}
	c.At(c.place).Process(&typedStep{func(ctx context.Context, ex *route.Exchange) error {
		caught, _ := ex.Property(route.CaughtProperty).(error)
		e, _ := errors.AsType[E](caught) // cannot fail, because the matcher has already found an E
		return f(ctx, ex, e)
	}, signature{function: reflect.ValueOf(f), in: reflect.TypeFor[struct{}]()}})
	c.at = ""
	return c
}

// reads checks the input type of part, a step or an expression, against the Go type that the previous step wrote. It
// records an error if the two are incompatible. It returns the type that part writes to the body, or nil if unknown.
func (b builder) reads(part any) reflect.Type {
	f, ok := part.(goFunction)
	if !ok || isNil(part) {
		return nil
	}
	s, body := f.goFunction(), b.body
	if err := typed.Mismatch(body, s.in); err != nil {
		b.fail(err)
	} else if names := typed.Unfilled(body, s.in); len(names) > 0 {
		b.Logger().Warn("the step before writes another Go type, so some fields are always zero", "place", b.place, "writes", body.String(), "reads", s.in.String(), "fields", names)
	}
	return s.out
}

// stepName names a Go step after its function. If the function is anonymous or belongs to Sakia, the name is just
// "process".
func stepName(p route.Processor) string {
	function := reflect.ValueOf(p)
	if f, ok := p.(goFunction); ok {
		function = f.goFunction().function
	}
	return strings.TrimSpace("process " + functionName(function))
}

// The Go runtime names a function literal outer.func1, a method value (*T).Method-fm, and a generic function F[...].
var literal, decoration = regexp.MustCompile(`\.func\d+`), strings.NewReplacer("(*", "", ")", "", "-fm", "", "[...]", "")

func functionName(v reflect.Value) string {
	if !v.IsValid() {
		return ""
	}
	t := v.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name, _, _ := strings.Cut(t.PkgPath()+"."+t.Name(), "[")
	if v.Kind() == reflect.Func {
		name = runtime.FuncForPC(v.Pointer()).Name()
	}
	const own = "github.com/sakia-go/sakia/"
	pkg, short, _ := strings.Cut(path.Base(name), ".")
	if literal.MatchString(name) || strings.HasPrefix(name, own) && !strings.HasSuffix(pkg, "_test") {
		return ""
	}
	return decoration.Replace(short)
}

// isNil reports whether a processor or an expression is nil, or is an interface that holds a nil pointer or function.
func isNil(part any) bool {
	v := reflect.ValueOf(part)
	return !v.IsValid() || (v.Kind() == reflect.Func || v.Kind() == reflect.Pointer) && v.IsNil()
}
