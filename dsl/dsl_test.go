package dsl_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestPatterns(t *testing.T) {
	type order struct{ ID, Total int }
	double := dsl.JSON(func(_ context.Context, o order) (order, error) { return order{o.ID, 2 * o.Total}, nil })
	out := func() *dsl.Chain { return dsl.Steps().To("mock:out") }
	for name, tt := range map[string]struct {
		route    *dsl.Chain
		in, want []string
	}{
		"a chained filter guards the rest": {
			dsl.From("direct:in").Filter(dsl.Expr(`body != "b"`)).SetBody(dsl.Simple("<${body}>")).To("mock:out"),
			[]string{"a", "b"}, []string{"<a>"},
		},
		"a filter in a branch guards only that": {
			dsl.From("direct:in").Choice(dsl.Otherwise().Filter(dsl.Constant(false)).Stop()).To("mock:out"),
			[]string{"a"}, []string{"a"},
		},
		"after If all go on": {
			dsl.From("direct:in").If(dsl.Expr(`body == "a"`), dsl.Steps().Transform(dsl.Constant("A"))).To("mock:out"),
			[]string{"a", "b"}, []string{"A", "b"},
		},
		"choice takes the first match": {
			dsl.From("direct:in").Choice(
				dsl.When(dsl.Expr(`body > 100`)).SetBody(dsl.Constant("large")),
				dsl.When(dsl.Expr(`body > 10`)).SetBody(dsl.Constant("medium")),
				dsl.Otherwise().Stop(),
			).To("mock:out"),
			[]string{"500", "50", "5"}, []string{"large", "medium"},
		},
		"a typed function": {
			dsl.From("direct:in").Process(double).To("mock:out"),
			[]string{`{"id":9007199254740993,"total":2}`}, []string{`{"ID":9007199254740993,"Total":4}`},
		},
		"split keeps the spelling of its parts, and goes on with the whole": {
			dsl.From("direct:in").Split(dsl.Expr("body.a"), out()).To("mock:out"),
			[]string{`{"a":[{"z": 1.0,"b":2},"x",3.10]}`, `{}`}, []string{`{"z": 1.0,"b":2}`, "x", "3.10", `{"a":[{"z": 1.0,"b":2},"x",3.10]}`, `{}`},
		},
		"split at commas, but not within JSON": {
			dsl.From("direct:in").Split(dsl.Simple("${body}"), out()),
			[]string{"a,b", `[{"a":1,"b":2}]`}, []string{"a", "b", `{"a":1,"b":2}`},
		},
		"split lines however they were saved": {
			dsl.From("direct:in").Split(dsl.Tokenize("\n"), dsl.Steps().SetBody(dsl.Simple("${exchangeProperty.CamelSplitIndex}${body}")).To("mock:out")),
			[]string{"\ufeffa\r\n\r\nb\r\n", ""}, []string{"0a", "1", "2b"},
		},
		"a header picks the destination": {
			dsl.From("direct:in").SetHeader("to", dsl.Expr("body")).ToD("mock:${header.to}"),
			[]string{"out", "other"}, []string{"out"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := routetest.New(t).Start(tt.route)
			for _, body := range tt.in {
				h.Send("direct:in", body)
			}
			h.Mock("mock:out").ExpectBodies(tt.want...)
		})
	}
}

func TestAFailedPartFailsTheSplitAfterTheOthers(t *testing.T) {
	h := routetest.New(t).Start(dsl.From("direct:in").
		Split(dsl.Tokenize(","), dsl.Steps().SetBody(dsl.Expr("int(body)")).To("mock:part")).To("mock:out"))
	if err := h.Engine.Send(t.Context(), "direct:in", route.NewExchange([]byte("1,x,3"))); err == nil {
		t.Error("the split did not fail")
	}
	h.Mock("mock:part").ExpectBodies("1", "3")
	h.Mock("mock:out").ExpectBodies()
}

