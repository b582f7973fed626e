package processors

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// SetBody replaces the body with the value of e, as [route.Exchange.SetValue] does.
func SetBody(e route.Expression) route.Processor {
	return set(e, (*route.Exchange).SetValue)
}

// SetHeader sets a header to the value of e. A nil value removes the header.
func SetHeader(name string, e route.Expression) route.Processor {
	return set(e, func(ex *route.Exchange, v any) error {
		if v == nil {
			ex.RemoveHeader(name)
		} else {
			ex.Headers.Set(name, detached(v))
		}
		return nil
	})
}

// SetProperty sets an exchange property to the value of e. A nil value removes it.
func SetProperty(name string, e route.Expression) route.Processor {
	return set(e, func(ex *route.Exchange, v any) error { setProperty(ex, name, detached(v)); return nil })
}

func setProperty(ex *route.Exchange, name string, v any) {
	if ex.Properties()[name] = v; v == nil {
		delete(ex.Properties(), name)
	}
}

// SetVariable sets a variable to the value of e, as [route.Exchange.SetVariable] does.
func SetVariable(name string, e route.Expression) route.Processor {
	return set(e, func(ex *route.Exchange, v any) error { ex.SetVariable(name, detached(v)); return nil })
}

// detached copies short text. An expression's value is often a slice of the body, and would keep all of
// that in memory for as long as a header or a key lasts.
func detached(v any) any {
	const longest = 64 << 10
	switch v := v.(type) {
	case string:
		if len(v) < longest {
			return strings.Clone(v)
		}
	case route.JSON:
		if len(v) < longest {
			return route.JSON(strings.Clone(string(v)))
		}
	}
	return v
}

func set(e route.Expression, assign func(*route.Exchange, any) error) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		v, err := e.Evaluate(ctx, ex)
		if err != nil {
			return err
		}
		return assign(ex, v)
	})
}

// RemoveHeaders removes the headers that match pattern and none of the exceptions. A pattern is a
// name, a prefix with a * after it, or a regular expression, in any letter case.
func RemoveHeaders(pattern string, except ...string) route.Processor {
	match := selector(pattern, except)
	return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		ex.RemoveHeaders(match)
		return nil
	})
}

// RemoveProperties is [RemoveHeaders] for exchange properties.
func RemoveProperties(pattern string, except ...string) route.Processor {
	match := selector(pattern, except)
	return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		maps.DeleteFunc(ex.Properties(), func(name string, _ any) bool { return match(name) })
		return nil
	})
}

func selector(pattern string, except []string) func(string) bool {
	match := patternOf(pattern)
	var spared []func(string) bool
	for _, pattern := range except {
		spared = append(spared, patternOf(pattern))
	}
	return func(name string) bool {
		return match(name) && !slices.ContainsFunc(spared, func(spares func(string) bool) bool { return spares(name) })
	}
}

// patternOf goes by Camel's newer names if the pattern has one. Camel* alone must not remove a record's key.
func patternOf(pattern string) func(string) bool {
	match := java.Pattern(pattern)
	if !strings.Contains(strings.ToLower(pattern), "camelkafka") {
		return match
	}
	return func(name string) bool { return match(name) || match(headername.Camel(name)) }
}

// integer evaluates e as a whole number.
func integer(ctx context.Context, e route.Expression, ex *route.Exchange) (int, error) {
	v, err := e.Evaluate(ctx, ex)
	if err != nil {
		return 0, err
	}
	return java.Int(v)
}

// text evaluates e as text, which is empty for a nil e or a nil value.
func text(ctx context.Context, e route.Expression, ex *route.Exchange) (string, error) {
	if e == nil {
		return "", nil
	}
	v, err := e.Evaluate(ctx, ex)
	return route.Text(detached(v)), err
}

// matches is [route.Match] for a condition that may be left out, and then gives absent.
func matches(ctx context.Context, cond route.Expression, ex *route.Exchange, absent bool) (bool, error) {
	if cond == nil {
		return absent, nil
	}
	return route.Match(ctx, cond, ex)
}
