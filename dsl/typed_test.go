package dsl_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

type (
	sale struct {
		ID    int64
		Buyer string `json:"buyer"`
		Lines []line
	}
	line struct {
		SKU   string
		Cents int
	}
	parcel   struct{ Address string }
	outOfSKU struct{ sku string }
)

func (e *outOfSKU) Error() string { return "out of stock" }

func give[T any](v T) route.Processor {
	return dsl.JSON(func(context.Context, []byte) (T, error) { return v, nil })
}

func same[T any](_ context.Context, v T) (T, error) { return v, nil }

func roundTrip[T any](t *testing.T, want T) {
	t.Helper()
	var got T
	take := dsl.JSON(func(_ context.Context, v T) (T, error) { got = v; return v, nil })
	h := routetest.New(t).Start(dsl.From("direct:in").Process(give(want)).To("seda:next"), dsl.From("seda:next").Process(take).To("mock:out"))
	h.Send("direct:in", "")
	if h.Mock("mock:out").Await(1); !reflect.DeepEqual(got, want) {
		t.Errorf("%#v was read as %#v", want, got)
	}
}

func TestATypedStepReadsWhatAnotherHasWritten(t *testing.T) {
	for _, text := range []string{"plain", `"quoted"`, "null", "", "42", `{"a":1}`, "é\n"} {
		roundTrip(t, text)
		roundTrip(t, []byte(text))
	}
	roundTrip(t, []byte{0xff, 0, 1})
	roundTrip(t, time.Date(2026, 4, 7, 14, 32, 19, 5, time.UTC))
	roundTrip(t, sale{ID: 1<<53 + 1, Lines: []line{{"a", 1}}})
	roundTrip(t, route.JSON(`{"b":1.10}`))
	roundTrip(t, route.JSON(`"b"`))
	roundTrip(t, (*sale)(nil))
	roundTrip(t, []line(nil))
	roundTrip(t, time.March)
}

func TestTextFromOutsideIsAStringWhetherOrNotItIsQuoted(t *testing.T) {
	h := routetest.New(t).Start(dsl.From("direct:in").Process(dsl.JSON(same[string])))
	for body, want := range map[string]string{`"a\tb"`: "a\tb", "a b": "a b", `"a" and "b"`: `"a" and "b"`, `{"a":1}`: `{"a":1}`} {
		if got := h.Send("direct:in", body).Text(); got != want {
			t.Errorf("%s gives %q, want %q", body, got, want)
		}
	}
}

func TestAValueThatWouldBeZeroIsAnError(t *testing.T) {
	setBody := dsl.Func(func(_ context.Context, ex *route.Exchange) error { return ex.SetBody([]parcel{{"here"}}) })
	for want, steps := range map[string]*dsl.Chain{
		"is a Go dsl_test.parcel, and this takes a dsl_test.sale":     dsl.Steps().Process(give(parcel{"here"})).Delay(dsl.Constant(0)).Process(dsl.JSON(same[sale])),
		"is a Go []dsl_test.parcel, and this takes a []dsl_test.line": dsl.Steps().Process(setBody).Process(dsl.JSON(same[[]line])),
		"is a Go dsl_test.line, and this takes a dsl_test.parcel": dsl.Steps().Process(give(sale{Lines: []line{{}}})).
			Split(dsl.Each(func(s sale) []line { return s.Lines }), dsl.Steps().Filter(dsl.Where(func(parcel) bool { return true }))),
		"the body is null, which a Go dsl_test.sale cannot be": dsl.Steps().Process(give((*sale)(nil))).Process(dsl.JSON(same[sale])),
		"the body is null, which a Go []int cannot be":         dsl.Steps().SetBody(dsl.Constant(nil)).Process(dsl.JSON(same[[]int])),
	} {
		err := routetest.New(t).Start(dsl.From("direct:in").Pipeline(steps)).Engine.Send(t.Context(), "direct:in", route.NewExchange([]byte("x")))
		if !route.IsPermanent(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want a permanent one with %q", err, want)
		}
	}
}

