package route_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

func takes(d time.Duration) route.ProcessorFunc {
	return func(ctx context.Context, _ *route.Exchange) error { return backoff.Sleep(ctx, d) }
}

func TestShutdownFinishesWhatIsInFlightAndDrainsTheTaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(100)}
		h, _ := b.harness(t)
		h.Start(
			dsl.From("fake:in?inFlight=5").WireTap("fake:copies").Copy().Process(takes(time.Second)).To("seda:next"),
			dsl.From("seda:next").To("fake:out"),
		)
		synctest.Wait()
		testenv.Check(t, h.Stop())
		expect(t, "sent", b.got("out"), numbers(5)...)
		expect(t, "copied", b.got("copies"), numbers(5)...)
		expect(t, "acknowledged", b.acks(), numbers(5)...)
		if err := h.Engine.Send(t.Context(), "mock:late", route.NewExchange(nil)); err == nil {
			t.Error("Send worked after the engine had stopped")
		}
	})
}

func TestE3AMessageCutOffAtTheDeadlineIsNoDeadLetter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(2)}
		h, _ := b.harness(t, route.WithShutdownTimeout(7*time.Second))
		cutOff := make(chan time.Time, 1)
		h.Start(dsl.From("fake:in").DeadLetterChannel("fake:dead").Process(dsl.Func(func(ctx context.Context, _ *route.Exchange) error {
			<-ctx.Done()
			cutOff <- time.Now()
			return errors.New("gave up") // as a client does that does not wrap the context's error
		})))
		synctest.Wait()
		start := time.Now()
		if err := h.Stop(); err == nil {
			t.Error("Stop() = nil with a message unfinished")
		}
		if lived := (<-cutOff).Sub(start); lived != 7*time.Second {
			t.Errorf("the context lived %v, want until the deadline", lived)
		}
		expect(t, "dead letters", b.got("dead"))
		expect(t, "acknowledged", b.acks())
	})
}

func TestNothingOvertakesAMessageThatAShutdownAbandons(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(5)}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").To("fake:a").If(dsl.Constant(true), dsl.Steps().Process(only("1", fail)).To("fake:out")))
		advance(time.Second)
		start := time.Now()
		if err := h.Stop(); err == nil || time.Since(start) > 3*time.Second {
			t.Errorf("Stop() = %v after %v, want an error well before the deadline", err, time.Since(start))
		}
		expect(t, "sent", b.got("out"), "0")
		expect(t, "acknowledged", b.acks(), "0")
	})
}

func TestTheEngineStopsItself(t *testing.T) {
	for name, tt := range map[string]struct {
		option route.Option
		want   int
	}{
		"after some messages":           {route.WithMaxMessages(4), 4},
		"when idle, but not while slow": {route.WithMaxIdle(time.Second), 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &broker{bodies: numbers(10)}
				h, _ := b.harness(t, tt.option)
				testenv.Check(t, h.Engine.Add(dsl.From("fake:in").Process(takes(3*time.Second)).To("fake:out")))
				testenv.Check(t, h.Engine.Run(t.Context()))
				expect(t, "acknowledged", b.acks(), numbers(tt.want)...)
			})
		})
	}
}

func TestASourceThatIsDownIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := &broker{bodies: numbers(1)}, time.Now()
		h, _ := b.harness(t, route.With(route.NewComponent("flaky", route.Endpoints[brokerOptions]{
			From: func(_ *route.Scope, o brokerOptions) (route.Source, error) {
				return sourceFunc(func(ctx context.Context, in *route.Intake) error {
					if time.Since(start) < 30*time.Second {
						return errBroken
					}
					return b.read(ctx, in, o)
				}), nil
			},
		})))
		time.AfterFunc(10*time.Second, func() {
			if health := h.Engine.Health(); health.Ready || len(health.Problems) != 1 || health.Problems[0].Cause != "broken" {
				t.Errorf("health while down = %+v", health)
			}
		})
		h.Start(dsl.From("flaky:in").To("mock:out")).Mock("mock:out").ExpectBodies("0")
		if health := h.Engine.Health(); !health.Ready {
			t.Errorf("health afterwards = %+v", health)
		}
	})
}
