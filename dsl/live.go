package dsl

import (
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/written"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

// liveBuffer is the buffer size of a live tap. It is small, because the copies in it are not redacted yet and an
// operator is watching them as they arrive.
const liveBuffer = 5000

// tools lets the control bus compile expressions and build live taps. Package route cannot import the packages that do
// so.
type tools struct{}

func (tools) Expr(source string) (route.Expression, error) { return lang.Bounded(source) }

func (tools) Simple(source string) (route.Expression, error) { return lang.Simple(source) }

func (tools) Tap(s *route.Scope, info route.TapInfo, observer route.Processor, steps []route.Step) (route.Processor, error) {
	return wiretap.New(s, info.Destination, func(*route.Scope) (route.Processor, []route.Step, error) { return observer, steps, nil },
		wiretap.ID(info.ID), wiretap.Buffer(liveBuffer), wiretap.Record{Owner: info.Owner, Purpose: "a live tap"})
}

// describe returns the source text of an expression, or "" if the text is not known.
func describe(e route.Expression) string {
	if isNil(e) {
		return ""
	}
	return written.Text(e)
}