func TestMistakesInTypedStepsAreFoundWhenTheyAreAdded(t *testing.T) {
	for want, r := range map[string]*dsl.Chain{
		"which has none of its fields":   dsl.From("direct:in").Process(give(parcel{})).Process(dsl.JSON(same[*sale])),
		"this takes a dsl_test.line":     dsl.From("direct:in").Process(give(parcel{})).Filter(dsl.Where(func(line) bool { return true })),
		"it has no exported field":       dsl.From("direct:in").Process(give(outOfSKU{})),
		"JSON has no such value":         dsl.From("direct:in").Split(dsl.Each(func(sale) []chan int { return nil }), dsl.Steps()),
		"the function to fold with":      dsl.From("direct:in").Multicast(dsl.Steps().Stop(), dsl.Combine(dsl.Fold[int, int](nil))),
		"a processor or a chain is nil":  dsl.From("direct:in").Process(dsl.JSON[int, int](nil)),
		"an expression, a processor or":  dsl.From("direct:in").Process(dsl.Func(nil)),
		"an expression, a processor or ": dsl.From("direct:in").Filter(dsl.Where[int](nil)),
		"a chain is nil":                 dsl.From("direct:in").Try(dsl.Steps(), dsl.CatchAs[*outOfSKU](nil)),
		"this takes a dsl_test.sale": dsl.From("direct:in").Process(give(parcel{})).SetHeader("a", dsl.Constant(1)).WireTap("mock:a").Log("a").
			Split(dsl.Each(func(s sale) []line { return s.Lines }), dsl.Steps()),
		"a JSON array, and this takes": dsl.From("direct:in").Process(give([]line{})).Choice(dsl.When(dsl.Where(func(line) bool { return true }))),
		"this gives a Go int":          dsl.From("direct:in").Filter(dsl.Value(func(l line) int { return l.Cents })),
		"an option is nil":             dsl.From("direct:in").DeadLetterChannel("mock:dead", nil),
		"or a redactor is nil":         dsl.From("direct:in").WireTap("mock:a", wiretap.Redact(nil), nil).Chain,
		"a Matcher must come from":     dsl.From("direct:in").OnException(dsl.Catch(processors.Is(nil))),
		"would never be called":        dsl.From("direct:in").Enrich(dsl.Constant("mock:a"), processors.Strategy{Complete: processors.Join("").Complete}),
		"nothing to wrap it in":        dsl.From("direct:in").Stop().Around(nil),
		"a middleware is nil":          dsl.From("direct:in").AsHandler(nil),
	} {
		if err := routetest.New(t).Engine.Add(r); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "typed_test.go:") {
			t.Errorf("Add() = %v, want its place and %q", err, want)
		}
	}
}

func TestTypesThatOnlyOverlapGetAWarning(t *testing.T) {
	type invoice struct{ ID, Amount int }
	type extended struct {
		sale
		Note string
	}
	for warns, next := range map[bool]route.Processor{true: dsl.JSON(same[invoice]), false: dsl.JSON(same[extended])} {
		var log strings.Builder
		testenv.Check(t, routetest.New(t, route.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))).Engine.Add(dsl.From("direct:in").Process(give(sale{})).Process(next)))
		if strings.Contains(log.String(), "fields=[Amount]") != warns || !warns && log.Len() > 0 {
			t.Errorf("the log has %q", &log)
		}
	}
}

func TestTypedPredicatesKeysPartsAndFolds(t *testing.T) {
	type totals struct{ Lines, Cents int }
	sum := dsl.Fold(func(t totals, l line) (totals, error) { return totals{t.Lines + 1, t.Cents + l.Cents}, nil })
	h := routetest.New(t).Start(dsl.From("direct:in").
		Filter(dsl.Where(func(s sale) bool { return s.Buyer != "" })).
		SetHeader("buyer", dsl.Value(func(s sale) string { return s.Buyer })).
		Split(dsl.Each(func(s sale) []line { return s.Lines }), dsl.Steps().
			Aggregate(processors.Aggregation{
				Key: dsl.Value(func(l line) string { return l.SKU }), Strategy: sum, When: dsl.Where(func(t totals) bool { return t.Cents > 4 }),
			}, dsl.Steps().To("mock:groups")), dsl.Combine(sum)).
		To("mock:sales"))
	h.Send("direct:in", nil)
	h.Send("direct:in", sale{Lines: []line{{"a", 9}}})
	h.Send("direct:in", sale{Buyer: "b", Lines: []line{{"a", 2}, {"b", 1}, {"a", 3}}})
	h.Mock("mock:groups").ExpectBodies(`{"Lines":2,"Cents":5}`)
	h.Mock("mock:sales").ExpectBodies(`{"Lines":3,"Cents":6}`)
	if got := h.Mock("mock:sales").Await(1)[0]; got.Headers.Get("buyer") != "b" || len(got.Properties()) > 1 {
		t.Errorf("the result has %v and %v", got.Headers, got.Properties())
	}
}

