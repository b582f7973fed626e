package route_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func passing(next message.HandlerFunc) message.HandlerFunc { return next }

// marking prefixes the body with a version's number.
func marking(version int) route.Expression { return dsl.Simple(strconv.Itoa(version) + ":${body}") }

// expectVersionsInOrder checks that each body came once and in order, and that no version came after a later one.
func expectVersionsInOrder(t *testing.T, what string, got, bodies []string) (versions int) {
	t.Helper()
	var numbers []int
	var bare []string
	for _, marked := range got {
		version, body, _ := strings.Cut(marked, ":")
		numbers, bare = append(numbers, testenv.Must(strconv.Atoi(version))), append(bare, body)
	}
	if expect(t, what, bare, bodies...); !slices.IsSorted(numbers) {
		t.Errorf("%s: an old version came after a new one", what)
	}
	return len(slices.Compact(numbers))
}

func TestANewVersionTakesOverTheLaneInOrder(t *testing.T) {
	// Each version has another number of steps, so that a turn in the old one means nothing in the new.
	steps := func(c *dsl.Chain, version int) *dsl.Chain {
		for range version % 3 {
			c.To("fake:before")
		}
		return c.SetBody(marking(version)).WireTap("fake:copies").To("fake:out")
	}
	for name, define := range map[string]func(int) []route.Definition{
		"its own steps": func(v int) []route.Definition { return []route.Definition{steps(dsl.From("fake:in?inFlight=20"), v)} },
		"with middleware": func(v int) []route.Definition {
			return []route.Definition{steps(dsl.From("fake:in?inFlight=20").Use(passing), v)}
		},
		"behind direct": func(v int) []route.Definition {
			return []route.Definition{steps(dsl.From("direct:work"), v), dsl.From("fake:in?inFlight=20").To("direct:work")}
		},
		"behind seda": func(v int) []route.Definition {
			return []route.Definition{steps(dsl.From("seda:work"), v), dsl.From("fake:in?inFlight=20").To("seda:work")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &broker{bodies: numbers(3000)}
				h, _ := b.harness(t)
				h.Start(define(0)...)
				for version := 1; version <= 30; version++ {
					advance(7 * time.Millisecond)
					testenv.Check(t, h.Engine.Replace(t.Context(), define(version)[0]))
				}
				advance(time.Minute)
				if n := expectVersionsInOrder(t, "sent", b.got("out"), b.bodies); n < 15 {
					t.Errorf("only %d versions had a message", n)
				}
				expectVersionsInOrder(t, "copies", b.got("copies"), b.bodies)
				expect(t, "acknowledged", b.acks(), b.bodies...)
				r, tap := h.Engine.Routes()[0], h.Engine.Taps()[0]
				if b.reads.Load() != 1 || r.Messages != 3000 || r.Steps[len(r.Steps)-1].Messages != 3000 || tap.Seen != 3000 || tap.Delivered != 3000 {
					t.Errorf("the source connected %d times, the route has counted %d and the tap %+v", b.reads.Load(), r.Messages, tap.Ledger)
				}
			})
		})
	}
}

func TestABadChangeChangesNothing(t *testing.T) {
	version := func() *dsl.Chain { return dsl.From("direct:in").SetBody(dsl.Constant("new")) }
	for want, change := range map[string]route.Change{
		`unknown scheme "nope"`:            {Replace: []route.Definition{version().WireTap("mock:other", wiretap.ID("audit")).To("nope:x")}},
		"no route reads direct:missing":    {Replace: []route.Definition{version().To("direct:missing")}},
		"no route reads direct:work":       {Remove: []string{"work"}},
		"would be copied for ever":         {Replace: []route.Definition{dsl.From("direct:work").WireTap("direct:in").To("mock:out")}},
		`route ID "in" is already used`:    {Add: []route.Definition{dsl.From("direct:other").ID("in").To("mock:out")}},
		"another route already reads this": {Add: []route.Definition{dsl.From("direct:work").ID("second").To("mock:out")}},
		`tap ID "audit" is already used`:   {Add: []route.Definition{dsl.From("direct:other").WireTap("mock:x", wiretap.ID("audit"))}},
		`did you mean "work"`:              {Replace: []route.Definition{version(), dsl.From("direct:wrk").To("mock:out")}},
		"direct:in: another route already": {Replace: []route.Definition{dsl.From("direct:in").ID("work").To("mock:out"), version()}},
		"names route in twice":             {Replace: []route.Definition{version()}, Remove: []string{"in"}},
	} {
		t.Run(want, func(t *testing.T) {
			h := routetest.New(t)
			h.Start(dsl.From("direct:in").WireTap("mock:copies", wiretap.ID("audit")).To("direct:work"), dsl.From("direct:work").To("mock:out"))
			for range 2 {
				if err := h.Engine.Apply(t.Context(), change); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("Apply() = %v", err)
				}
			}
			h.Send("direct:in", "a")
			h.Mock("mock:out").ExpectBodies("a")
			h.Mock("mock:copies").ExpectBodies("a")
			if err := h.Engine.Check(); err != nil || len(h.Engine.Routes()) != 2 || len(h.Engine.Taps()) != 1 {
				t.Errorf("afterwards there are %d routes and %d taps, and Check() = %v", len(h.Engine.Routes()), len(h.Engine.Taps()), err)
			}
			testenv.Check(t, h.Engine.Replace(t.Context(), version().To("direct:work")))
			h.Send("direct:in", "b")
			h.Mock("mock:out").ExpectBodies("a", "new")
		})
	}
}

