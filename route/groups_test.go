package route_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/postgres"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// joining is one group, complete at a size or after a timeout, whichever is not 0.
func joining(size int, timeout time.Duration) processors.Aggregation {
	return processors.Aggregation{Key: dsl.Constant("k"), Strategy: processors.Join(","), Size: dsl.Constant(size), Timeout: dsl.Constant(timeout)}
}

func withSQLite(t *testing.T) route.Option {
	store := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = store.Close() })
	return route.WithState(store)
}

func TestE4AGroupThatTimesOutAndFailsIsHeldUntilItsDeadLetterIsSafe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(3)}
		h, _ := b.harness(t)
		h.Mock("mock:dead").Answer(fail)
		h.Start(dsl.From("fake:in").DeadLetterChannel("mock:dead").Aggregate(joining(0, time.Second), dsl.Steps().Named("store").Process(dsl.Func(fail))))
		advance(time.Minute)
		expect(t, "acknowledged while the dead letter is refused", b.acks())
		h.Mock("mock:dead").Answer(nil)
		advance(time.Minute)
		if dead := h.Mock("mock:dead").Await(1); len(dead) != 1 || dead[0].Text() != "0,1,2" || dead[0].Failure().Step != "store" {
			t.Errorf("the first of %d dead letters is %q, for %v", len(dead), dead[0].Text(), dead[0].Failure())
		}
		expect(t, "acknowledged", b.acks(), b.bodies...)
	})
}

func TestW2ABestEffortCopyDoesNotInheritTheHold(t *testing.T) {
	hang := dsl.Func(func(ctx context.Context, _ *route.Exchange) error { <-ctx.Done(); return ctx.Err() })
	for name, steps := range map[string]*dsl.Chain{
		"seda":      dsl.Steps().To("seda:observer"),
		"aggregate": dsl.Steps().Aggregate(joining(2, time.Second), dsl.Steps().Process(hang)),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &broker{bodies: numbers(5000)}
				h, _ := b.harness(t)
				h.Start(dsl.From("fake:in").WireTap("mock:copies").Copy(steps).To("fake:out"), dsl.From("seda:observer").Process(hang))
				advance(time.Second)
				expect(t, "acknowledged", b.acks(), b.bodies...)
			})
		})
	}
}

func TestWithoutStateALongWaitIsRefused(t *testing.T) {
	for name, steps := range map[string]*dsl.Chain{
		"for later messages": dsl.From("fake:in").Aggregate(joining(10, 0), dsl.Steps().To("fake:out")),
		"for a timer":        dsl.From("fake:in").Aggregate(joining(0, time.Minute), dsl.Steps().To("fake:out")),
		"in a delay":         dsl.From("fake:in").Delay(dsl.Constant(time.Minute)).To("fake:out"),
	} {
		h, _ := (&broker{}).harness(t)
		_ = h.Engine.Add(steps)
		if err := h.Engine.Check(); err == nil || !strings.Contains(err.Error(), "route.WithState") {
			t.Errorf("%s: Check() = %v, want it to ask for a state layer", name, err)
		}
	}
}

func TestWhatIsKeptIsSavedAfter30SecondsAndOutlivesTheEngine(t *testing.T) {
	out := func() *dsl.Chain { return dsl.Steps().To("fake:out") }
	for name, tt := range map[string]struct {
		route func() *dsl.Chain
		want  []string
	}{
		"aggregate": {func() *dsl.Chain { return dsl.From("fake:in").Aggregate(joining(4, 0), out()) }, []string{"3,1,2,0"}},
		"resequence": {func() *dsl.Chain {
			return dsl.From("fake:in").Resequence(processors.Resequencing{By: dsl.Simple("${body}"), Size: 4, Timeout: 3 * time.Minute}, out())
		}, numbers(4)},
		"delay": {func() *dsl.Chain { return dsl.From("fake:in").Delay(dsl.Constant(3 * time.Minute)).Pipeline(out()) }, []string{"3", "1", "2", "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, first, second := withSQLite(t), &broker{bodies: []string{"3", "1"}}, &broker{bodies: []string{"2", "0"}}
				h, _ := first.harness(t, store)
				h.Start(tt.route())
				advance(route.LongestHold + time.Second)
				expect(t, "acknowledged", first.acks(), first.bodies...)
				testenv.Check(t, h.Stop())
				expect(t, "sent early", first.got("out"))

				h, _ = second.harness(t, store)
				h.Start(tt.route())
				advance(4 * time.Minute)
				testenv.Check(t, h.Stop())
				expect(t, "sent", second.got("out"), tt.want...)

				third := &broker{}
				h, _ = third.harness(t, store)
				h.Start(tt.route())
				advance(time.Minute)
				expect(t, "sent again", third.got("out"))
			})
		})
	}
}

func TestInstancesOnOnePostgreSQLGatherOneGroup(t *testing.T) {
	url := testenv.Postgres(t)
	start := func() *routetest.Harness {
		store := testenv.Must(postgres.Open(t.Context(), url))
		t.Cleanup(func() { _ = store.Close() })
		return routetest.New(t, route.WithState(store)).Start(dsl.From("direct:in").Aggregate(joining(3, 0), dsl.Steps().To("mock:out")))
	}
	first := start()
	first.Send("direct:in", "a")
	second := start()
	second.Send("direct:in", "b")
	second.Send("direct:in", "c")
	first.Mock("mock:out").ExpectBodies("a,b,c")

	first.Send("direct:in", "d")
	testenv.Check(t, first.Stop())
	second.Send("direct:in", "e")
	second.Send("direct:in", "f")
	second.Mock("mock:out").ExpectBodies("d,e,f")
}

func TestE1ARepeatWaitsUntilTheFirstIsSafe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, store := &broker{bodies: []string{"a"}}, withSQLite(t)
		once := func(from string) *dsl.Chain {
			return dsl.From(from).IdempotentConsumer(processors.Idempotence{Key: dsl.Simple("${body}"), Repository: "r"}, dsl.Steps().To("seda:send"))
		}
		send := func() *dsl.Chain { return dsl.From("seda:send").To("mock:out") }
		h, _ := b.harness(t, store)
		h.Mock("mock:out").Answer(fail)
		h.Start(once("fake:one"), once("fake:two"), send())
		advance(time.Minute)
		expect(t, "acknowledged while the send fails", b.acks())
		if h.Stop() == nil {
			t.Error("the engine stopped as if both had finished")
		}

		for _, want := range [][]string{{"a"}, nil} { // the second time, the key is known
			b = &broker{bodies: b.bodies}
			h, _ = b.harness(t, store)
			h.Start(once("fake:one"), once("fake:two"), send())
			advance(time.Minute)
			testenv.Check(t, h.Stop())
			h.Mock("mock:out").ExpectBodies(want...)
			expect(t, "acknowledged", b.acks(), "a", "a")
		}
	})
}
