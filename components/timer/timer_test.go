package timer_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestAFixedRateMakesUpForALateTick(t *testing.T) {
	for options, want := range map[string]string{
		"fixedRate=false": "[1s 4.5s 5.5s 6.5s]",
		"fixedRate=true":  "[1s 3.5s 3.5s 4s]",
		"delay=-1":        "[0s 2.5s 2.5s 2.5s]",
	} {
		synctest.Test(t, func(t *testing.T) {
			start, ticks := time.Now(), []time.Duration{}
			slowAtFirst := dsl.Func(func(ctx context.Context, _ *route.Exchange) error {
				if ticks = append(ticks, time.Since(start)); len(ticks) == 1 {
					return backoff.Sleep(ctx, 2500*time.Millisecond)
				}
				return nil
			})
			h := routetest.New(t, route.With(timer.New())).Start(dsl.From("timer:a?repeatCount=4&includeMetadata=true&" + options).Process(slowAtFirst).To("mock:out"))
			if first := h.Mock("mock:out").Await(4)[0]; fmt.Sprint(ticks) != want || first.Header("CamelTimerFiredTime") != start.Add(ticks[0]) {
				t.Errorf("%s: ticks at %v, want %s; the first has %v", options, ticks, want, first.Headers)
			}
		})
	}
}

func TestOptionsOfEveryEndpoint(t *testing.T) {
	h := routetest.New(t, route.With(timer.New())).Start(
		dsl.From("timer:a?delay=0&repeatCount=1").To("seda:a?exchangePattern=InOut&lazyStartProducer=true").To("mock:send"),
		dsl.From("timer:b?delay=0&repeatCount=1&exchangePattern=InOut").To("seda:a").To("mock:source"),
		dsl.From("seda:a").SetBody(dsl.Constant("reply")))
	h.Mock("mock:send").ExpectBodies("reply")
	h.Mock("mock:source").ExpectBodies("reply")
	if err := route.NewEngine(route.With(timer.New())).Add(dsl.From("timer:a?bridgeErrorHandler=true").Stop()); err == nil {
		t.Error("an option that would change the result is taken")
	}
}
