package dsl

import (
	"context"
	"errors"
	"log/slog"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/written"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route"
)

// Process runs p. Use [Func] for a plain function, and [JSON] for a typed one. Logs, traces and dead letters name the
// step after that function or after p's type, as in "process toShipment". Use [Chain.Named] to name a function literal.
func (c *Chain) Process(p route.Processor) *Chain {
	c.add(stepName(p), func(builder) (route.Processor, error) {
		if isNil(p) {
			return nil, errNil
		}
		return p, route.Check(p)
	}).last().process = p
	return c
}

// Impure marks the step that was added last as having side effects, so that a shadow does not run it. Only Sakia's own
// packages can call it.
func (c *Chain) Impure(_ private.Access, name string) *Chain {
	inner := c.last().build
	c.last().build = func(b builder) (route.Processor, error) {
		p, err := inner(b)
		return route.Internal(private.Key).Effect(b.Scope, "process "+name, p), err
	}
	return c
}

func setter(set func(string, route.Expression) route.Processor, name string, e route.Expression) buildFunc {
	return func(b builder) (route.Processor, error) {
		if name == "" {
			b.fail(errors.New("the name of the header, property or variable to set is empty"))
		}
		return set(name, b.value(e)), nil
	}
}

// SetHeader sets a header to the value of e. A nil value removes the header.
func (c *Chain) SetHeader(name string, e route.Expression) *Chain {
	return c.add("setHeader "+name, setter(processors.SetHeader, name, e)).keepingBody()
}

// SetProperty sets an exchange property to the value of e. A nil value removes it.
func (c *Chain) SetProperty(name string, e route.Expression) *Chain {
	return c.add("setProperty "+name, setter(processors.SetProperty, name, e)).keepingBody()
}

// SetVariable sets a variable to the value of e. A nil value removes it.
func (c *Chain) SetVariable(name string, e route.Expression) *Chain {
	return c.add("setVariable "+name, setter(processors.SetVariable, name, e)).keepingBody()
}

// RemoveHeaders removes the headers that match pattern, except those that match a pattern in except. A pattern is an
// exact name, a prefix followed by *, or a regular expression.
func (c *Chain) RemoveHeaders(pattern string, except ...string) *Chain {
	return c.add("removeHeaders "+pattern, ready(processors.RemoveHeaders(pattern, except...))).keepingBody()
}

// RemoveProperties is [Chain.RemoveHeaders] for exchange properties.
func (c *Chain) RemoveProperties(pattern string, except ...string) *Chain {
	return c.add("removeProperties "+pattern, ready(processors.RemoveProperties(pattern, except...))).keepingBody()
}

func using(step func(route.Expression) route.Processor, e route.Expression) buildFunc {
	return func(b builder) (route.Processor, error) { return step(b.value(e)), nil }
}

// SetBody replaces the body with the value of e. Text and bytes are used unchanged, and other values are encoded as
// JSON.
func (c *Chain) SetBody(e route.Expression) *Chain {
	return c.add("setBody", using(processors.SetBody, e))
}

// Transform is [Chain.SetBody] under Camel's name for the translator pattern.
func (c *Chain) Transform(e route.Expression) *Chain {
	return c.add("transform", using(processors.SetBody, e))
}

// Sort replaces the body with the sorted list of the parts of e.
func (c *Chain) Sort(e route.Expression) *Chain { return c.add("sort", using(processors.Sort, e)) }

// ConvertBodyTo converts the body to a Java type, such as String or Integer. See [processors.ConvertBodyTo].
func (c *Chain) ConvertBodyTo(typeName, charset string) *Chain {
	return c.add("convertBodyTo "+typeName, func(builder) (route.Processor, error) { return processors.ConvertBodyTo(typeName, charset) })
}

// Marshal writes the body in a format, such as format.JSON{}.
func (c *Chain) Marshal(f format.Format) *Chain {
	return c.add("marshal", formatter(f, format.Format.Marshal))
}

// Unmarshal reads the body in a format.
func (c *Chain) Unmarshal(f format.Format) *Chain {
	return c.add("unmarshal", formatter(f, func(f format.Format, ctx context.Context, ex *route.Exchange) error {
		return java.Undecodable(f.Unmarshal(ctx, ex))
	}))
}

func formatter(f format.Format, convert func(format.Format, context.Context, *route.Exchange) error) buildFunc {
	return func(builder) (route.Processor, error) {
		if f == nil {
			return nil, errNil
		}
		return Func(func(ctx context.Context, ex *route.Exchange) error { return convert(f, ctx, ex) }), route.Check(f)
	}
}

// Edit sets, adds and removes fields and segments of HL7 v2, EDIFACT or X12. See [processors.Edit].
func (c *Chain) Edit(changes ...processors.Change) *Chain {
	return c.add("edit", func(b builder) (route.Processor, error) {
		for _, change := range changes {
			b.fail(route.Check(change.Value))
		}
		return processors.Edit(changes...)
	})
}

// Validate fails the exchanges that do not match cond. For a JSON Schema, send to json-validator:FILE,
// and for XML to validator:FILE or schematron:FILE.
func (c *Chain) Validate(cond route.Expression) *Chain {
	return c.add("validate", func(b builder) (route.Processor, error) {
		return processors.Validate(written.As(b.condition(cond), describe(cond))), nil
	})
}

// ClaimCheck saves the message within its exchange, or restores a saved message.
func (c *Chain) ClaimCheck(o processors.ClaimCheck) *Chain {
	return c.add("claimCheck", func(builder) (route.Processor, error) { return o, o.Check() })
}

// Log writes a line to the engine's logger. The message is a [Simple] template, and its values are logged without
// redaction, so keep personal data out of it. At most one level may be given; the default is info.
func (c *Chain) Log(message string, level ...slog.Level) *Chain {
	return c.add("log", func(b builder) (route.Processor, error) {
		template, err := lang.Simple(message)
		return processors.Log(b.Logger().With("route", b.RouteID()), append(level, slog.LevelInfo)[0], template), err
	}).keepingBody()
}
