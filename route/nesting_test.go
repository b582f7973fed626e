package route_test

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

// A container is a pattern with child steps, set up so that each message takes them so many times.
type container struct {
	add       func(c, within *dsl.Chain) *dsl.Chain
	times     int
	unordered bool
}

func containers() map[string]container {
	yes, twice := dsl.Constant(true), dsl.Simple("${body},${body}")
	failing := func() *dsl.Chain { return dsl.Steps().Process(dsl.Func(fail)) }
	one := func(within *dsl.Chain) *dsl.Chain { return dsl.Steps().Pipeline(within) }
	unique := route.ExpressionFunc(func(context.Context, *route.Exchange) (any, error) { return rand.Text(), nil })
	once := func(add func(c, within *dsl.Chain) *dsl.Chain) container { return container{add: add, times: 1} }
	tap := func(d wiretap.Delivery) container {
		return once(func(c, w *dsl.Chain) *dsl.Chain { return c.WireTap("fake:observer", d).Copy(w).End() })
	}
	return map[string]container{
		"if":        once(func(c, w *dsl.Chain) *dsl.Chain { return c.If(yes, w) }),
		"when":      once(func(c, w *dsl.Chain) *dsl.Chain { return c.Choice(dsl.When(yes).Pipeline(w)) }),
		"otherwise": once(func(c, w *dsl.Chain) *dsl.Chain { return c.Choice(dsl.Otherwise().Pipeline(w)) }),
		"detour":    once(func(c, w *dsl.Chain) *dsl.Chain { return c.Detour("d", true, w) }),
		"pipeline":  once((*dsl.Chain).Pipeline),
		"step":      once(func(c, w *dsl.Chain) *dsl.Chain { return c.Step("s", w) }),
		"loop":      {times: 2, add: func(c, w *dsl.Chain) *dsl.Chain { return c.Loop(processors.Loop{Times: dsl.Constant(2)}, w) }},
		"threads":   {times: 1, unordered: true, add: func(c, w *dsl.Chain) *dsl.Chain { return c.Threads(3, w) }},
		"split":     {times: 2, add: func(c, w *dsl.Chain) *dsl.Chain { return c.Split(twice, w) }},
		"streaming": {times: 2, add: func(c, w *dsl.Chain) *dsl.Chain { return c.Split(dsl.Streaming(twice), w) }},
		"parallel":  {times: 2, unordered: true, add: func(c, w *dsl.Chain) *dsl.Chain { return c.Split(twice, w, dsl.Parallel(2)) }},
		"acknowledge": once(func(c, w *dsl.Chain) *dsl.Chain {
			body := dsl.Field("MSH-3")
			return c.SetBody(dsl.Simple(`MSH|^~\&|${body}||||||ADT`)).Acknowledge(dsl.Steps().SetBody(body).Pipeline(w)).SetBody(dsl.Field("MSH-5"))
		}),
		"multicast": once(func(c, w *dsl.Chain) *dsl.Chain { return c.Multicast(one(w).To("fake:other")) }),
		"balance":   once(func(c, w *dsl.Chain) *dsl.Chain { return c.LoadBalance(processors.RoundRobin(), one(w)) }),
		"failover": once(func(c, w *dsl.Chain) *dsl.Chain {
			return c.LoadBalance(processors.Failover{}.Balancer(), failing().Pipeline(w))
		}),
		"aggregate": once(func(c, w *dsl.Chain) *dsl.Chain {
			return c.Aggregate(processors.Aggregation{Key: unique, Strategy: processors.UseLatest(), Interval: time.Second}, w)
		}),
		"resequence": once(func(c, w *dsl.Chain) *dsl.Chain {
			return c.Resequence(processors.Resequencing{By: dsl.Simple("${body}"), KeepEqual: true}, w)
		}),
		"idempotent": once(func(c, w *dsl.Chain) *dsl.Chain {
			return c.IdempotentConsumer(processors.Idempotence{Key: unique, Memory: 100}, w)
		}),
		"try":        once(func(c, w *dsl.Chain) *dsl.Chain { return c.Try(w, dsl.Catch().To("fake:wrong")) }),
		"transacted": once(func(c, w *dsl.Chain) *dsl.Chain { return c.Transacted(w) }),
		"catch":      once(func(c, w *dsl.Chain) *dsl.Chain { return c.Try(failing(), dsl.Catch().Pipeline(w)) }),
		"finally":    once(func(c, w *dsl.Chain) *dsl.Chain { return c.Try(failing(), dsl.Catch(), dsl.Finally().Pipeline(w)) }),
		"breaker": once(func(c, w *dsl.Chain) *dsl.Chain {
			return c.CircuitBreaker(processors.Breaker{}, w, dsl.Steps().To("fake:wrong"))
		}),
		"fallback": once(func(c, w *dsl.Chain) *dsl.Chain { return c.CircuitBreaker(processors.Breaker{}, failing(), w) }),
		"tap":      tap(wiretap.BestEffort),
		"blocking": tap(wiretap.Block),
	}
}

