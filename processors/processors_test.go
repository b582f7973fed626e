package processors_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// What Camel can show is tested against its results, in cmd/runner. These tests have the rest.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestABreakerOpensAndClosesAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := routetest.New(t).Start(dsl.From("direct:in").CircuitBreaker(processors.Breaker{Window: 2, Probes: 1, OpenFor: time.Minute},
			dsl.Steps().To("mock:tried").SetBody(dsl.Constant("changed")).To("mock:service"), dsl.Steps().To("mock:fallback")))
		h.Mock("mock:service").Answer(routetest.FailFirst(3))
		for _, body := range []string{"fails", "opens", "turned away", "wait", "probe fails", "open again", "wait", "probe passes", "closed"} {
			if body == "wait" {
				_ = backoff.Sleep(t.Context(), time.Minute)
			} else {
				h.Send("direct:in", body)
			}
		}
		h.Mock("mock:tried").ExpectBodies("fails", "opens", "probe fails", "probe passes", "closed")
		h.Mock("mock:fallback").ExpectBodies("fails", "opens", "turned away", "probe fails", "open again")
	})
}

func TestOnExceptionPicksGoErrors(t *testing.T) {
	fails := dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		return fmt.Errorf("wrapped: %w", map[string]error{"is": fs.ErrExist, "as": &fs.PathError{Err: fs.ErrClosed}, "other": errors.New("x")}[ex.Text()])
	})
	h := routetest.New(t).Start(dsl.From("direct:in").DeadLetterChannel("mock:dead").
		OnException(dsl.Catch(processors.Is(fs.ErrExist)).To("mock:is"), dsl.Handled()).
		OnException(dsl.Catch(processors.As[*fs.PathError]()).To("mock:as"), dsl.Continued()).
		Process(fails).To("mock:out"))
	for _, body := range []string{"is", "as", "other"} {
		h.Send("direct:in", body)
	}
	for mock, want := range map[string]string{"is": "is", "as": "as", "out": "as", "dead": "other"} {
		h.Mock("mock:" + mock).ExpectBodies(want)
	}
}

func TestRedeliveryBacksOffUpToItsCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := routetest.New(t).Start(dsl.From("direct:in").ErrorHandler(dsl.Redeliver(9, time.Second), dsl.Backoff(2, 4*time.Second)).Process(routetest.FailFirst(5)))
		start := time.Now()
		if h.Send("direct:in", "a"); time.Since(start) != (1+2+4+4+4)*time.Second {
			t.Errorf("it passed after %v", time.Since(start))
		}
	})
}

func TestAThrottleSpacesMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := routetest.New(t).Start(dsl.From("direct:in").Throttle(processors.Throttling{Max: dsl.Constant(2)}))
		var passed []time.Duration
		for start := time.Now(); len(passed) < 5; passed = append(passed, time.Since(start)/time.Second) {
			h.Send("direct:in", "a")
		}
		if !slices.Equal(passed, []time.Duration{0, 0, 1, 1, 2}) {
			t.Errorf("they passed in the seconds %d", passed)
		}
	})
}

func TestADetourIsSwitchedWhileRunning(t *testing.T) {
	h := routetest.New(t).Start(dsl.From("direct:in").Detour("check", false, dsl.Steps().To("mock:checked")).To("mock:out"))
	for _, action := range []route.Action{route.DetourOff, route.DetourOn, route.DetourOff} {
		testenv.Check(t, h.Engine.Control(t.Context(), "test", route.Command{Action: action, Target: "check"}))
		h.Send("direct:in", string(action))
	}
	h.Mock("mock:checked").ExpectBodies("on")
	h.Mock("mock:out").ExpectBodies("off", "on", "off")
}

func TestTheHistoryHasEachTap(t *testing.T) {
	h := routetest.New(t).Start(dsl.From("direct:in").MessageHistory().WireTap("mock:audit", wiretap.ID("T")).To("mock:out").
		SetBody(dsl.Expr(`map(properties.CamelMessageHistory, .tap ?? .step)`)))
	if got := h.Send("direct:in", "a").Text(); got != `["T","to mock:out","setBody"]` {
		t.Errorf("the history is %s", got)
	}
}

func TestOneRuleTapsEveryMatchingChannel(t *testing.T) {
	rule := dsl.Rules().InterceptSendToEndpoint(dsl.Interception{URI: "mock:lab.*", Steps: dsl.Steps().WireTap("mock:lab.audit", wiretap.ID("T")).Chain})
	h := routetest.New(t).Start(rule.Apply(dsl.From("direct:a").To("mock:lab.a"), dsl.From("direct:b").To("mock:lab.b"), dsl.From("direct:c").To("mock:c"))...)
	for _, name := range []string{"a", "b", "c"} {
		h.Send("direct:"+name, name)
	}
	testenv.Check(t, h.Stop())
	if taps := h.Engine.Taps(); len(h.Mock("mock:lab.audit").Await(2)) != 2 || len(taps) != 2 || taps[0].ID != "T.a" || taps[1].ID != "T.b" {
		t.Errorf("the taps are %+v", taps)
	}
}