func TestRoutesComeAndGoWhileTheEngineRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(2000)}
		h, _ := b.harness(t)
		h.Start(dsl.From("direct:idle").To("mock:idle"))
		reading := func() *dsl.Chain { return dsl.From("fake:in?inFlight=10").Use(passing).To("direct:work") }
		testenv.Check(t, h.Engine.Add(reading(), dsl.From("direct:work").To("fake:before").WireTap("fake:copies").To("fake:out")))
		advance(500 * time.Millisecond)
		testenv.Check(t, h.Engine.Remove(t.Context(), "in", "work"))
		done := b.acks()
		advance(time.Minute)
		if expect(t, "sent", b.got("out"), done...); len(done) == 0 || len(done) == 2000 || len(h.Engine.Routes()) != 1 || len(h.Engine.Taps()) != 0 {
			t.Errorf("%d were acknowledged, and %d routes are left", len(done), len(h.Engine.Routes()))
		}
		expect(t, "copies", b.got("copies"), done...)
		testenv.Check(t, h.Engine.Add(reading(), dsl.From("direct:work").To("fake:out")))
		advance(500 * time.Millisecond)
		testenv.Check(t, h.Engine.Replace(t.Context(), dsl.From("fake:in?inFlight=50").To("fake:out")))
		advance(time.Minute)
		if expect(t, "sent", b.got("out"), b.bodies...); b.reads.Load() != 3 || !h.Engine.Health().Ready {
			t.Errorf("the source connected %d times, and the health is %+v", b.reads.Load(), h.Engine.Health())
		}
		if testenv.Check(t, h.Stop()); h.Engine.Remove(t.Context(), "in") == nil {
			t.Error("an engine that has stopped took a change")
		}
	})
}

func TestAFixReachesTheMessagesThatTheOldVersionCannotFinish(t *testing.T) {
	for name, broken := range map[string]func(*dsl.Chain) *dsl.Chain{
		"a step that fails":        func(c *dsl.Chain) *dsl.Chain { return c.Process(only("3", fail)).To("fake:out") },
		"a broker that is no more": func(c *dsl.Chain) *dsl.Chain { return c.To("fake:hung") },
	} {
		for _, from := range []string{"fake:in", "direct:work", "seda:work"} {
			t.Run(name+" in "+from, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					b := &broker{bodies: numbers(10)}
					h, log := b.harness(t)
					routes := []route.Definition{broken(dsl.From(from))}
					if from != "fake:in" {
						routes = append(routes, dsl.From("fake:in").To(from))
					}
					h.Start(routes...)
					advance(time.Minute)
					testenv.Check(t, h.Engine.Replace(t.Context(), dsl.From(from).To("fake:out")))
					advance(time.Minute)
					expect(t, "sent", b.got("out"), b.bodies...)
					if expect(t, "acknowledged", b.acks(), b.bodies...); !h.Engine.Health().Ready || !strings.Contains(log.String(), "the old version") {
						t.Errorf("the health is %+v, and the log\n%s", h.Engine.Health(), log)
					}
				})
			})
		}
	}
}

func TestOpenGroupsGoOnInTheNewVersion(t *testing.T) {
	for name, options := range map[string][]route.Option{"in memory": nil, "with a state layer": {withSQLite(t)}} {
		t.Run(name, func(t *testing.T) {
			h := routetest.New(t, options...)
			gathering := func(size, version int) *dsl.Chain {
				return dsl.From("direct:in").Aggregate(joining(size, 0), dsl.Steps().SetBody(marking(version)).To("mock:out"))
			}
			h.Start(gathering(3, 1))
			send := func(bodies ...string) {
				for _, body := range bodies {
					h.Send("direct:in", body)
				}
			}
			send("a", "b")
			testenv.Check(t, h.Engine.Replace(t.Context(), gathering(3, 2)))
			send("c", "d", "e")
			testenv.Check(t, h.Engine.Replace(t.Context(), gathering(2, 3)))
			send("f")
			h.Mock("mock:out").ExpectBodies("2:a,b,c", "3:d,e")

			plain := []route.Definition{dsl.From("direct:in").To("mock:plain")}
			if err := h.Engine.Replace(t.Context(), plain...); !errors.Is(err, route.ErrOrphans) || !strings.Contains(err.Error(), "in@aggregate has 1 message") {
				t.Errorf("Replace() = %v", err)
			}
			testenv.Check(t, h.Engine.Apply(t.Context(), route.Change{Replace: plain, Discard: true}))
			testenv.Check(t, h.Engine.Replace(t.Context(), gathering(2, 4)))
			send("g", "h")
			testenv.Check(t, h.Stop())
			h.Mock("mock:out").ExpectBodies("2:a,b,c", "3:d,e", "4:g,h")
		})
	}
}

