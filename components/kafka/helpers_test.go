package kafka_test

import (
	"io"
	"log/slog"
	"testing"

	"github.com/IBM/sarama"
	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestMain(m *testing.M) {
	// The client's metrics library starts one goroutine for the life of the process.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick"))
}

// harness returns an engine whose kafka: URIs default to cluster k and to the oldest record, and its log.
func harness(t *testing.T, k *testenv.Kafka, options ...route.Option) (*routetest.Harness, *testenv.Buffer) {
	log := &testenv.Buffer{}
	defaults := map[string]string{"brokers": k.Brokers, "autoOffsetReset": "earliest"}
	return routetest.New(t, append([]route.Option{
		route.With(kafka.New()),
		route.WithDefaults(func(_, option string) string { return defaults[option] }),
		route.WithLogger(slog.New(slog.NewTextHandler(io.MultiWriter(log, t.Output()), nil))),
	}, options...)...), log
}

func text(topic, value string) *sarama.ProducerMessage {
	return &sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(value)}
}

func awaitCommit(t *testing.T, k *testenv.Kafka, group, topic string, want int) {
	t.Helper()
	testenv.Eventually(t, "the group to commit", func() bool { return k.Committed(group, topic) == want })
}
