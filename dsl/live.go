package dsl

import (
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/written"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

// liveBuffer is small, since a live tap's copies wait in it unredacted, and somebody is watching.
const liveBuffer = 5000

// tools is the builder as the control bus uses it.
type tools struct{}

func (tools) Expr(source string) (route.Expression, error) { return lang.Bounded(source) }

func (tools) Simple(source string) (route.Expression, error) { return lang.Simple(source) }

func (tools) Tap(s *route.Scope, info route.TapInfo, observer route.Processor, steps []route.Step) (route.Processor, error) {
	return wiretap.New(s, info.Destination, func(*route.Scope) (route.Processor, []route.Step, error) { return observer, steps, nil },
		wiretap.ID(info.ID), wiretap.Buffer(liveBuffer), wiretap.Record{Owner: info.Owner, Purpose: "a live tap"})
}

// describe returns an expression as its author wrote it, if it can tell.
func describe(e route.Expression) string {
	if isNil(e) {
		return ""
	}
	return written.Text(e)
}