func reserve(context.Context, *route.Exchange) error {
	return fmt.Errorf("reserving: %w", &outOfSKU{"a"})
}

func backOrder(_ context.Context, ex *route.Exchange, e *outOfSKU) error { return ex.SetBody(e.sku) }

func TestACatchIsHandedItsTypedError(t *testing.T) {
	h := routetest.New(t).Start(
		dsl.From("direct:try").Try(dsl.Steps().Process(dsl.Func(reserve)), dsl.CatchAs(backOrder).To("mock:out")),
		dsl.From("direct:on").OnException(dsl.CatchAs(backOrder).To("mock:out"), dsl.Handled()).Process(dsl.Func(reserve)))
	h.Send("direct:try", "")
	h.Send("direct:on", "")
	h.Mock("mock:out").ExpectBodies("a", "a")
}

type stock struct{}

func (*stock) Process(context.Context, *route.Exchange) error { return nil }

func TestGoStepsAreCalledByTheirFunctions(t *testing.T) {
	var names []string
	h := routetest.New(t, route.WithFollower(func(step string, _ *route.Exchange) func(error) { names = append(names, step); return func(error) {} }))
	h.Start(dsl.From("direct:in").Process(dsl.JSON(same[int])).Process(&stock{}).Process(dsl.Func((&stock{}).Process)).Process(give(1)).
		Try(dsl.Steps().Process(dsl.Func(reserve)), dsl.CatchAs(backOrder))).Send("direct:in", 1)
	if want := []string{"process same", "process stock", "process stock.Process", "process", "doTry", "process reserve", "process backOrder"}; !slices.Equal(names[1:], want) {
		t.Errorf("the steps are %q, want %q", names[1:], want)
	}
}

func TestWhatNoTryCanMendIsNotRedelivered(t *testing.T) {
	errGone := errors.New("gone")
	failing := func(err error) *dsl.Chain {
		return dsl.Steps().Process(dsl.Func(func(context.Context, *route.Exchange) error { return err }))
	}
	for name, tt := range map[string]struct {
		steps    *dsl.Chain
		attempts int
	}{
		"permanent":          {failing(fmt.Errorf("wrapped: %w", route.Permanent(errors.New("no")))), 1},
		"a typed step":       {dsl.Steps().Process(dsl.JSON(same[sale])), 1},
		"Decode":             {dsl.Steps().Process(dsl.Func(func(ctx context.Context, ex *route.Exchange) error { return ex.Decode(ctx, &sale{}) })), 1},
		"unmarshal":          {dsl.Steps().Unmarshal(format.JSON{}), 1},
		"named by a clause":  {failing(route.Permanent(errGone)), 2},
		"any other":          {failing(errors.New("down")), 4},
		"a panic":            {dsl.Steps().Process(dsl.Func(func(context.Context, *route.Exchange) error { panic(1) })), 4},
		"Camel's exceptions": {dsl.Steps().ThrowException("java.lang.IllegalStateException", "no"), 4},
	} {
		h := routetest.New(t).Start(dsl.From("direct:in").DeadLetterChannel("mock:dead", dsl.Redeliver(3, 0)).
			OnException(dsl.Catch(processors.Is(errGone)), dsl.Retry(processors.Redelivery{Max: 1})).Pipeline(tt.steps))
		h.Send("direct:in", "{no JSON")
		if got := h.Mock("mock:dead").Await(1)[0].Failure().Attempts; got != tt.attempts {
			t.Errorf("%s: %d attempts, want %d", name, got, tt.attempts)
		}
	}
}
