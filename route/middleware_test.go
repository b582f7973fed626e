package route_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/components/metrics"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/sony/gobreaker"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// A service is one job, as a stock handler or as a route, with a record of all that can be seen of it from outside.
type service struct {
	bodies []string
	// oneByOne sends a message when the one before is acknowledged, and again after a nack, as Watermill's subscribers do.
	// A route gets them all at once, as from Sakia's.
	oneByOne bool
	registry *prometheus.Registry

	mu    sync.Mutex
	seen  map[string][]string
	tries map[string]int
}

var errRefused = errors.New("refused")

func (s *service) note(what, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen[what] = append(s.seen[what], fmt.Sprintf(format, args...))
}

// work fails a body that says so, for as many tries as it says.
func (s *service) work(ctx context.Context, body string) error {
	s.note("worked on", "%s", body)
	s.mu.Lock()
	s.tries[body]++
	kind, times, _ := strings.Cut(body, "*")
	fails := times == "" || fmt.Sprint(s.tries[body]) <= times
	s.mu.Unlock()
	switch {
	case kind == "fail" && fails:
		return errRefused
	case kind == "panic" && fails:
		panic("out of range")
	case kind == "hang" && fails:
		return backoff.Sleep(ctx, time.Hour)
	}
	return backoff.Sleep(ctx, 40*time.Millisecond)
}

func (s *service) Publish(topic string, all ...*message.Message) error {
	for _, m := range all {
		metadata := maps.Clone(m.Metadata)
		metadata[middleware.ReasonForPoisonedKey], _, _ = strings.Cut(metadata[middleware.ReasonForPoisonedKey], ", stacktrace")
		delete(metadata, middleware.PoisonedSubscriberKey) // the name of the subscriber's type
		delete(metadata, "_watermill_delayed_until")
		s.note("published to "+topic, "%s %s %v", m.UUID, m.Payload, metadata)
	}
	return nil
}

func (s *service) Subscribe(ctx context.Context, _ string) (<-chan *message.Message, error) {
	out := make(chan *message.Message)
	go func() {
		defer close(out)
		var waiting sync.WaitGroup
		for i, body := range s.bodies {
			send := func() *message.Message {
				m := message.NewMessageWithContext(ctx, fmt.Sprint("id-", i), []byte(body))
				m.Metadata.Set("n", fmt.Sprint(i))
				out <- m
				return m
			}
			m := send()
			waiting.Go(func() {
				for ; ; m = send() {
					select {
					case <-m.Acked():
						s.note("acknowledged", "%s", body)
						return
					case <-m.Nacked():
						advance(100 * time.Millisecond)
					case <-ctx.Done():
						return
					}
				}
			})
			if s.oneByOne {
				waiting.Wait()
			}
		}
		<-ctx.Done()
	}()
	return out, nil
}

func (*service) Close() error { return nil }

// spy notes what the middleware within it returns.
func (s *service) spy(next message.HandlerFunc) message.HandlerFunc {
	return func(m *message.Message) ([]*message.Message, error) {
		produced, err := next(m)
		text, _, _ := strings.Cut(fmt.Sprint(err), ", stacktrace")
		s.note("returned", "%s: %d produced, %T %s", m.Payload, len(produced), err, text)
		return produced, err
	}
}

func (s *service) poison() message.HandlerMiddleware {
	return testenv.Must(middleware.PoisonQueue(s, "poison"))
}

func (s *service) run(t *testing.T, stack []message.HandlerMiddleware) {
	router := message.NewDefaultRouter(nil)
	router.AddMiddleware(s.spy)
	if s.oneByOne {
		router.AddHandler("job", "in", s, "out", s, func(m *message.Message) ([]*message.Message, error) {
			if err := s.work(m.Context(), string(m.Payload)); err != nil {
				return nil, err
			}
			out := m.Copy()
			out.Metadata = message.Metadata{"done": "yes"}
			return []*message.Message{out}, nil
		}).AddMiddleware(stack...)
	} else {
		engine := routetest.New(t, route.With(route.Watermill("bus", s, s))).Engine
		testenv.Check(t, engine.Add(dsl.From("bus:in").ID("job").AsHandler(stack...).
			Process(dsl.Func(func(ctx context.Context, ex *route.Exchange) error { return s.work(ctx, ex.Text()) })).
			RemoveHeaders("*").SetHeader("done", dsl.Constant("yes")).To("bus:out")))
		testenv.Check(t, engine.Mount(router))
	}
	var running sync.WaitGroup
	running.Go(func() { testenv.Check(t, router.Run(t.Context())) })
	advance(10 * time.Minute)
	testenv.Check(t, router.Close())
	running.Wait()
	for _, family := range testenv.Must(s.registry.Gather()) {
		for _, m := range family.GetMetric() {
			s.note("metrics", "%v %d %.2fs", m.GetLabel(), m.GetHistogram().GetSampleCount(), m.GetHistogram().GetSampleSum())
		}
	}
}

