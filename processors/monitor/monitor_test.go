package monitor_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick"))
}

var noon = time.Date(2026, 4, 7, 12, 0, 0, 0, time.UTC)

// A bench has a state layer and a clock that outlast its engines.
type bench struct {
	t       *testing.T
	state   state.Store
	minutes atomic.Int64
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, state: testenv.Must(sqlite.Open(t.Context(), t.TempDir()))}
	t.Cleanup(func() { _ = b.state.Close() })
	return b
}

func (b *bench) start(r route.Definition, components ...route.Component) *routetest.Harness {
	now := func() time.Time { return noon.Add(time.Duration(b.minutes.Load()) * time.Minute) }
	return routetest.New(b.t, route.WithState(b.state), route.WithClock(now), route.With(components...)).Start(r)
}

func expectOne(t *testing.T, h *routetest.Harness, parts ...string) {
	t.Helper()
	h.Mock("mock:found").Await(1)
	testenv.Check(t, h.Stop())
	found := h.Mock("mock:found").Await(1)
	for _, part := range parts {
		if len(found) != 1 || !strings.Contains(found[0].Text(), part) {
			t.Errorf("%d were found, and the first is %s; want one with %s", len(found), found[0].Text(), part)
		}
	}
}

var results = monitor.Deadline{
	// The grace is long, so that a slow machine raises no alert for a delay.
	Common: monitor.Common{Name: "results", Time: dsl.Expr("body.at"), Grace: 50 * time.Second},
	Key:    dsl.Expr("body.id"), Start: dsl.Expr("!body.done"), End: dsl.Expr("body.done"), Within: 30 * time.Minute,
}

func result(id string, done bool, minute int) string {
	return fmt.Sprintf(`{"id":%q,"done":%t,"at":%q}`, id, done, noon.Add(time.Duration(minute)*time.Minute).Format(time.RFC3339))
}

func TestADeadlineSurvivesRestartsAndAlertsOnce(t *testing.T) {
	b, r := newBench(t), dsl.From("direct:in").Monitor(results, dsl.Steps().To("mock:found"))
	h := b.start(r)
	for _, id := range []string{"met", "missed"} {
		h.Send("direct:in", result(id, false, 0))
	}
	testenv.Check(t, h.Stop())

	h = b.start(r)
	h.Send("direct:in", result("met", true, 29))
	h.Send("direct:in", result("next", false, 29))
	b.minutes.Store(31)
	expectOne(t, h, `"key":"missed"`, `"expected":"an end within 30m0s of the start at 2026-04-07T12:00:00Z","saw":"none by then"`)

	b.minutes.Store(60)
	expectOne(t, b.start(r), `"key":"next"`)
}

func TestATimeInHL7sFormIsNotTakenForMilliseconds(t *testing.T) {
	converting := results
	converting.Name, converting.Time = "converting", dsl.Expr(`date(body.at, "20060102150405", "Europe/Madrid")`)
	h := newBench(t).start(dsl.From("direct:in").Choice(
		dsl.When(dsl.Expr("body.convert")).Monitor(converting, dsl.Steps().To("mock:found")),
		dsl.Otherwise().Monitor(results, dsl.Steps().To("mock:other"))))
	for at, refused := range map[string]bool{"20260407": true, "202604071432": true, "20260407143215": true, "1775572335236": false} {
		err := h.Engine.Send(t.Context(), "direct:in", route.NewExchange([]byte(`{"id":"a","done":true,"at":"`+at+`"}`)))
		if strings.Contains(fmt.Sprint(err), "convert another form") != refused || (err == nil) == refused {
			t.Errorf("the time %s gives the error %v", at, err)
		}
	}
	h.Send("direct:in", `{"id":"b","done":false,"convert":true,"at":"20260407120000"}`)
	expectOne(t, h, `"time":"2026-04-07T10:30:00Z"`)
}

func TestABacklogOnKafkaRaisesNoFalseAlarm(t *testing.T) {
	k, b := testenv.NewKafka(t), newBench(t)
	starts, ends := k.Topic(2), k.Topic(1)
	for n := range 100 {
		k.Produce(&sarama.ProducerMessage{Topic: starts, Value: sarama.StringEncoder(result(fmt.Sprint(n), false, n))})
		if n != 98 {
			k.Produce(&sarama.ProducerMessage{Topic: ends, Value: sarama.StringEncoder(result(fmt.Sprint(n), true, n+5))})
		}
	}
	// Every deadline is long past, and the ends take seconds longer to read than the starts.
	b.minutes.Store(600)
	slowly := dsl.From("kafka:"+starts+","+ends+"?autoOffsetReset=earliest&groupId="+testenv.Name("monitor")).
		Process(route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
			if ex.Origin.Channel == ends {
				<-time.After(30 * time.Millisecond)
			}
			return nil
		})).Monitor(results, dsl.Steps().To("mock:found"))
	expectOne(t, b.start(slowly, kafka.New()), `"key":"98"`)
}

func TestAnIdleEngineWaitsForItsMonitors(t *testing.T) {
	b := newBench(t)
	input := stream.New(strings.NewReader(result("missed", false, 0)+"\n"), io.Discard, io.Discard)
	h := routetest.New(t, route.WithState(b.state), route.With(input), route.WithMaxIdle(100*time.Millisecond))
	testenv.Check(t, h.Engine.Add(dsl.From("stream:in").Monitor(results, dsl.Steps().To("mock:found"))))
	if testenv.Check(t, h.Engine.Run(t.Context())); len(h.Mock("mock:found").Await(0)) != 1 {
		t.Error("the engine has stopped before the alert")
	}
}

// A swamped source has a lag that grows by the minute, and a minute passes with each look at it.
type swamped struct{ *bench }

func (swamped) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	<-ctx.Done()
	return nil
}

func (s swamped) Inspect(context.Context) ([]route.ChannelStatus, error) {
	return []route.ChannelStatus{{Channel: "lab", Lag: map[string]int64{"growing": 1000 * s.minutes.Add(1), "level": 9000}}}, nil
}

func TestALagThatKeepsGrowingIsReported(t *testing.T) {
	b := newBench(t)
	source := route.NewComponent("swamped", route.Endpoints[route.URI]{From: func(*route.Scope, route.URI) (route.Source, error) { return swamped{b}, nil }})
	h := b.start(dsl.From("swamped:lab").Monitor(monitor.Anomaly{Backlog: 2000}, dsl.Steps().To("mock:found")), source)
	expectOne(t, h, `"kind":"backlog","key":"growing on lab"`, "it has grown from")
}

func TestATapSendsSummariesOfItsRedactedCopies(t *testing.T) {
	b := newBench(t)
	summary := wiretap.Summary(monitor.Summary{By: dsl.Expr("body.patientId"), Value: dsl.Expr("body.total"), Percentiles: []float64{100}})
	h := b.start(dsl.From("direct:in").WireTap("mock:found", summary, wiretap.Redact(redact.PHI([]byte("0123456789abcdef")))))
	for _, total := range []string{"0.1", "0.2", "null"} {
		h.Send("direct:in", `{"patientId":"7","total":`+total+"}")
	}
	testenv.Eventually(t, "the copies", func() bool { return h.Engine.Taps()[0].Delivered == 3 })
	b.minutes.Store(2)
	expectOne(t, h, `{"start":"2026-04-07T12:00:00Z","end":"2026-04-07T12:01:00Z","key":"HASH-`, `"count":3,"sum":0.3,"min":0.1,"max":0.2`)
}
