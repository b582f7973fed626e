package route_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route"
)

// underBothDrivers runs test with a source that its lane drives, and with one that middleware puts on the Router.
func underBothDrivers(t *testing.T, test func(t *testing.T, from *dsl.Chain)) {
	t.Run("lane", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, dsl.From("fake:in")) }) })
	t.Run("router", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(t, dsl.From("fake:in").Use(func(h message.HandlerFunc) message.HandlerFunc { return h }))
		})
	})
}

// lastSends are the places in which a send to fake:out is the last thing that happens. direct:sub has that one step.
var lastSends = map[string]func(*dsl.Chain) *dsl.Chain{
	"in the route":   func(c *dsl.Chain) *dsl.Chain { return c.To("fake:out") },
	"after a filter": func(c *dsl.Chain) *dsl.Chain { return c.Filter(dsl.Constant(true)).To("fake:out") },
	"behind direct":  func(c *dsl.Chain) *dsl.Chain { return c.To("direct:sub") },
	"behind toD":     func(c *dsl.Chain) *dsl.Chain { return c.ToD("fake:${expr('out')}") },
	"behind seda":    func(c *dsl.Chain) *dsl.Chain { return c.To("seda:sub") },
	"in a split":     func(c *dsl.Chain) *dsl.Chain { return c.Split(dsl.Tokenize(","), dsl.Steps().To("fake:out")) },
	"in a tap":       func(c *dsl.Chain) *dsl.Chain { return c.WireTap("fake:out").Chain },
}

func TestNoGoroutineWaitsForALastSend(t *testing.T) {
	for name, place := range lastSends {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, before := &broker{bodies: numbers(500)}, runtime.NumGoroutine()
				if name == "in a split" { // its message has to wait for its parts
					b.bodies = []string{strings.Join(b.bodies, ",")}
				}
				h, _ := b.harness(t)
				h.Start(place(dsl.From("fake:in")), dsl.From("direct:sub").To("fake:out"), dsl.From("seda:sub").To("fake:out"))
				synctest.Wait()
				expect(t, "queued", b.got("out"), numbers(500)...)
				if n := runtime.NumGoroutine() - before; n > 50 {
					t.Errorf("%d goroutines with 500 sends in flight", n)
				}
				if name != "in a tap" {
					expect(t, "acknowledged before the answer", b.acks())
				}
				advance(2 * roundTrip)
				expect(t, "acknowledged", b.acks(), b.bodies...)
			})
		})
	}
}

func TestALastSendThatFailsIsRetriedAloneAndInOrder(t *testing.T) {
	for name, place := range lastSends {
		if name == "in a tap" { // which gives the copy up
			continue
		}
		t.Run(name, func(t *testing.T) {
			underBothDrivers(t, func(t *testing.T, from *dsl.Chain) {
				b := &broker{bodies: numbers(4), refusals: map[string]int{"0": 3, "1": 1, "2": 2, "3": 1}}
				h, _ := b.harness(t)
				h.Start(place(from.To("mock:before")), dsl.From("direct:sub").To("fake:out"), dsl.From("seda:sub").To("fake:out"))
				advance(time.Minute)
				h.Mock("mock:before").ExpectBodies(b.bodies...)
				expect(t, "sent", b.got("out"), b.bodies...)
				expect(t, "acknowledged", b.acks(), b.bodies...)
			})
		})
	}
}

func TestALastSendFailsInTheRouteAndStepThatItIsIn(t *testing.T) {
	underBothDrivers(t, func(t *testing.T, from *dsl.Chain) {
		b := &broker{bodies: numbers(3), refusals: map[string]int{"1": 100}}
		h, _ := b.harness(t)
		h.Start(from.DeadLetterChannel("mock:outer").To("direct:sub"),
			dsl.From("direct:sub").DeadLetterChannel("mock:dead", dsl.Redeliver(2, time.Second)).Filter(dsl.Constant(true)).To("fake:out"))
		advance(time.Minute)
		expect(t, "acknowledged", b.acks(), b.bodies...)
		h.Mock("mock:outer").ExpectBodies()
		letter := h.Mock("mock:dead").Await(1)[0]
		got := maps.Collect(letter.Outbound())
		if got["sakia_route"] != "sub" || got["sakia_failed_step"] != "to fake:out" || got["sakia_attempts"] != "3" || !letter.Failure().Unavailable() {
			t.Errorf("headers = %v", got)
		}
		for _, r := range h.Engine.Routes() {
			if d := r.Duration; d.Count != 3 || d.Seconds < 2+3*roundTrip.Seconds() {
				t.Errorf("route %s took %+v, want 3 messages with their answers and the redeliveries", r.ID, d)
			}
		}
	})
}

func TestACallersHandlerGetsTheFailureOfALastSend(t *testing.T) {
	underBothDrivers(t, func(t *testing.T, from *dsl.Chain) {
		b := &broker{bodies: []string{"a"}, refusals: map[string]int{"a!": 100}}
		h, _ := b.harness(t)
		h.Start(from.DeadLetterChannel("mock:dead", dsl.Redeliver(1, 0)).To("direct:sub"),
			dsl.From("direct:sub").NoErrorHandler().To("mock:try").SetBody(dsl.Expr(`body + "!"`)).To("fake:out"))
		advance(time.Second)
		h.Mock("mock:try").ExpectBodies("a", "a")
		h.Mock("mock:dead").Await(1)
		expect(t, "acknowledged", b.acks(), "a")
	})
}

