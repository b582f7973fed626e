package monitor_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// An outage has a deadline monitor behind direct:watch, on the real clock, and a destination that hangs until it is mended.
type outage struct {
	*routetest.Harness
	t     *testing.T
	kafka *testenv.Kafka
	topic string
	mend  func()
}

var critical = monitor.Deadline{
	Common: monitor.Common{Name: "critical", Grace: time.Second},
	Key:    dsl.Expr("body"), Start: dsl.Expr(`headers.phase == "received"`), End: dsl.Expr(`headers.phase == "delivered"`), Within: time.Second,
}

func watched(c *dsl.Chain, phase string) *dsl.Chain {
	return c.SetHeader("phase", dsl.Constant(phase)).To("direct:watch")
}

func newOutage(t *testing.T) *outage {
	t.Parallel()
	k := testenv.NewKafka(t)
	o := &outage{t: t, kafka: k, topic: k.Topic(1)}
	o.Harness = routetest.New(t, route.WithState(newBench(t).state), route.With(kafka.New()), route.WithShutdownTimeout(time.Second))
	down, mend := context.WithCancel(t.Context())
	o.mend = mend
	o.Mock("mock:emr").Answer(func(ctx context.Context, _ *route.Exchange) error {
		select {
		case <-down.Done():
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	return o
}

func (o *outage) from() *dsl.Chain {
	return dsl.From("kafka:" + o.topic + "?autoOffsetReset=earliest&inFlight=2&groupId=" + o.topic).ID("deliver")
}

func (o *outage) start(m monitor.Monitor, routes ...route.Definition) {
	o.Start(append(routes, dsl.From("direct:watch").Monitor(m, dsl.Steps().To("mock:found")))...)
}

// await returns the alerts once one has all the parts.
func (o *outage) await(parts ...string) (alerts []string) {
	o.t.Helper()
	for n := 1; ; n++ {
		alert := o.Mock("mock:found").Await(n)[n-1].Text()
		if alerts = append(alerts, alert); !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(alert, part) }) {
			return alerts
		}
	}
}

func TestADeadlineIsReportedWhileItsDestinationIsDown(t *testing.T) {
	for name, routes := range map[string]func(*outage) []route.Definition{
		"a route of its own delivers": func(o *outage) []route.Definition {
			return []route.Definition{watched(dsl.From("direct:in"), "received").To("kafka:" + o.topic), watched(o.from().To("mock:emr"), "delivered")}
		},
		"a route that it calls delivers": func(o *outage) []route.Definition {
			return []route.Definition{
				watched(dsl.From("direct:in"), "received").To("kafka:" + o.topic), watched(o.from().To("direct:send"), "delivered"), dsl.From("direct:send").To("mock:emr"),
			}
		},
		"one route notes the start and delivers": func(o *outage) []route.Definition {
			return []route.Definition{dsl.From("direct:in").To("kafka:" + o.topic), watched(watched(o.from(), "received").To("mock:emr"), "delivered")}
		},
		"the delivering route is stopped": func(o *outage) []route.Definition {
			return []route.Definition{watched(dsl.From("direct:in"), "received").To("kafka:" + o.topic), watched(o.from().NoAutoStartup().To("mock:emr"), "delivered")}
		},
		"a caller waits for the delivery": func(*outage) []route.Definition {
			return []route.Definition{dsl.From("direct:in").To("seda:in"), watched(watched(dsl.From("seda:in"), "received").To("mock:emr"), "delivered")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOutage(t)
			o.start(critical, routes(o)...)
			o.Send("direct:in", "critical")
			o.Send("direct:in", "behind")
			o.await(`"kind":"deadline","key":"critical"`, "none by then")
		})
	}
}

func TestMessagesThatAnOutageKeepsFromAMonitorAreReported(t *testing.T) {
	for _, m := range []monitor.Monitor{critical, monitor.Anomaly{Common: critical.Common}} {
		t.Run(m.Kind(), func(t *testing.T) {
			o := newOutage(t)
			o.start(m, watched(o.from(), "received").To("mock:emr"))
			for _, body := range []string{"first", "second", "unseen"} {
				o.Send("kafka:"+o.topic, body)
			}
			o.await(`"kind":"delay"`, "route deliver is held up")
			delayed := func() bool { return strings.Contains(fmt.Sprint(o.Engine.Health().Problems), "it has been behind for") }
			if !delayed() {
				t.Errorf("the health is %+v", o.Engine.Health())
			}
			o.mend()
			testenv.Eventually(t, "the delay to end", func() bool { return !delayed() })
		})
	}
}

func TestASummaryIsSentWhileADestinationIsDown(t *testing.T) {
	o := newOutage(t)
	o.start(monitor.Summary{Common: critical.Common, Window: time.Second}, watched(o.from(), "received").To("mock:emr"))
	o.Send("kafka:"+o.topic, "first")
	o.Send("kafka:"+o.topic, "behind")
	o.await(`"count":`)
}

func TestAReceiptThatIsUnreadDelaysTheAlertAndThatIsReported(t *testing.T) {
	o := newOutage(t)
	o.start(critical, watched(dsl.From("direct:in"), "received"), watched(o.from().NoAutoStartup(), "delivered"))
	o.Send("kafka:"+o.topic, "met")
	o.Send("direct:in", "met")
	o.Send("direct:in", "missed")
	o.await(`"kind":"delay"`, "route deliver has not read all of kafka:"+o.topic)
	testenv.Check(t, o.Engine.Control(t.Context(), "ana", route.Command{Action: route.StartRoute, Target: "deliver"}))
	if alerts := o.await(`"key":"missed"`); strings.Contains(fmt.Sprint(alerts), `"key":"met"`) {
		t.Errorf("a false alarm is among %q", alerts)
	}
}

func TestALateDeliveryIsLateThoughItsRecordIsOld(t *testing.T) {
	for name, receipts := range map[string]func(*outage) (to string, routes []route.Definition){
		"within the process": func(*outage) (string, []route.Definition) { return "direct:watch", nil },
		"through a topic": func(o *outage) (string, []route.Definition) {
			topic := "kafka:" + o.kafka.Topic(1)
			return topic, []route.Definition{dsl.From(topic + "?autoOffsetReset=earliest&groupId=" + testenv.Name("receipts")).To("direct:watch")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			o, long := newOutage(t), critical
			long.Grace, long.Within = 24*time.Hour, 30*time.Minute // so only the receipt's time can raise the alert
			to, routes := receipts(o)
			o.mend()
			o.start(long, append(routes, watched(o.from(), "received").To("mock:emr").SetHeader("phase", dsl.Constant("delivered")).To(to))...)
			o.kafka.Produce(&sarama.ProducerMessage{Topic: o.topic, Value: sarama.StringEncoder("old"), Timestamp: time.Now().Add(-time.Hour)})
			o.await(`"key":"old"`, "after 1h")
			if got := o.Mock("mock:emr").Await(1)[0].Headers.Get("sakia_delivered_at"); got != nil {
				t.Errorf("the delivery itself has the receipt's time, %v", got)
			}
		})
	}
}

func TestWhatNoReaderGetsDoesNotDelayAnAlert(t *testing.T) {
	o := newOutage(t)
	config := testenv.KafkaConfig()
	config.Producer.Transaction.ID = o.topic
	producer := testenv.Must(sarama.NewSyncProducer([]string{o.kafka.Brokers}, config))
	defer producer.Close()
	for i, end := range []func() error{producer.CommitTxn, producer.AbortTxn} {
		body := []string{"met", "missed"}[i]
		testenv.Check(t, producer.BeginTxn())
		testenv.Check(t, producer.SendMessages([]*sarama.ProducerMessage{{Topic: o.topic, Value: sarama.StringEncoder(body)}}))
		testenv.Check(t, end())
	}
	o.start(critical, watched(dsl.From("direct:in"), "received"), watched(o.from(), "delivered"))
	o.Send("direct:in", "met")
	o.Send("direct:in", "missed")
	if alerts := o.await(`"key":"missed"`); strings.Contains(fmt.Sprint(alerts), `"key":"met"`) {
		t.Errorf("a false alarm is among %q", alerts)
	}
}