func TestASpoolsBacklogGoesOnInTheNewVersionOrIsRefused(t *testing.T) {
	t.Parallel()
	h := routetest.New(t, withSQLite(t))
	var down atomic.Bool
	down.Store(true)
	h.Mock("mock:audit").Answer(func(ctx context.Context, ex *route.Exchange) error {
		if down.Load() {
			return fail(ctx, ex)
		}
		return nil
	})
	tapping := func(to string, version int) *dsl.Chain {
		return dsl.From("direct:in").WireTap(to, wiretap.ID("audit"), wiretap.Durable).Copy(dsl.Steps().SetBody(marking(version))).End()
	}
	h.Start(tapping("mock:audit", 1))
	h.Send("direct:in", "a")
	h.Send("direct:in", "b")
	testenv.Eventually(t, "a stuck copy", func() bool { return len(h.Engine.Stuck()) > 0 })
	if err := h.Engine.Replace(t.Context(), tapping("mock:elsewhere", 2)); !errors.Is(err, route.ErrOrphans) || !strings.Contains(err.Error(), "has 2 messages") {
		t.Errorf("Replace() = %v", err)
	}
	testenv.Check(t, h.Engine.Replace(t.Context(), tapping("mock:audit", 2)))
	h.Send("direct:in", "c")
	down.Store(false)
	h.Mock("mock:audit").ExpectBodies("2:a", "2:b", "2:c")
	testenv.Eventually(t, "an empty spool", func() bool { return h.Engine.Taps()[0].Spool.Waiting == 0 })

	down.Store(true)
	h.Send("direct:in", "d")
	testenv.Eventually(t, "a stuck copy", func() bool { return len(h.Engine.Stuck()) > 0 })
	testenv.Check(t, h.Engine.Apply(t.Context(), route.Change{Replace: []route.Definition{tapping("mock:elsewhere", 3)}, Discard: true}))
	h.Send("direct:in", "e")
	testenv.Check(t, h.Stop())
	h.Mock("mock:elsewhere").ExpectBodies("3:e")
	if got, want := h.Engine.Taps()[0].Ledger, (route.Ledger{Seen: 5, Delivered: 4, Dropped: 1}); got != want {
		t.Errorf("the ledger is %+v, want %+v", got, want)
	}
	if left := testenv.Must(h.Engine.State().Lists(t.Context(), "spool", "")); len(left) > 0 {
		t.Errorf("the state layer still has %v", left)
	}
}

func TestOrdersAndLiveTapsOutlastAVersion(t *testing.T) {
	h := routetest.New(t)
	define := func() *dsl.Chain {
		return dsl.From("direct:in").WireTap("mock:copies", wiretap.ID("audit")).Detour("review", false, dsl.Steps().To("mock:review")).To("mock:out")
	}
	h.Start(define())
	testenv.Check(t, h.Engine.ControlAll(t.Context(), "test", route.Command{Action: route.DisableTap, Target: "audit"}, route.Command{Action: route.DetourOn, Target: "review"}))
	live := testenv.Must(h.Engine.Attach(t.Context(), "test", route.Attachment{Target: "in/to mock:out", For: time.Hour, To: "mock:live"}))
	testenv.Check(t, h.Engine.Replace(t.Context(), define()))
	h.Send("direct:in", "a")
	h.Mock("mock:live").ExpectBodies("a")
	testenv.Check(t, h.Engine.Remove(t.Context(), "in"))
	if ledger := <-live.Ended; ledger.Delivered != 1 {
		t.Errorf("the live tap has ended with %+v", ledger)
	}
	testenv.Check(t, h.Engine.Add(define()))
	h.Send("direct:in", "b")
	testenv.Check(t, h.Stop())
	h.Mock("mock:review").ExpectBodies("a", "b")
	h.Mock("mock:copies").ExpectBodies()
}