func TestNothingOvertakesAMessageThatIsRoutedAgain(t *testing.T) {
	underBothDrivers(t, func(t *testing.T, from *dsl.Chain) {
		b, tries := &broker{bodies: numbers(4)}, 0
		h, _ := b.harness(t)
		h.Start(from.NoErrorHandler().Process(only("1", func(context.Context, *route.Exchange) error {
			if tries++; tries < 3 {
				return errBroken
			}
			return nil
		})).To("fake:out"))
		advance(time.Minute)
		expect(t, "sent", b.got("out"), b.bodies...)
		expect(t, "acknowledged", b.acks(), b.bodies...)
	})
}

func TestAShutdownAccountsForSendsThatGetNoAnswer(t *testing.T) {
	underBothDrivers(t, func(t *testing.T, from *dsl.Chain) {
		b := &broker{bodies: numbers(20)}
		h, _ := b.harness(t)
		h.Start(from.DeadLetterChannel("fake:dead").WireTap("fake:hung").Split(dsl.Expr("[1, 2]"), dsl.Steps().To("fake:hung")))
		synctest.Wait()
		if err := h.Stop(); err == nil || !strings.Contains(err.Error(), "20 unfinished") {
			t.Errorf("Stop() = %v, want 20 unfinished", err)
		}
		if !h.Engine.Idle(t.Context()) {
			t.Error("work is left")
		}
		if l := h.Engine.Taps()[0].Ledger; l != (route.Ledger{Seen: 20, Dropped: 20}) {
			t.Errorf("ledger = %+v", l)
		}
		expect(t, "acknowledged", b.acks())
		expect(t, "dead letters", b.got("dead"))
	})
}

func TestRandomRoutesLoseNothingToRefusals(t *testing.T) {
	for seed := range uint64(40) {
		underBothDrivers(t, func(t *testing.T, from *dsl.Chain) {
			r := &randomRoute{Rand: rand.New(rand.NewPCG(seed, 1))}
			b := &broker{bodies: numbers(40), jitter: rand.New(rand.NewPCG(seed, 2)), refusals: map[string]int{}}
			for range 8 {
				b.refusals[b.bodies[r.IntN(len(b.bodies))]] = 1 + r.IntN(3)
			}
			main := r.grow(from, 3)
			h, _ := b.harness(t)
			h.Start(append(r.routes, main)...)
			advance(10 * time.Minute)
			what, got := fmt.Sprint("seed ", seed, ": "), b.got("out")
			expect(t, what+"acknowledged", b.acks(), b.bodies...)
			expect(t, what+"sent once", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(b.bodies))...)
			others := func(all []string) []string {
				return slices.DeleteFunc(slices.Clone(all), func(body string) bool { _, refused := b.refusals[body]; return refused })
			}
			expect(t, what+"order of those that never failed", others(got), others(b.bodies)...)
		})
	}
}

// pulling is the scheme pull:, whose source gives the bodies to [route.Lane.Pull].
func (b *broker) pulling(left chan<- error) route.Option {
	return route.With(route.NewComponent("pull", route.Endpoints[brokerOptions]{From: func(_ *route.Scope, o brokerOptions) (route.Source, error) {
		return sourceFunc(func(ctx context.Context, in *route.Intake) error {
			in.Ready()
			lane, rest := in.Lane(o.Name, o.Name, o.InFlight), b.bodies
			defer lane.Close(in.Context())
			left <- lane.Pull(ctx, func(ctx context.Context) (*route.Exchange, func()) {
				if len(rest) == 0 {
					<-ctx.Done()
					return nil, nil
				}
				body := rest[0]
				rest = rest[1:]
				return route.NewExchange([]byte(body)), func() { b.ack(body) }
			})
			return nil
		}), nil
	}}))
}

func TestAFinishedPrefixIsAcknowledgedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, releases := &broker{bodies: numbers(100)}, make(chan func(error), 2)
		hold := func(_ context.Context, ex *route.Exchange) error { releases <- ex.Hold(); return nil }
		h, _ := b.harness(t, b.pulling(make(chan error, 1)))
		h.Start(dsl.From("pull:in").Process(only("0", hold)).Process(only("60", hold)).To("fake:out"))
		for _, want := range [][]string{{"59"}, {"59", "99"}} {
			advance(time.Second)
			(<-releases)(nil)
			synctest.Wait()
			expect(t, "acknowledged", b.acks(), want...)
		}
	})
}

func TestASourceCanLeaveAStepThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, left := &broker{bodies: numbers(3)}, make(chan error, 1)
		h, _ := b.harness(t, b.pulling(left))
		h.Start(dsl.From("pull:in").Process(only("1", hang)).To("fake:out"))
		advance(time.Second)
		stopped, start := make(chan error), time.Now()
		go func() { stopped <- h.Stop() }()
		if err := <-left; err == nil || time.Since(start) > 0 {
			t.Errorf("Pull() = %v after %v, want an error at once", err, time.Since(start))
		}
		if err := <-stopped; err == nil {
			t.Error("Stop() = nil with a message unfinished")
		}
		expect(t, "sent", b.got("out"), "0")
		expect(t, "acknowledged", b.acks(), "0")
	})
}