// record returns a copy of what has been seen. The order of acknowledgements is the scheduler's.
func (s *service) record() map[string][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.Sort(s.seen["acknowledged"])
	return maps.Clone(s.seen)
}

type seenKeys struct{ sync.Map }

func (k *seenKeys) IsDuplicate(_ context.Context, key string) (bool, error) {
	_, seen := k.LoadOrStore(key, true)
	return seen, nil
}

// A comparison is named after the file of Watermill's that has its middleware, with any variant after a slash.
type comparison struct {
	bodies string
	stack  func(*service) []message.HandlerMiddleware
	// shows is a part of the record that proves that the middleware has acted.
	shows string
}

func just(all ...message.HandlerMiddleware) func(*service) []message.HandlerMiddleware {
	return func(*service) []message.HandlerMiddleware { return all }
}

func poisoned(all ...message.HandlerMiddleware) func(*service) []message.HandlerMiddleware {
	return func(s *service) []message.HandlerMiddleware {
		return append([]message.HandlerMiddleware{s.poison()}, all...)
	}
}

func once(m message.HandlerMiddleware) func(*service) []message.HandlerMiddleware {
	return func(*service) []message.HandlerMiddleware {
		var used sync.Once
		return []message.HandlerMiddleware{func(next message.HandlerFunc) message.HandlerFunc {
			return func(msg *message.Message) ([]*message.Message, error) {
				h := next
				used.Do(func() { h = m(next) })
				return h(msg)
			}
		}}
	}
}

func onProduced(edit func([]*message.Message) []*message.Message) message.HandlerMiddleware {
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(m *message.Message) ([]*message.Message, error) {
			produced, err := next(m)
			return edit(produced), err
		}
	}
}

