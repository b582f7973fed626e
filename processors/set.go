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

// detached returns a copy of v if v is short text. An expression's value is often a substring of the body. Without the
// copy, it would keep the whole body in memory for as long as the header or key exists.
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

// RemoveHeaders removes the headers that match pattern and none of the exceptions. A pattern is a name, a prefix
// followed by *, or a regular expression. Matching ignores case.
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

// patternOf compiles a pattern. If the pattern contains CamelKafka, it also matches Kafka headers by their newer Camel
// names. Other patterns do not, because Camel* must not remove a record's key.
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

// text evaluates e as text. The result is empty if e or its value is nil.
func text(ctx context.Context, e route.Expression, ex *route.Exchange) (string, error) {
	if e == nil {
		return "", nil
	}
	v, err := e.Evaluate(ctx, ex)
	return route.Text(detached(v)), err
}

// matches is [route.Match] for an optional condition. It returns absent if cond is nil.
func matches(ctx context.Context, cond route.Expression, ex *route.Exchange, absent bool) (bool, error) {
	if cond == nil {
		return absent, nil
	}
	return route.Match(ctx, cond, ex)
}
