package route_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// failsLate fails the first tries of some bodies after their sends are queued, as a broker's answer does.
func (b *broker) failsLate(tries map[string]int) route.ProcessorFunc {
	var mu sync.Mutex
	return func(ctx context.Context, ex *route.Exchange) error {
		mu.Lock()
		tries[ex.Text()]--
		fails := tries[ex.Text()] >= 0
		mu.Unlock()
		if !fails {
			return ex.Await(ctx, b.send("out", ex.Text()))
		}
		answer := make(chan error, 1)
		time.AfterFunc(roundTrip, func() { answer <- errBroken })
		return ex.Await(ctx, answer)
	}
}

func TestLaterMessagesWaitForOneThatIsBeingRedelivered(t *testing.T) {
	for name, place := range map[string]func(c *dsl.Chain, send route.Processor) *dsl.Chain{
		"in the route": func(c *dsl.Chain, send route.Processor) *dsl.Chain { return c.Process(send) },
		"in another branch": func(c *dsl.Chain, send route.Processor) *dsl.Chain {
			return c.Choice(dsl.When(dsl.Expr(`body == "0"`)).Process(send), dsl.Otherwise().Process(send))
		},
		"in a part of a split": func(c *dsl.Chain, send route.Processor) *dsl.Chain {
			return c.Split(dsl.Expr("body"), dsl.Steps().Process(send))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &broker{bodies: numbers(5)}
				h, _ := b.harness(t)
				// Each reaches the send after the one before it has had its answer.
				paced := dsl.From("fake:in").DeadLetterChannel("fake:dead", dsl.Redeliver(3, time.Second)).Delay(dsl.Constant(2 * roundTrip))
				h.Start(place(paced, b.failsLate(map[string]int{"0": 2})))
				advance(time.Minute)
				expect(t, "sent", b.got("out"), b.bodies...)
			})
		})
	}
}

func TestMessagesThatFailTogetherAreRedeliveredInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(4)}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").DeadLetterChannel("fake:dead", dsl.Redeliver(3, time.Second)).Process(b.failsLate(map[string]int{"0": 3, "1": 1, "2": 2, "3": 1})))
		advance(time.Minute)
		expect(t, "sent", b.got("out"), b.bodies...)
	})
}

func hang(ctx context.Context, _ *route.Exchange) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestATimeoutIsAFailureOfItsStep(t *testing.T) {
	hangsTwice := func() route.ProcessorFunc {
		first := routetest.FailFirst(2)
		return only("1", func(ctx context.Context, ex *route.Exchange) error {
			if first(ctx, ex) != nil {
				return hang(ctx, ex)
			}
			return nil
		})
	}
	for name, tt := range map[string]struct {
		steps     func(*dsl.Chain) *dsl.Chain
		out, dead []string
	}{
		"it is a dead letter": {func(c *dsl.Chain) *dsl.Chain { return c.DeadLetterChannel("fake:dead").Process(only("1", hang)) }, []string{"0", "2"}, []string{"1"}},
		"a split is one, as a whole": {func(c *dsl.Chain) *dsl.Chain {
			return c.DeadLetterChannel("fake:dead").Split(dsl.Expr("body"), dsl.Steps().Process(only("1", hang)))
		}, []string{"0", "2"}, []string{"1"}},
		"each redelivery has the whole time": {func(c *dsl.Chain) *dsl.Chain {
			return c.DeadLetterChannel("fake:dead", dsl.Redeliver(2, time.Second)).Process(hangsTwice())
		}, numbers(3), nil},
		"with no handler its step alone is retried": {func(c *dsl.Chain) *dsl.Chain { return c.Process(hangsTwice()) }, numbers(3), nil},
		"a catch takes it": {func(c *dsl.Chain) *dsl.Chain {
			return c.Try(dsl.Steps().Process(only("1", hang)), dsl.Catch().To("fake:dead"))
		}, numbers(3), []string{"1"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &broker{bodies: numbers(3)}
				h, _ := b.harness(t)
				h.Start(tt.steps(dsl.From("fake:in").Use(middleware.Timeout(time.Second)).To("fake:before")).To("fake:out"))
				advance(time.Minute)
				expect(t, "sent before the step", b.got("before"), b.bodies...)
				expect(t, "sent", b.got("out"), tt.out...)
				expect(t, "dead letters", b.got("dead"), tt.dead...)
				expect(t, "acknowledged", b.acks(), b.bodies...)
			})
		})
	}
}

func TestAShutdownUnderATimeoutMakesNoDeadLetter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(1)}
		h, _ := b.harness(t, route.WithShutdownTimeout(time.Second))
		h.Start(dsl.From("fake:in").Use(middleware.Timeout(time.Hour)).DeadLetterChannel("fake:dead").Process(dsl.Func(hang)))
		synctest.Wait()
		if h.Stop() == nil {
			t.Error("the message was not left unfinished")
		}
		expect(t, "dead letters and acknowledgements", append(b.got("dead"), b.acks()...))
	})
}

func TestASkipToAQueueIsAcknowledgedOnlyOnceItIsSafe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(1)}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").NoErrorHandler().Process(dsl.Func(fail)), dsl.From("seda:parked").Delay(dsl.Constant(time.Hour)).To("fake:out"))
		advance(time.Minute)
		testenv.Check(t, h.Engine.Skip(t.Context(), "ana", h.Engine.Stuck()[0].ID, "seda:parked"))
		advance(time.Minute)
		expect(t, "acknowledged while it is only in memory", b.acks())
		advance(time.Hour)
		expect(t, "sent and acknowledged", append(b.got("out"), b.acks()...), "0", "0")
	})
}

func TestAPanicInACallbackOfACopyFailsOnlyThatCopy(t *testing.T) {
	released := false
	h := routetest.New(t).Start(dsl.From("direct:in").WireTap("mock:copies").Copy().Process(dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		ex.Afterwards(func(context.Context, *route.Exchange, error) { released = true })
		ex.Afterwards(func(context.Context, *route.Exchange, error) { panic("oops") })
		return nil
	})).End().To("mock:out"))
	h.Send("direct:in", "a")
	testenv.Check(t, h.Stop())
	if got := h.Engine.Taps()[0].Ledger; got != (route.Ledger{Seen: 1, Failed: 1}) || !released {
		t.Errorf("the ledger is %+v, and the other callback has run: %t", got, released)
	}
}

func TestACopyHasAFailureOfItsOwn(t *testing.T) {
	ex := route.NewExchange(nil)
	(&route.Failure{Step: "check", Err: errBroken}).Divert(ex)
	if ex.Copy().Failure().Step = "edited"; ex.Failure().Step != "check" {
		t.Error("an edit of the copy's failure has reached the original")
	}
}

func TestARetryOfACopyThatIsThenGivenUpIsNoSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(1)}
		h, _ := b.harness(t)
		h.Mock("mock:observer").Answer(fail)
		h.Start(dsl.From("fake:in").WireTap("mock:observer", wiretap.Block))
		advance(time.Minute)
		h.Mock("mock:observer").Answer(func(context.Context, *route.Exchange) error { return route.Permanent(errBroken) })
		if err := h.Engine.Retry(t.Context(), "ana", h.Engine.Stuck()[0].ID); err == nil {
			t.Error("the retry has passed")
		}
	})
}
