package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func once(topic string) *dsl.Chain {
	return dsl.From("kafka:" + topic + "?exactlyOnce=true&groupId=" + topic)
}

func committedValues(k *testenv.Kafka, topic string) string {
	var values []string
	for _, r := range k.ReadCommitted(topic) {
		values = append(values, fmt.Sprintf("%.10s", r.Value))
	}
	return strings.Join(values, " ")
}

func write(k *testenv.Kafka, topic string, values ...string) {
	var records []*sarama.ProducerMessage
	for _, v := range values {
		records = append(records, text(topic, v))
	}
	k.Produce(records...)
}

func awaitEnd(t *testing.T, k *testenv.Kafka, topic string) {
	testenv.Eventually(t, "the group to commit "+topic, func() bool { return k.Committed(topic, topic) == k.Count(topic) })
}

func TestTwoExactlyOnceRoutesInARowCommitPastTheMarkers(t *testing.T) {
	t.Parallel()
	const count = 20_000 / testenv.Slowdown
	k := testenv.NewKafka(t)
	in, between, out, copies := k.Topic(3), k.Topic(2), k.Topic(2), k.Topic(1)
	k.Fill(in, count, 200)
	h, _ := harness(t, k)
	h.Start(once(in).WireTap("kafka:"+copies, wiretap.Block).To("seda:on"), dsl.From("seda:on").To("kafka:"+between), once(between).To("kafka:"+out))
	awaitEnd(t, k, in)
	awaitEnd(t, k, between)
	testenv.Check(t, h.Stop())
	testenv.ExpectOnceInOrder(t, k.ReadCommitted(out), count)
	testenv.ExpectOnceInOrder(t, k.ReadCommitted(copies), count)
	if ledger := h.Engine.Taps()[0].Ledger; ledger.Delivered != count || ledger.Pending != 0 {
		t.Errorf("the ledger is %+v", ledger)
	}
}

func TestARecordThatTheBrokerRefusesInATransactionReachesTheErrorHandler(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in, out, dead, copies := k.Topic(1), k.Topic(1, "max.message.bytes=100000"), k.Topic(1), k.Topic(1)
	write(k, in, "a", "b,"+strings.Repeat("L", 200_000)+",c", "d")
	h, _ := harness(t, k)
	h.Start(once(in).DeadLetterChannel("kafka:"+dead).WireTap("kafka:"+copies, wiretap.Block).Split(dsl.Tokenize(","), dsl.Steps().To("kafka:"+out)))
	awaitEnd(t, k, in)
	testenv.Check(t, h.Stop())
	if got := committedValues(k, out) + "; " + committedValues(k, dead) + "; " + committedValues(k, copies); got != "a b c d; LLLLLLLLLL; a b,LLLLLLLL d" {
		t.Errorf("the output, the dead letters and the copies are %s", got)
	}
	if l := h.Engine.Taps()[0].Ledger; l.Delivered != 3 || l.Dropped == 0 || l.Seen != l.Delivered+l.Dropped {
		t.Errorf("the ledger is %+v, want three copies delivered and the aborted ones dropped", l)
	}
}

func TestATryThatFailsSendsNothingAndAStuckMessageKeepsNoTransactionOpen(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in, out := k.Topic(1), k.Topic(1)
	write(k, in, "a", "twice", "stuck", "b")
	flaky := routetest.FailFirst(1)
	h, _ := harness(t, k, route.WithShutdownTimeout(5*time.Second))
	h.Start(once(in).NoErrorHandler().To("kafka:" + out).Process(dsl.Func(func(ctx context.Context, ex *route.Exchange) error {
		return map[string]func() error{
			"a": func() error { return nil }, "b": func() error { return nil },
			"twice": func() error { return flaky(ctx, ex) }, "stuck": func() error { return errors.New("no") },
		}[ex.Text()]()
	})))
	testenv.Eventually(t, "two records to be committed", func() bool { return k.Committed(in, in) == 2 && k.Stable(out) == k.Count(out) })
	if got := committedValues(k, out); got != "a twice" || h.Stop() == nil {
		t.Errorf("the output is %s, or the shutdown has not reported the rest", got)
	}
}

