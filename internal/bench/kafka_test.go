package bench

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	wmkafka "github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/components/direct"
	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

const (
	messages = 300_000
	rounds   = 3
	longest  = 9 * time.Second // of one run, from its first message
)

// A job copies the source topic to the main and the tap topic, with acks=all and every key in order.
type job struct{ brokers, source, main, tap string }

type contender struct {
	name string
	run  func(context.Context, *testing.B, job)
}

// BenchmarkKafkaTap runs the contenders in turn, several times, and reports each one's median rate
// and its ratio to stock Watermill's. Run it with -benchtime 1x.
func BenchmarkKafkaTap(b *testing.B) {
	contenders := []contender{{"stock", stockWatermill}, {"sakia", sakia(false)}, {"via-direct", sakia(true)}}
	for _, partitions := range []int{1, 6} {
		b.Run(fmt.Sprintf("partitions=%d", partitions), func(b *testing.B) {
			k := testenv.NewKafka(b)
			source := k.Topic(partitions)
			k.Fill(source, messages, 1024)
			rates := map[string][]float64{}
			for range rounds {
				for _, c := range contenders {
					rates[c.name] = append(rates[c.name], measure(b, k, c, job{k.Brokers, source, k.Topic(partitions), k.Topic(partitions)}))
				}
			}
			median := func(name string) float64 { return slices.Sorted(slices.Values(rates[name]))[rounds/2] }
			b.ReportMetric(0, "ns/op")
			for _, c := range contenders {
				b.Logf("%s: %.0f messages/s", c.name, rates[c.name])
				b.ReportMetric(median(c.name), c.name+"-msgs/s")
				if c.name != "stock" {
					b.ReportMetric(median(c.name)/median("stock"), c.name+"/stock")
				}
			}
		})
	}
}

// measure counts a message when the broker has it in both topics. The first sixth of the messages
// or of the time is a warm-up.
func measure(b *testing.B, k *testenv.Kafka, c contender, j job) float64 {
	ctx, stop := context.WithCancel(b.Context())
	stopped := make(chan struct{})
	go func() { defer close(stopped); c.run(ctx, b, j) }()
	var first, warm, now time.Time
	var done, warmDone int
	testenv.Eventually(b, c.name+" to finish", func() bool {
		done, now = min(k.Count(j.main), k.Count(j.tap)), time.Now()
		if first.IsZero() && done > 0 {
			first = now
		}
		if warm.IsZero() && done > 0 && (done > messages/6 || now.Sub(first) > longest/6) {
			warm, warmDone = now, done
		}
		return done == messages || done > 0 && now.Sub(first) > longest
	})
	stop()
	<-stopped
	if main, tap := k.Count(j.main), k.Count(j.tap); c.name != "stock" && main != tap {
		b.Errorf("%s: %d messages on the main topic, but %d copies", c.name, main, tap)
	}
	_, _ = k.Admin.DeleteTopic(j.main), k.Admin.DeleteTopic(j.tap) // now, so that they do not fill the disk
	return float64(done-warmDone) / now.Sub(warm).Seconds()
}

func sakia(viaDirect bool) func(context.Context, *testing.B, job) {
	return func(ctx context.Context, b *testing.B, j job) {
		engine := route.NewEngine(route.With(kafka.New(), direct.New()), route.Logger(slog.New(slog.DiscardHandler)))
		observer := "kafka:" + j.tap
		if viaDirect {
			_ = engine.Add(dsl.From("direct:observer").To(observer))
			observer = "direct:observer"
		}
		_ = engine.Add(dsl.From("kafka:" + j.source + "?autoOffsetReset=earliest&groupId=" + j.main).WireTap(observer).To("kafka:" + j.main))
		if err := engine.Run(ctx); err != nil { // it repeats Add's errors
			b.Error(err)
		}
	}
}

func stockWatermill(ctx context.Context, b *testing.B, j job) {
	brokers := strings.Split(j.brokers, ",")
	marshaler := wmkafka.NewWithPartitioningMarshaler(func(_ string, m *message.Message) (string, error) {
		key, _ := wmkafka.MessageKeyFromCtx(m.Context())
		return string(key), nil
	})
	sub := testenv.Must(wmkafka.NewSubscriber(wmkafka.SubscriberConfig{
		Brokers: brokers, ConsumerGroup: j.main, Unmarshaler: marshaler, OverwriteSaramaConfig: testenv.KafkaConfig(),
	}, nil))
	pub := testenv.Must(wmkafka.NewPublisher(wmkafka.PublisherConfig{
		Brokers: brokers, Marshaler: marshaler, OverwriteSaramaConfig: testenv.KafkaConfig(),
	}, nil))
	defer pub.Close()
	router := message.NewDefaultRouter(nil)
	router.AddConsumerHandler("tap", j.source, sub, func(m *message.Message) error {
		if err := pub.Publish(j.tap, m); err != nil {
			return err
		}
		return pub.Publish(j.main, m)
	})
	if err := router.Run(ctx); err != nil {
		b.Error(err)
	}
}