func TestMessagesThatWaitForAStoppedRouteTakeItsNewVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(3)}
		h, _ := b.harness(t)
		define := func(version int) *dsl.Chain {
			return dsl.From("direct:work").NoAutoStartup().SetBody(marking(version)).To("fake:out")
		}
		h.Start(dsl.From("fake:in").To("direct:work"), define(1))
		advance(time.Minute)
		testenv.Check(t, h.Engine.Replace(t.Context(), define(2)))
		testenv.Check(t, h.Engine.Control(t.Context(), "test", route.Command{Action: route.StartRoute, Target: "work"}))
		advance(time.Minute)
		if expect(t, "sent", b.got("out"), "2:0", "2:1", "2:2"); b.reads.Load() != 1 {
			t.Error("the route that calls it has read its source again")
		}
	})
}

func TestAMountedEngineTakesNewRoutesAndNewMiddleware(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(40)}
		h, _ := b.harness(t)
		router, seen := testenv.Must(message.NewRouter(message.RouterConfig{}, nil)), make([]atomic.Int64, 3)
		counting := func(i int) message.HandlerMiddleware {
			return func(next message.HandlerFunc) message.HandlerFunc {
				return func(m *message.Message) ([]*message.Message, error) { seen[i].Add(1); return next(m) }
			}
		}
		router.AddMiddleware(counting(0))
		define := func(version int) *dsl.Chain {
			return dsl.From("fake:in?inFlight=1").Use(counting(version)).To("fake:out")
		}
		testenv.Check(t, h.Engine.Add(dsl.From("fake:other").NoAutoStartup().To("mock:other")))
		testenv.Check(t, h.Engine.Mount(router))
		var running sync.WaitGroup
		running.Go(func() { _ = router.Run(t.Context()) })
		<-h.Engine.Ready()
		testenv.Check(t, h.Engine.Add(define(1)))
		testenv.Check(t, h.Engine.Remove(t.Context(), "other"))
		advance(20*roundTrip - time.Millisecond)
		testenv.Check(t, h.Engine.Replace(t.Context(), define(2)))
		advance(time.Minute)
		testenv.Check(t, router.Close())
		running.Wait()
		if expect(t, "sent", b.got("out"), b.bodies...); seen[0].Load() != 40 || seen[1].Load() != 20 || seen[2].Load() != 20 {
			t.Errorf("the Router's middleware has seen %d, and that of the versions %d and %d", seen[0].Load(), seen[1].Load(), seen[2].Load())
		}
	})
}

func TestChangesMayComeWhileEarlierOnesAreDraining(t *testing.T) {
	h := routetest.New(t, withSQLite(t), route.WithLogger(slog.New(slog.DiscardHandler)))
	define := func() *dsl.Chain {
		return dsl.From("seda:in").WireTap("mock:durable", wiretap.Durable).WireTap("mock:blocking", wiretap.Block).
			Aggregate(joining(2, 0), dsl.Steps().Split(dsl.Tokenize(","), dsl.Steps().To("mock:out")))
	}
	h.Start(define())
	var changing sync.WaitGroup
	for range 3 {
		changing.Go(func() {
			for range 30 {
				if err := h.Engine.Replace(t.Context(), define()); err != nil || h.Engine.Replace(t.Context(), define().To("nope:x")) == nil {
					t.Errorf("Replace() = %v, or it has taken a mistake", err)
				}
			}
		})
	}
	for _, body := range numbers(1000) {
		h.Send("seda:in", body)
	}
	changing.Wait()
	for _, name := range []string{"mock:out", "mock:blocking", "mock:durable"} {
		h.Mock(name).ExpectBodies(numbers(1000)...)
	}
}

// BenchmarkReplace reports what it costs to replace one route among 1,000, as a multiple of that among 100.
func BenchmarkReplace(b *testing.B) {
	define := func(i int) *dsl.Chain {
		return dsl.From(fmt.Sprint("fake:in", i)).Filter(dsl.Header("h")).WireTap(fmt.Sprint("fake:copies", i)).To("direct:shared").To(fmt.Sprint("fake:out", i))
	}
	var engines []*route.Engine
	for _, size := range []int{100, 1000} {
		routes := []route.Definition{dsl.From("direct:shared").To("fake:audit")}
		for i := range size - 1 {
			routes = append(routes, define(i))
		}
		engines = append(engines, routetest.New(b, route.With((&broker{}).component()), route.WithLogger(slog.New(slog.DiscardHandler))).Start(routes...).Engine)
	}
	var took [2]time.Duration
	for n := 0; b.Loop(); n++ {
		for i, e := range engines {
			began := time.Now()
			testenv.Check(b, e.Replace(b.Context(), define(n%99)))
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(took[0].Microseconds())/float64(b.N), "µs/among-100")
	b.ReportMetric(float64(took[1].Microseconds())/float64(b.N), "µs/among-1000")
	b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
}