// rules have child steps too, but stand only on a route.
func rules() map[string]container {
	return map[string]container{
		"onException": {times: 1, unordered: true, add: func(c, w *dsl.Chain) *dsl.Chain {
			return c.OnException(dsl.Catch().Pipeline(w), dsl.Continued()).Process(dsl.Func(fail))
		}},
		"onCompletion":  {times: 1, unordered: true, add: func(c, w *dsl.Chain) *dsl.Chain { return c.OnCompletion(processors.Completion{}, w) }},
		"intercept":     {times: 1, add: func(c, w *dsl.Chain) *dsl.Chain { return c.Intercept(dsl.Interception{Steps: w}) }},
		"interceptFrom": {times: 1, add: func(c, w *dsl.Chain) *dsl.Chain { return c.InterceptFrom(dsl.Interception{Steps: w}) }},
		"interceptSend": {times: 1, add: func(c, w *dsl.Chain) *dsl.Chain { return c.InterceptSendToEndpoint(dsl.Interception{Steps: w}) }},
	}
}

func TestEveryPatternNestsInEveryOtherAndInATapsCopy(t *testing.T) {
	all := containers()
	outers := maps.Clone(all)
	maps.Copy(outers, rules())
	for outerName, outer := range outers {
		for innerName, inner := range all {
			t.Run(outerName+"/"+innerName, func(t *testing.T) { expectNested(t, outer, inner) })
			if _, isStep := all[outerName]; isStep {
				t.Run("copy/"+outerName+"/"+innerName, func(t *testing.T) { expectNested(t, all["tap"], outer, inner) })
			}
		}
	}
}

// expectNested sends messages through the containers, the first outermost, to a leaf in the last.
func expectNested(t *testing.T, nested ...container) {
	synctest.Test(t, func(t *testing.T) {
		chain, times, unordered := dsl.Steps().To("fake:leaf"), 1, false
		for i, c := range slices.Backward(nested) {
			host := dsl.Steps()
			if i == 0 {
				host = dsl.From("fake:in")
			}
			chain, times, unordered = c.add(host, chain), times*c.times, unordered || c.unordered
		}
		b := &broker{bodies: numbers(4)}
		h, _ := b.harness(t)
		h.Start(chain.To("fake:out"))
		advance(10 * time.Second)

		var want []string
		for i := range 4 * times {
			want = append(want, strconv.Itoa(i/times))
		}
		leaf := b.got("leaf")
		if unordered {
			slices.Sort(leaf)
		}
		expect(t, "at the leaf", leaf, want...)
		expect(t, "after the patterns", slices.Sorted(slices.Values(b.got("out"))), b.bodies...)
		expect(t, "caught", b.got("wrong"))
		expect(t, "acknowledged", b.acks(), b.bodies...)
		testenv.Check(t, h.Stop())
	})
}
