package bench

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/testenv"
)

// BenchmarkLatency times each message from its producer to a consumer of the main topic. Run it with -benchtime 1x.
func BenchmarkLatency(b *testing.B) {
	k, sakia := testenv.NewKafka(b), testenv.BuildRunner(b)
	hung := testenv.NewProxy(b, "127.0.0.1:0", k.Brokers)
	hung.Set(testenv.Stalled)
	cases := []struct {
		name, tap string
		rate      int
	}{
		{"no tap", "", 1000}, {"a healthy tap", "kafka:" + k.Topic(1), 1000}, {"a hung tap", "kafka:nowhere?brokers=" + hung.Address, 1000},
		{"a healthy tap, at 20 a second", "kafka:" + k.Topic(1), 20},
	}
	medians, tails := make([][]time.Duration, len(cases)), make([][]time.Duration, len(cases))
	for range *rounds {
		for i, c := range cases {
			source, main := k.Topic(1), k.Topic(1)
			p := testenv.Start(b, sakia, "run", routeFile(b, fmt.Sprintf(`- from: {uri: "kafka:%s", steps: [wireTap: {uri: "%s", disabled: %t}, to: "kafka:%s"]}`, source, c.tap, c.tap == "", main)))
			all := latencies(b, k, source, main, c.rate)
			p.Signal(syscall.SIGKILL)
			medians[i], tails[i] = append(medians[i], all[len(all)/2]), append(tails[i], all[len(all)*99/100])
		}
	}
	fmt.Print("\n| | p50, ms | p99, ms | its range | its ratio to no tap |\n|---|---|---|---|---|\n")
	ms := func(all []time.Duration, i int) float64 { return slices.Sorted(slices.Values(all))[i].Seconds() * 1000 }
	for i, c := range cases {
		middle := *rounds / 2
		fmt.Printf("| %s | %.2f | %.2f | %.2f to %.2f | %.2f |\n", c.name, ms(medians[i], middle), ms(tails[i], middle), ms(tails[i], 0), ms(tails[i], *rounds-1), ms(tails[i], middle)/ms(tails[0], middle))
	}
}

// send produces to a topic at a steady rate, until it has sent count messages. Each has its time in a header.
func send(b *testing.B, k *testenv.Kafka, topic string, rate, count int) {
	config := testenv.KafkaConfig()
	config.Producer.Return.Successes = false
	producer, start := testenv.Must(sarama.NewAsyncProducer([]string{k.Brokers}, config)), time.Now()
	for n := range count {
		if wait := time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(rate))); wait > 0 {
			<-time.After(wait)
		}
		key, body := result(n)
		sent := sarama.RecordHeader{Key: []byte("sent"), Value: strconv.AppendInt(nil, time.Now().UnixNano(), 10)}
		producer.Input() <- &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(body), Headers: []sarama.RecordHeader{sent}}
	}
	if err := producer.Close(); err != nil {
		b.Error(err)
	}
}

// latencies returns those after the warm-up, sorted.
func latencies(b *testing.B, k *testenv.Kafka, source, main string, rate int) (all []time.Duration) {
	consumer := testenv.Must(sarama.NewConsumerFromClient(k.Client))
	defer consumer.Close()
	records := testenv.Must(consumer.ConsumePartition(main, 0, sarama.OffsetOldest))
	defer records.Close()
	count, done := rate*int(longest.Seconds()), make(chan struct{})
	go func() { defer close(done); send(b, k, source, rate, count) }()
	for range count {
		sent := testenv.Must(strconv.ParseInt(string((<-records.Messages()).Headers[0].Value), 10, 64))
		all = append(all, time.Since(time.Unix(0, sent)))
	}
	<-done
	return slices.Sorted(slices.Values(all[count/3:]))
}