func comparisons() map[string]comparison {
	retry, timeout := middleware.Retry{MaxRetries: 2, InitialInterval: time.Second, Multiplier: 1, MaxInterval: time.Second}, middleware.Timeout(200*time.Millisecond)
	resetting, picky := retry, retry
	resetting.ResetContextOnRetry = true
	picky.ShouldRetry = func(p middleware.RetryParams) bool { return p.Err != errRefused } //nolint:errorlint // the error must be the step's own
	correlate := func(next message.HandlerFunc) message.HandlerFunc {
		return func(m *message.Message) ([]*message.Message, error) {
			middleware.SetCorrelationID("c"+m.UUID, m)
			return next(m)
		}
	}
	return map[string]comparison{
		"circuit_breaker": {"a fail fail b c", func(s *service) []message.HandlerMiddleware {
			trip := func(c gobreaker.Counts) bool { return c.ConsecutiveFailures == 2 }
			return poisoned(middleware.NewCircuitBreaker(gobreaker.Settings{ReadyToTrip: trip}).Middleware)(s)
		}, "circuit breaker is open"},
		"correlation": {"a b", just(correlate, middleware.CorrelationID), "correlation_id:cid-1"},
		"deduplicator": {"a b a c", func(*service) []message.HandlerMiddleware {
			d := &middleware.Deduplicator{KeyFactory: middleware.NewMessageHasherSHA256(1024), Repository: &seenKeys{}, Timeout: time.Second}
			return []message.HandlerMiddleware{d.Middleware}
		}, "a: 0 produced"},
		"delay_on_error":         {"a fail", poisoned((&middleware.DelayOnError{InitialInterval: time.Second}).Middleware), "_watermill_delayed_for:1s"},
		"duplicator":             {"a b", just(middleware.Duplicator), "b: 2 produced"},
		"ignore_errors":          {"a fail b", just(middleware.NewIgnoreErrors([]error{errRefused}).Middleware), "fail: 0 produced, <nil>"},
		"instant_ack":            {"fail", just(middleware.InstantAck), "acknowledged:[fail]"},
		"poison":                 {"a fail b", poisoned(), "reason_poisoned:refused topic_poisoned:in"},
		"poison/none":            {"a fail*2 b panic*1 c", just(), "fail*2 fail*2 fail*2 b"},
		"randomfail":             {"a b", once(middleware.RandomFail(1)), "random fail occurred"},
		"randomfail/panic":       {"a b", once(middleware.RandomPanic(1)), "acknowledged:[a b]"},
		"recoverer":              {"a panic b", poisoned(middleware.Recoverer), `panic occurred: "out of range"`},
		"retry":                  {"a fail*2 fail b", poisoned(retry.Middleware), "fail fail fail b"},
		"retry/picky":            {"fail a", poisoned(picky.Middleware), "worked on:[fail a]"},
		"retry/around a timeout": {"hang*1 a", poisoned(resetting.Middleware, timeout), "hang*1: 1 produced"},
		"retry/with no reset":    {"hang*1 a", poisoned(retry.Middleware, timeout), "reason_poisoned:context deadline exceeded"},
		"retry/within a timeout": {"fail a", poisoned(timeout, retry.Middleware), "worked on:[fail a]"},
		"throttle": {"a b c", func(s *service) []message.HandlerMiddleware {
			return []message.HandlerMiddleware{metrics.NewPrometheusMetricsBuilder(s.registry, "", "").NewRouterMiddleware().Middleware, middleware.NewThrottle(1, time.Second).Middleware}
		}, "3 3.04s"},
		"timeout": {strings.Repeat("a ", 30) + "hang b", poisoned(timeout), "id-30 hang"},
		"metrics": {"a fail*1 b", func(s *service) []message.HandlerMiddleware {
			return []message.HandlerMiddleware{metrics.NewPrometheusMetricsBuilder(s.registry, "", "").NewRouterMiddleware().Middleware}
		}, `"false"`},
		"own/edits what is produced": {"a", just(onProduced(func(all []*message.Message) []*message.Message {
			all[0].UUID, all[0].Payload, all[0].Metadata = "new", []byte("sealed"), message.Metadata{"signed": "yes"}
			return all
		})), "new sealed"},
		"own/drops it": {"a", just(onProduced(func([]*message.Message) []*message.Message { return nil })), "acknowledged:[a]"},
		"own/adds to it": {"a", just(onProduced(func(all []*message.Message) []*message.Message {
			return append(all, message.NewMessage("extra", []byte("more")))
		})), "extra more"},
	}
}

func TestMiddlewareDoesOnARouteWhatItDoesOnAStockHandler(t *testing.T) {
	all := comparisons()
	for file := range strings.FieldsSeq(testenv.Run(t, ".", nil, "go", "list", "-f", `{{join .GoFiles " "}}`, "github.com/ThreeDotsLabs/watermill/message/router/middleware")) {
		if _, ok := all[strings.TrimSuffix(file, ".go")]; !ok {
			t.Errorf("Watermill's %s is not compared", file)
		}
	}
	for name, c := range all {
		t.Run(name, func(t *testing.T) {
			record := func(stock bool) (text string) {
				synctest.Test(t, func(t *testing.T) {
					s := &service{bodies: strings.Fields(c.bodies), oneByOne: stock, registry: prometheus.NewRegistry(), seen: map[string][]string{}, tries: map[string]int{}}
					s.run(t, c.stack(s))
					text = fmt.Sprint(s.record())
				})
				return text
			}
			if stock, own := record(true), record(false); own != stock || !strings.Contains(stock, c.shows) {
				t.Errorf("the two must be the same, and show %q\nstock: %s\nroute: %s", c.shows, stock, own)
			}
		})
	}
}

func TestWaitingInLineDoesNotCountAgainstATimeout(t *testing.T) {
	work := dsl.Func(func(ctx context.Context, _ *route.Exchange) error { return backoff.Sleep(ctx, 40*time.Millisecond) })
	for name, steps := range map[string]func(*dsl.Chain) *dsl.Chain{
		"in the route": func(c *dsl.Chain) *dsl.Chain { return c.To("fake:out").Process(work) },
		"in a branch": func(c *dsl.Chain) *dsl.Chain {
			return c.If(dsl.Constant(true), dsl.Steps().To("fake:out").Process(work)).Process(work)
		},
		"in a split": func(c *dsl.Chain) *dsl.Chain {
			return c.Split(dsl.Expr("body"), dsl.Steps().To("fake:out").Process(work))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, s := &broker{bodies: numbers(30)}, &service{seen: map[string][]string{}}
				h, _ := b.harness(t)
				h.Start(steps(dsl.From("fake:in").Use(s.poison(), middleware.Timeout(200*time.Millisecond)).NoErrorHandler()))
				advance(time.Minute)
				expect(t, "poisoned", s.record()["published to poison"])
				expect(t, "sent", b.got("out"), b.bodies...)
				expect(t, "acknowledged", b.acks(), b.bodies...)
			})
		})
	}
}

