package route_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

var errBroken = errors.New("broken")

func fail(context.Context, *route.Exchange) error { return errBroken }

func TestAFailedStepHoldsItsLaneAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: []string{"a", "secret", "c"}}
		h, log := b.harness(t)
		h.Start(dsl.From("fake:in").To("fake:before").Process(only("secret", routetest.FailFirst(10))).To("fake:out"))
		advance(time.Second)
		expect(t, "sent while stuck", b.got("out"), "a")
		if health := h.Engine.Health(); health.Ready || len(health.Problems) != 1 {
			t.Errorf("health while stuck = %+v", health)
		}
		if text := log.String(); !strings.Contains(text, "dead letter channel") || strings.Contains(text, "secret") {
			t.Errorf("the log must name the remedy and not the body:\n%s", text)
		}
		advance(time.Minute)
		expect(t, "sent before the step", b.got("before"), b.bodies...)
		expect(t, "sent", b.got("out"), b.bodies...)
		expect(t, "acknowledged", b.acks(), b.bodies...)
		if health := h.Engine.Health(); !health.Ready {
			t.Errorf("health afterwards = %+v", health)
		}
	})
}

func TestRetryBacksOffUpToItsCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(1)}
		h, _ := b.harness(t)
		start := time.Now()
		h.Start(dsl.From("fake:in").Process(routetest.FailFirst(9)).To("mock:out")).Mock("mock:out").Await(1)
		if got, want := time.Since(start), (50+100+200+400+800+1600+3200+5000+5000)*time.Millisecond; got != want {
			t.Errorf("nine failures took %v, want %v", got, want)
		}
	})
}

func TestW4RetryResumesAtTheFailedStep(t *testing.T) {
	for name, via := range map[string]string{"in the route": "mock:d", "behind direct": "direct:sub"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &broker{bodies: []string{"m"}}
				h, _ := b.harness(t)
				h.Mock("mock:d").Answer(routetest.FailFirst(20))
				h.Start(dsl.From("fake:in").WireTap("fake:b").To("fake:c").To(via), dsl.From("direct:sub").To("fake:e").To("mock:d"))
				advance(5 * time.Minute)
				h.Mock("mock:d").ExpectBodies("m")
				expect(t, "b and c", append(b.got("b"), b.got("c")...), "m", "m")
				if seen, repeats := h.Engine.Taps()[0].Seen, len(b.got("e")); seen != 1 || repeats > 1 {
					t.Errorf("the tap saw %d and the step before d ran %d times", seen, repeats)
				}
			})
		})
	}
}

func TestOtherLanesGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(3)}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:stuck").Process(dsl.Func(fail)), dsl.From("fake:fine").To("fake:out"))
		advance(time.Second)
		expect(t, "acknowledged", b.acks(), b.bodies...)
		if err := h.Stop(); err == nil || !strings.Contains(err.Error(), "1 unfinished") {
			t.Errorf("Stop() = %v, want it to tell of the stuck message", err)
		}
	})
}

func TestACallerGetsTheError(t *testing.T) {
	h := routetest.New(t).Start(
		dsl.From("direct:fails").Named("check").Process(dsl.Func(fail)),
		dsl.From("direct:panics").Process(dsl.Func(func(context.Context, *route.Exchange) error { panic("oops") })),
		dsl.From("direct:loop").To("direct:loop"),
	)
	for uri, want := range map[string]string{
		"direct:fails":  "route fails: check: broken",
		"direct:panics": "failure_test.go:",
		"direct:loop":   "limit of 256 levels",
	} {
		if err := h.Engine.Send(t.Context(), uri, route.NewExchange(nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Send(%s) = %v, want %q", uri, err, want)
		}
	}
}

func TestADeadLetterSaysWhatFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: []string{`{"n":1}`, `{"n":`, `{"n":3}`, strings.Repeat("x", 101)}}
		h, _ := b.harness(t, route.WithLimits(route.Limits{MessageSize: 100}))
		h.Start(
			dsl.From("fake:in").ID("orders").DeadLetterChannel("direct:dead", dsl.Redeliver(2, time.Second)).SetBody(dsl.Expr("body.n")).To("fake:out"),
			dsl.From("direct:dead").To("mock:dead"),
		)
		advance(time.Minute)
		expect(t, "sent", b.got("out"), "1", "3")
		expect(t, "acknowledged", b.acks(), b.bodies...)
		dead := h.Mock("mock:dead").Await(2)
		got := maps.Collect(dead[0].Outbound())
		if got["sakia_failed_route"] != "orders" || got["sakia_failed_step"] != "setBody" || got["sakia_attempts"] != "3" ||
			!strings.Contains(route.Text(got["sakia_error"]), "not valid JSON") {
			t.Errorf("headers = %v", got)
		}
		if err := dead[1].Failure(); !strings.Contains(err.Error(), "101 bytes, above the limit of 100") {
			t.Errorf("the large message failed with %v", err)
		}
	})
}

func TestE2TheLaneWaitsForTheDeadLetterEndpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(3)}
		h, _ := b.harness(t)
		h.Mock("mock:dead").Answer(fail)
		// The dead letter route has the same handler, as under a file's errorHandler, and must not loop.
		h.Start(
			dsl.From("fake:in").DeadLetterChannel("direct:dead").Process(only("1", fail)).To("fake:out"),
			dsl.From("direct:dead").DeadLetterChannel("direct:dead").To("mock:dead"),
		)
		advance(time.Minute)
		expect(t, "acknowledged while it refuses", b.acks(), "0")
		expect(t, "sent while it refuses", b.got("out"), "0")
		h.Mock("mock:dead").Answer(nil)
		advance(time.Minute)
		h.Mock("mock:dead").ExpectBodies("1")
		expect(t, "acknowledged", b.acks(), b.bodies...)
	})
}

func TestE2DiscardingIsAChoice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(2)}
		h, _ := b.harness(t)
		h.Mock("mock:dead").Answer(fail)
		discard := func(d *processors.ErrorHandler) { d.DiscardOnFailure = true }
		h.Start(dsl.From("fake:in").DeadLetterChannel("mock:dead", discard).Process(only("0", fail)).To("fake:out"))
		advance(time.Second)
		expect(t, "sent", b.got("out"), "1")
		expect(t, "acknowledged", b.acks(), b.bodies...)
	})
}

func TestACallersHandlerRetriesTheWholeCall(t *testing.T) {
	h := routetest.New(t).Start(
		dsl.From("direct:in").DeadLetterChannel("mock:dead", dsl.Redeliver(2, 0)).To("direct:work").To("mock:out"),
		dsl.From("direct:work").NoErrorHandler().To("mock:try").Process(dsl.Func(fail)),
	)
	h.Send("direct:in", "a")
	h.Mock("mock:try").ExpectBodies("a", "a", "a")
	h.Mock("mock:dead").ExpectBodies("a")
	h.Mock("mock:out").ExpectBodies()
}

func TestMessagesThatAnOutageCatchesInFlightKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, back := &broker{bodies: numbers(200)}, time.Now().Add(time.Minute)
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").Process(dsl.Func(func(ctx context.Context, ex *route.Exchange) error {
			if time.Now().After(back) {
				return ex.Await(ctx, b.send("out", ex.Text()))
			}
			answer := make(chan error, 1)
			time.AfterFunc(roundTrip, func() { answer <- errors.New("no such exchange") })
			return ex.Await(ctx, answer)
		})))
		advance(2 * time.Minute)
		expect(t, "sent", b.got("out"), b.bodies...)
	})
}
