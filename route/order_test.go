package route_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

func TestSendsArePipelined(t *testing.T) {
	twoSends := func(c *dsl.Chain) *dsl.Chain { return c.To("fake:a").To("fake:out") }
	always := dsl.Constant(true)
	tests := map[string]func(from *dsl.Chain) *dsl.Chain{
		"one after another": twoSends,
		"behind direct":     func(c *dsl.Chain) *dsl.Chain { return c.To("direct:sub") },
		"behind toD":        func(c *dsl.Chain) *dsl.Chain { return c.ToD("direct:${expr('sub')}") },
		"behind seda":       func(c *dsl.Chain) *dsl.Chain { return c.To("seda:sub") },
		"after a filter":    func(c *dsl.Chain) *dsl.Chain { return twoSends(c.Filter(always)) },
		"in a choice":       func(c *dsl.Chain) *dsl.Chain { return c.Choice(twoSends(dsl.When(always))) },
		"in a split":        func(c *dsl.Chain) *dsl.Chain { return c.Split(dsl.Tokenize(","), twoSends(dsl.Steps())) },
		"in a blocking tap": func(c *dsl.Chain) *dsl.Chain { return c.WireTap("direct:sub", wiretap.Block).Chain },
	}
	for name, build := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &broker{bodies: numbers(500)}
				h, _ := b.harness(t)
				h.Start(build(dsl.From("fake:in")), twoSends(dsl.From("direct:sub")), twoSends(dsl.From("seda:sub")))
				advance(2*roundTrip - time.Millisecond)
				expect(t, "acknowledged before the second answer", b.acks())
				advance(2 * time.Millisecond)
				expect(t, "sent within two round trips", b.got("out"), b.bodies...)
				expect(t, "acknowledged within two round trips", b.acks(), b.bodies...)
			})
		})
	}
}

func TestInFlightBoundsALane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(20)}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in?inFlight=3").To("fake:out"))
		advance(roundTrip + time.Millisecond)
		expect(t, "sent", b.got("out"), numbers(6)...)
	})
}

func TestBytesBoundALane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		large := strings.Repeat("x", 7<<20)
		b := &broker{bodies: []string{large, large, large, large}}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").To("fake:out"))
		synctest.Wait()
		if n := len(b.got("out")); n != 2 {
			t.Errorf("%d messages of 7 MiB are in flight, want the 2 that fit in 16 MiB", n)
		}
	})
}

// A randomRoute is a seeded tree of patterns. Each path through it ends in one send to fake:out, so
// the branches meet again there.
type randomRoute struct {
	*rand.Rand
	routes []route.Definition
}

func (r *randomRoute) condition() route.Expression {
	modulus := 2 + r.IntN(3)
	return route.ExpressionFunc(func(_ context.Context, ex *route.Exchange) (any, error) {
		n, err := strconv.Atoi(ex.Text())
		return n/(modulus-1)%modulus == 0, err
	})
}

func (r *randomRoute) grow(c *dsl.Chain, depth int) *dsl.Chain {
	for range r.IntN(3) {
		c.To("fake:other")
	}
	if depth == 0 {
		return c.To("fake:out")
	}
	switch r.IntN(5) {
	case 0:
		c.Choice(r.grow(dsl.When(r.condition()), depth-1), r.grow(dsl.When(r.condition()), depth-1), r.grow(dsl.Otherwise(), depth-1))
	case 1:
		c.To(r.called(depth))
	case 2:
		c.Split(dsl.Tokenize(","), r.grow(dsl.Steps(), depth-1))
	case 3:
		a, b := r.called(depth), r.called(depth)
		c.ToD(fmt.Sprintf("direct:${expr(int(body) %% 3 == 0 ? %q : %q)}", a[len("direct:"):], b[len("direct:"):]))
	default:
		c.If(r.condition(), dsl.Steps().To("fake:other").To("fake:other")).To("fake:out")
	}
	for range r.IntN(2) {
		c.To("fake:other")
	}
	return c
}

func (r *randomRoute) called(depth int) string {
	uri := fmt.Sprint("direct:r", r.Uint64())
	sub := r.grow(dsl.From(uri), depth-1)
	r.routes = append(r.routes, sub)
	return uri
}

func TestBranchesThatMeetAgainKeepOrder(t *testing.T) {
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			r := &randomRoute{Rand: rand.New(rand.NewPCG(seed, 1))}
			main := r.grow(dsl.From("fake:in"), 3)
			b := &broker{bodies: numbers(60), jitter: rand.New(rand.NewPCG(seed, 2))}
			h, _ := b.harness(t)
			h.Start(append(r.routes, main)...)
			advance(time.Minute)
			expect(t, fmt.Sprint("seed ", seed, ": sent"), b.got("out"), b.bodies...)
			expect(t, fmt.Sprint("seed ", seed, ": acknowledged"), b.acks(), b.bodies...)
		})
	}
}

func TestPartsOfASplitKeepOrderAcrossMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: []string{"0,1,2", "3", "4,5", "6,7,8,9"}, jitter: rand.New(rand.NewPCG(1, 2))}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").Split(dsl.Tokenize(","), dsl.Steps().To("fake:a").To("fake:out")))
		advance(2 * roundTrip)
		expect(t, "parts", b.got("out"), numbers(10)...)
	})
}

func TestAHoldDelaysItsAcknowledgementAndThoseAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(4)}
		h, _ := b.harness(t)
		releases := make(chan func(error), 1)
		h.Start(dsl.From("fake:in").Process(only("1", func(_ context.Context, ex *route.Exchange) error {
			releases <- ex.Hold()
			return nil
		})).To("fake:out"))
		advance(time.Second)
		expect(t, "sent", b.got("out"), b.bodies...)
		expect(t, "acknowledged while held", b.acks(), "0")

		(<-releases)(context.DeadlineExceeded)
		advance(time.Second)
		expect(t, "sent after a failed hold", b.got("out"), "0", "1", "2", "3", "1")
		(<-releases)(nil)
		synctest.Wait()
		expect(t, "acknowledged", b.acks(), b.bodies...)
	})
}
