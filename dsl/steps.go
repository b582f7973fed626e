package dsl

import (
	"errors"
	"log/slog"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// Process runs p. Use [Func] for a plain function, and [JSON] for a typed one.
func (c *Chain) Process(p route.Processor) *Chain {
	return c.add("process", func(*route.Scope) (route.Processor, error) { return p, check(p) })
}

// SetHeader sets a header to the value of e. A nil value removes the header.
func (c *Chain) SetHeader(name string, e route.Expression) *Chain {
	return c.add("setHeader "+name, func(*route.Scope) (route.Processor, error) {
		if name == "" {
			return nil, errors.New("setHeader: the header has no name")
		}
		return processors.SetHeader(name, e), check(e)
	})
}

// SetBody replaces the body with the value of e. Text and bytes go as they are, and other values as
// JSON.
func (c *Chain) SetBody(e route.Expression) *Chain { return c.add("setBody", setBody(e)) }

// Transform is [Chain.SetBody] under Camel's name for the translator pattern.
func (c *Chain) Transform(e route.Expression) *Chain { return c.add("transform", setBody(e)) }

func setBody(e route.Expression) func(*route.Scope) (route.Processor, error) {
	return func(*route.Scope) (route.Processor, error) { return processors.SetBody(e), check(e) }
}

// Log writes a line to the engine's logger. The message is a [Simple] template, and prints whatever
// it asks for, so keep personal data out of it. At most one level may be given; the default is info.
func (c *Chain) Log(message string, level ...slog.Level) *Chain {
	return c.add("log", func(s *route.Scope) (route.Processor, error) {
		template, err := lang.Simple(message)
		return processors.Log(s.Logger().With("route", s.RouteID()), append(level, slog.LevelInfo)[0], template), err
	})
}

// Split sends each part of the value of e through steps, in order. Then the chain goes on with the
// whole message, once every part is safe. See [processors.Split] for what counts as a part.
func (c *Chain) Split(e route.Expression, steps *Chain) *Chain {
	return c.add("split", func(s *route.Scope) (route.Processor, error) {
		each, err := steps.sequence(s, kindSteps)
		return processors.Split(e, each), errors.Join(check(e), err)
	})
}