func TestAddReportsEveryMistakeWithItsLine(t *testing.T) {
	_, _, base, _ := runtime.Caller(0)
	open := dsl.From("direct:b").ID("twice")
	open.WireTap("mock:x", wiretap.ID("T")).Copy()
	h := routetest.New(t)
	added := h.Engine.Add(
		dsl.From("drect:a").
			To("log:x?shwBody=true").
			Filter(dsl.Expr("bdy")).
			Choice(dsl.Otherwise().Stop(), dsl.When(nil).DeadLetterChannel("mock:x")).
			WireTap("mock:y", wiretap.Sample(101)).Copy().Process(redact.PHI([]byte("short"))).
			To("mock:${body}"),
		open,
		dsl.From("direct:b").ID("twice").WireTap("mock:x", wiretap.ID("T")).To("direct:bb"),
		dsl.Steps().To("${header.uri}"),
	)
	all := h.Engine.Run(t.Context())
	if _, ok := errors.AsType[*route.Mistake](added); !ok || all == nil {
		t.Fatalf("Add() = %v and Run() = %v", added, all)
	}
	for _, want := range []struct {
		line int
		text string
	}{
		{2, "this Copy is left open"},
		{5, `drect:a: unknown scheme "drect"; did you mean "direct"?`},
		{6, `log:x: unknown option "shwBody"; did you mean "showBody"?`},
		{7, `expr "bdy": column 1: unknown name "bdy"; did you mean "body"?`},
		{8, "choice: Otherwise must be the last branch"},
		{8, "an expression, a processor or a chain is nil"},
		{8, "DeadLetterChannel belongs on the route"},
		{9, "wireTap: sample is 101%"},
		{9, "redact: the key has 5 bytes"},
		{10, "mock:${body}: only toD"},
		{12, fmt.Sprintf(`route ID "twice" is already used at dsl_test.go:%d`, base+1)},
		{12, fmt.Sprintf(`tap ID "T" is already used at dsl_test.go:%d`, base+2)},
		{12, "direct:b: another route already reads this"},
		{12, `no route reads direct:bb: unknown name "bb"; did you mean "b"?`},
		{13, "this chain starts with Steps"},
		{13, "an endpoint must start with a fixed scheme"},
	} {
		if line := fmt.Sprintf("dsl_test.go:%d: %s", base+want.line, want.text); !strings.Contains(all.Error(), line) {
			t.Errorf("missing %q in:\n%v", line, all)
		}
	}
}

func TestAStubbedSourceHandlesFailuresAsABrokersDoes(t *testing.T) {
	lines := func(from string, options ...dsl.FanOption) *dsl.Chain {
		return dsl.From(from).DeadLetterChannel("kafka:dead").Split(dsl.Tokenize(","), dsl.Steps().To("direct:check"), options...)
	}
	h := routetest.New(t).Stub("kafka").Start(
		lines("kafka:parts"), lines("kafka:whole", dsl.ShareUnitOfWork()),
		dsl.From("kafka:bare").To("direct:check"), dsl.From("direct:check").Validate(dsl.Expr("body > 0")))
	h.Send("kafka:parts", "1,0")
	h.Send("kafka:whole", "2,0")
	h.Mock("kafka:dead").ExpectBodies("0", "2,0")
	if err := h.Engine.Send(t.Context(), "kafka:bare", route.NewExchange([]byte("0"))); !errors.Is(err, processors.ErrInvalid) {
		t.Errorf("with no handler, Send() = %v", err)
	}
}

func TestStubbedSchemesTestARouteWithItsRealURIs(t *testing.T) {
	h := routetest.New(t).Stub("kafka").Start(dsl.From("kafka:in?groupId=g").WireTap("kafka:audit").To("kafka:out"))
	h.Send("kafka:in", "a")
	testenv.Check(t, h.Stop())
	h.Mock("kafka:out").ExpectBodies("a")
	h.Mock("kafka:audit").ExpectBodies("a")
}