func TestAnExactlyOnceRouteReportsRecordsThatWereDeleted(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in, out := k.Topic(1), k.Topic(1)
	run := func() string {
		h, log := harness(t, k)
		h.Start(once(in).To("kafka:" + out))
		awaitEnd(t, k, in)
		testenv.Check(t, h.Stop())
		return log.String()
	}
	write(k, in, "a")
	run()
	write(k, in, "gone", "gone", "b")
	testenv.Check(t, k.Admin.DeleteRecords(in, map[int32]int64{0: 3}))
	if log, got := run(), committedValues(k, out); got != "a b" || !strings.Contains(log, "gap=2") {
		t.Errorf("the output is %s, and the log:\n%s", got, log)
	}
}

func TestWhatATransactionCannotCoverIsRefusedWhenItIsAdded(t *testing.T) {
	key := dsl.Header("k")
	for want, routes := range map[string][]route.Definition{
		"to stream:out: route in is exactlyOnce, and only a send to Kafka": {once("in").To("stream:out")},
		"only a send to Kafka can":   {once("in").To("direct:a"), dsl.From("direct:a").To("seda:b"), dsl.From("seda:b").To("stream:out")},
		"only a send to Kafka":       {once("in").DeadLetterChannel("stream:err").To("kafka:out")},
		"toD direct:${header.k}":     {once("in").ToD("direct:${header.k}")},
		"different brokers":          {once("in").To("kafka:out?brokers=elsewhere:9092")},
		"keeps something of each":    {once("in").IdempotentConsumer(processors.Idempotence{Key: key, Memory: 10}, dsl.Steps().To("kafka:out"))},
		"aggregate: route in":        {once("in").Aggregate(processors.Aggregation{Key: key, Strategy: processors.UseLatest(), Interval: time.Second}, dsl.Steps().Stop())},
		"wherever a message says":    {once("in").RecipientList(key)},
		"from another channel":       {once("in").PollEnrich(dsl.Constant("seda:box"), 0, processors.Strategy{})},
		"rules out middleware":       {once("in").Use(middleware.InstantAck).To("kafka:out")},
		"is an option of the source": {dsl.From("kafka:in").To("kafka:out?exactlyOnce=true")},
		"": {once("in").WireTap("stream:out").Enrich(dsl.Constant("stream:out"), processors.Strategy{}).Log("seen").ToD("kafka:out.${header.k}").
			RecipientList(dsl.Constant("kafka:a,kafka:b?compressionCodec=zstd"))},
	} {
		engine := routetest.New(t, route.With(kafka.New(), stream.New(nil, nil, nil))).Engine
		err := engine.Add(routes...)
		if want == "" && err == nil {
			err, want = engine.Mount(message.NewDefaultRouter(nil)), "rules out middleware and Mount"
		}
		if got := fmt.Sprint(err); want == "" || !strings.Contains(got, want) || !strings.HasPrefix(got, "once_test.go:") || strings.Contains(got, "\n") {
			t.Errorf("the error is %v, want one with its place and %q", err, want)
		}
	}
}

func TestATransactionIDInTheConfigIsUsedOrRefused(t *testing.T) {
	t.Parallel()
	config := sarama.NewConfig()
	config.Producer.Transaction.ID = "billing-"
	engine := route.NewEngine(route.With(kafka.New(kafka.Config(config))))
	if err := errors.Join(engine.Add(dsl.From("kafka:in").To("kafka:out")), engine.Check()); err == nil || !strings.Contains(err.Error(), "exactlyOnce") {
		t.Errorf("the error is %v", err)
	}

	k := testenv.NewKafka(t)
	in, out := k.Topic(1), k.Topic(1)
	write(k, in, "a")
	h, _ := harness(t, k, route.With(kafka.New(kafka.Config(config))))
	h.Start(once(in).To("kafka:" + out))
	awaitEnd(t, k, in)
	// Fencing its ID makes the next transaction fail, and be written again.
	id := fmt.Sprintf("billing-%s/%[1]s/0", in)
	testenv.Eventually(t, "the ID to be fenced", func() bool {
		r := testenv.Must(testenv.Must(k.Client.TransactionCoordinator(id)).InitProducerID(&sarama.InitProducerIDRequest{
			Version: 4, TransactionalID: &id, TransactionTimeout: time.Minute, ProducerID: -1, ProducerEpoch: -1,
		}))
		return r.Err == sarama.ErrNoError && r.ProducerEpoch > 0
	})
	write(k, in, "b")
	awaitEnd(t, k, in)
	if got, entered := committedValues(k, out), h.Engine.Routes()[0].Messages; got != "a b" || entered != 3 {
		t.Errorf("the output is %s, after %d tries", got, entered)
	}
}
