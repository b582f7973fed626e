//nolint:staticcheck // these are programs as they were written against the released names
package route_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

// ownRoute is a route of one step, which is built without the builder.
type ownRoute struct {
	from    string
	onError route.ErrorHandler
	build   func(s *route.Scope, out route.Processor) route.Processor
}

func (o ownRoute) Definition() route.Route {
	return route.Route{From: o.from, Build: func(s *route.Scope) ([]route.Step, route.ErrorHandler, error) {
		s = s.Within("own")
		out := testenv.Must(s.To(route.URI{Scheme: "fake", Path: "out"}))
		return []route.Step{s.Step(o.build(s, out))}, o.onError, nil
	}}
}

// pairs is a pattern that sends its messages on in twos.
type pairs struct {
	keeper *route.Keeper
	open   *route.Bundle
	bodies []string
}

func (p *pairs) Take(_ context.Context, ex *route.Exchange) error {
	if p.open == nil {
		p.open = p.keeper.NewBundle()
	}
	if p.open.Add(ex); p.add(ex) == 2 {
		p.Flush()
	}
	return nil
}

func (p *pairs) add(ex *route.Exchange) int {
	p.bodies = append(p.bodies, ex.Text())
	return len(p.bodies)
}

func (p *pairs) Restore(_ context.Context, b *route.Bundle, member *route.Exchange) error {
	p.open = b
	p.add(member)
	return nil
}

func (p *pairs) Flush() {
	if p.open != nil {
		p.open.Send(route.NewExchange([]byte(strings.Join(p.bodies, "+"))))
		p.Reset()
	}
}

func (p *pairs) Reset() { p.open, p.bodies = nil, nil }

func TestAPatternOnAKeeperHoldsItsSourceAndOutlastsARestart(t *testing.T) {
	state, p := withSQLite(t), &pairs{}
	pairing := ownRoute{from: "fake:in", build: func(s *route.Scope, out route.Processor) route.Processor {
		p.keeper = testenv.Must(s.NewKeeper(route.KeeperConfig{Name: "pairs", Gatherer: p, Steps: out}))
		return p.keeper
	}}
	for _, run := range []struct {
		bodies []string
		want   string
	}{{[]string{"a", "b", "c"}, "a+b"}, {[]string{"d"}, "c+d"}} {
		b := &broker{bodies: run.bodies}
		h, _ := b.harness(t, state, route.WithMaxMessages(len(run.bodies)))
		testenv.Check(t, errors.Join(h.Engine.Add(pairing), h.Engine.Run(t.Context())))
		expect(t, "sent", b.got("out"), run.want)
		expect(t, "acknowledged", b.acks(), run.bodies...)
		expect(t, "the name", []string{p.keeper.Name, p.keeper.KeeperConfig.Name}, "in@pairs", "in@pairs")
	}
}

func TestAStepCanCatchUpEmitAndDelayAnIdleShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := &broker{bodies: numbers(3)}, time.Now()
		h, _ := b.harness(t, route.WithMaxIdle(time.Second))
		testenv.Check(t, h.Engine.Add(ownRoute{from: "fake:in", build: func(s *route.Scope, out route.Processor) route.Processor {
			emit := s.Emitter("summary", testenv.Must(s.Computed(route.URI{Scheme: "fake", Path: "summary"})))
			s.Owes(func(time.Time) bool { return time.Since(start) < 5*time.Second })
			s.Background(func(ctx context.Context) {
				advance(roundTrip / 2)
				testenv.Check(t, s.CatchUp(ctx))
				testenv.Check(t, emit(ctx, []*route.Exchange{route.NewExchange([]byte(strings.Join(b.acks(), ",")))}))
			})
			if !s.Sourced() {
				t.Error("Sourced() = false for a route that reads a broker")
			}
			return s.Within("inner").Step(out).Counted()
		}}))
		testenv.Check(t, h.Engine.Run(t.Context()))
		expect(t, "emitted after catching up", b.got("summary"), "0,1,2")
		if ran, inner := time.Since(start), h.Engine.Routes()[0].Steps[2]; ran < 5*time.Second || inner.Messages != 3 {
			t.Errorf("it ran for %v and counted %d, want 5s or more and 3", ran, inner.Messages)
		}
	})
}

// counting is an error handler that lets every failure stand.
type counting struct{ calls int }

func (c *counting) Handle(_ context.Context, _ *route.Exchange, f *route.Failure) error {
	c.calls++
	return f
}

func TestASpentFailureReachesItsCallerWithoutBeingHandledAgain(t *testing.T) {
	for name, tt := range map[string]struct {
		try   func(context.Context, *route.Exchange, route.Processor) error
		calls int
	}{
		"Attempt": {func(ctx context.Context, ex *route.Exchange, p route.Processor) error {
			return route.Attempt(ctx, ex, time.Second, p)
		}, 1},
		"Spend": {func(ctx context.Context, ex *route.Exchange, p route.Processor) error {
			return route.Spend(route.Catch(ctx, ex, 0, p))
		}, 0},
	} {
		h, _ := (&broker{}).harness(t)
		handler := &counting{}
		h.Start(ownRoute{from: "direct:in", onError: handler, build: func(s *route.Scope, _ route.Processor) route.Processor {
			failing := s.Sequence(route.Step{Name: "failing", Processor: route.ProcessorFunc(fail)})
			return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error { return tt.try(ctx, ex, failing) })
		}})
		f, ok := errors.AsType[*route.Failure](h.Engine.Send(t.Context(), "direct:in", route.NewExchange(nil)))
		if !ok || !f.Spent() || handler.calls != tt.calls {
			t.Errorf("%s: the caller got %v after %d calls of the handler, want a spent failure after %d", name, f, handler.calls, tt.calls)
		}
	}
}
