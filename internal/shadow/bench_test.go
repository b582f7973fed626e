package shadow_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/shadow"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// BenchmarkShadow reports how fast a route that is bound by the processor runs beside its shadow, as a share of how fast it runs alone.
func BenchmarkShadow(b *testing.B) {
	const burst = 100_000
	nowhere := route.NewComponent("nowhere", route.Endpoints[route.URI]{To: func(*route.Scope, route.URI) (route.Processor, error) {
		return route.ProcessorFunc(func(context.Context, *route.Exchange) error { return nil }), nil
	}})
	start := func(options ...route.Option) *route.Engine {
		return routetest.New(b, append(options, route.With(nowhere), route.WithLogger(slog.New(slog.DiscardHandler)))...).
			Start(dsl.From("direct:in").SetBody(dsl.JQ(".n *= 2")).To("nowhere:out")).Engine
	}
	live, sandbox := start(), start(route.Internal(private.Key).Sandbox(nil))
	_, body := testenv.Numbered(1, 1000)
	send := func() time.Duration {
		began := time.Now()
		for range burst {
			testenv.Check(b, live.Send(b.Context(), "direct:in", route.NewExchange([]byte(body))))
		}
		return time.Since(began)
	}
	var alone, beside time.Duration
	var compared int64
	for b.Loop() {
		alone += send()
		s := shadow.Live(shadow.Config{Report: shadow.Report{Routes: []string{"in"}}, Sources: map[string]route.URI{"in": {Scheme: "direct"}}, Sandbox: sandbox, Close: func() {}}, live, time.Hour)
		beside += send()
		s.Stop("the burst is over")
		compared += s.Report().Same
	}
	b.ReportMetric(float64(b.N*burst)/alone.Seconds(), "alone/s")
	b.ReportMetric(float64(compared)/beside.Seconds(), "compared/s")
	b.ReportMetric(float64(alone)/float64(beside), "ratio")
}