func TestWaitingForAPartOfTheSameMessageDoesCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: []string{"a,b,c"}}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").Use(middleware.Timeout(time.Second)).DeadLetterChannel("fake:dead").
			Split(dsl.Expr("body"), dsl.Steps().To("fake:out").Process(only("a", hang))))
		advance(time.Minute)
		expect(t, "dead letters", b.got("dead"), "a,b,c")
	})
}

func TestProducedMessagesArePipelinedAndHoldTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, produced := &broker{bodies: numbers(100), refusals: map[string]int{"99": 2}}, 0
		h, _ := b.harness(t)
		count := onProduced(func(all []*message.Message) []*message.Message { produced += len(all); return all })
		h.Start(dsl.From("fake:in").AsHandler(count).SetHeader("to", dsl.Constant("out")).Split(dsl.Expr("body"), dsl.Steps().Choice(dsl.Otherwise().ToD("fake:${header.to}"))))
		advance(roundTrip + roundTrip/2)
		expect(t, "acknowledged after one round trip", b.acks(), numbers(99)...)
		advance(time.Minute)
		expect(t, "sent", b.got("out"), b.bodies...)
		expect(t, "acknowledged", b.acks(), b.bodies...)
		if testenv.Check(t, h.Stop()); produced != 102 {
			t.Errorf("the middleware saw %d messages, want 100 and two repeats", produced)
		}
	})
}

func TestAHandlersOwnErrorHandlerComesBeforeItsMiddleware(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := &broker{bodies: numbers(3)}, &service{seen: map[string][]string{}}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").AsHandler(s.poison()).DeadLetterChannel("fake:dead").To("fake:before").Process(only("1", fail)).To("fake:out"))
		advance(time.Minute)
		expect(t, "poisoned", s.record()["published to poison"])
		expect(t, "dead letters", b.got("dead"), "1")
		expect(t, "sent", b.got("out"), "0", "2")
	})
}

func TestEachPartAndEachNewExchangeHasAUUID(t *testing.T) {
	anew := dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		ex.Become(route.NewExchange([]byte("new")))
		return nil
	})
	uuids := func(header bool) (all []string) {
		h := routetest.New(t).Start(dsl.From("direct:in").
			Split(dsl.Tokenize(";"), dsl.Steps().Split(dsl.Tokenize(","), dsl.Steps().To("mock:out"))).
			Split(dsl.Tokenize(";"), dsl.Steps().To("mock:out")).Process(anew).To("mock:out"))
		ex := route.NewExchange([]byte("a,b;c,d"))
		if ex.Origin.ID = "parent"; header {
			ex = route.FromMessage(message.NewMessage("parent", ex.Body()))
		}
		testenv.Check(t, h.Engine.Send(t.Context(), "direct:in", ex))
		for _, sent := range h.Mock("mock:out").Await(7) {
			var stored route.Exchange
			testenv.Check(t, stored.UnmarshalBinary(testenv.Must(sent.AppendBinary(nil))))
			id := route.ToMessage(t.Context(), &stored).UUID
			if onTheWire := route.Text(maps.Collect(sent.Outbound())["_watermill_message_uuid"]); header && onTheWire != id || !header && onTheWire != "" {
				t.Errorf("%s has the header %q and the UUID %q", sent.Text(), onTheWire, id)
			}
			all = append(all, id)
		}
		return all
	}
	first := uuids(true)
	expect(t, "UUIDs of a second delivery", uuids(false), first...)
	if different := slices.Compact(slices.Sorted(slices.Values(first))); len(different) != 7 || first[6] != "parent" {
		t.Errorf("the UUIDs are %q, want six of their own and then the parent's", first)
	}
	if a, b := route.ToMessage(t.Context(), route.NewExchange(nil)), route.ToMessage(t.Context(), route.NewExchange(nil)); a.UUID == b.UUID {
		t.Errorf("two new exchanges both have the UUID %q", a.UUID)
	}
}
