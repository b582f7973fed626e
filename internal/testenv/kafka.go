package testenv

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
)

// Kafka is a test's connection to a cluster. It uses sarama's own producer and consumer.
type Kafka struct {
	Brokers string
	Client  sarama.Client
	Admin   sarama.ClusterAdmin
	t       testing.TB
}

// KafkaConfig returns the settings of the tests' clients. They assign keys to partitions as Java's client does.
func KafkaConfig() *sarama.Config {
	c := sarama.NewConfig()
	c.Producer.RequiredAcks, c.Producer.Idempotent, c.Net.MaxOpenRequests = sarama.WaitForAll, true, 1
	c.Producer.Return.Successes, c.Producer.Retry.Max = true, 20
	c.Producer.Partitioner = sarama.NewMurmur2Partitioner
	c.Consumer.Offsets.Initial = sarama.OffsetOldest
	c.Consumer.MaxWaitTime = 50 * time.Millisecond
	c.Metadata.AllowAutoTopicCreation, c.Metadata.Retry.Max, c.Metadata.Retry.Backoff = false, 50, 50*time.Millisecond
	c.Admin.Timeout = 30 * time.Second
	return c
}

// NewKafka connects to the main cluster, which has one node.
func NewKafka(t testing.TB) *Kafka { return newKafka(t, "KAFKA_BROKERS") }

// SecondKafka connects to the two-node cluster, which does not create topics automatically.
func SecondKafka(t testing.TB) *Kafka { return newKafka(t, "TEST_KAFKA2_BROKERS") }

// FragileKafka connects to the cluster that the fault suite kills.
func FragileKafka(t testing.TB) *Kafka { return newKafka(t, "TEST_KAFKA3_BROKERS") }

func newKafka(t testing.TB, variable string) *Kafka {
	k := &Kafka{Brokers: Need(t, variable), t: t}
	k.Client = Must(sarama.NewClient(strings.Split(k.Brokers, ","), KafkaConfig()))
	k.Admin = Must(sarama.NewClusterAdminFromClient(k.Client))
	t.Cleanup(func() { _ = k.Admin.Close() })
	return k
}

// Topic creates a topic that is deleted when the test ends. Each setting has the form name=value.
func (k *Kafka) Topic(partitions int, settings ...string) string {
	detail := &sarama.TopicDetail{NumPartitions: int32(partitions), ReplicationFactor: 1, ConfigEntries: map[string]*string{}}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		detail.ConfigEntries[name] = &value
	}
	return k.Create(detail)
}

// Create is like [Kafka.Topic], but accepts any partition and replica layout.
func (k *Kafka) Create(detail *sarama.TopicDetail) string {
	name := Name("topic")
	Check(k.t, k.Admin.CreateTopic(name, detail, false))
	k.t.Cleanup(func() { _ = k.Admin.DeleteTopic(name) })
	Eventually(k.t, "the topic to have leaders", func() bool { _, err := k.ends(name); return err == nil })
	return name
}

// Produce writes records, in order.
func (k *Kafka) Produce(records ...*sarama.ProducerMessage) {
	producer := Must(sarama.NewSyncProducerFromClient(k.Client))
	Check(k.t, errors.Join(producer.SendMessages(records), producer.Close()))
}

// Numbered returns the key and the JSON body of test message n. The body has about size bytes.
func Numbered(n, size int) (key, body string) {
	return "k" + strconv.Itoa(n%1000), fmt.Sprintf(`{"n":%d,"pad":"%s"}`, n, strings.Repeat("x", max(size-20, 0)))
}

// NumberOf returns the number in a body from [Numbered].
func NumberOf(body []byte) int {
	digits, _, _ := strings.Cut(strings.TrimPrefix(string(body[:min(len(body), 24)]), `{"n":`), ",")
	return Must(strconv.Atoi(digits))
}

// Fill writes the [Numbered] messages from 0 up to count.
func (k *Kafka) Fill(topic string, count, size int) { k.FillFrom(topic, 0, count, size) }

// FillFrom writes the [Numbered] messages from first up to count.
func (k *Kafka) FillFrom(topic string, first, count, size int) {
	const chunk = 20_000
	for start := first; start < count; start += chunk {
		var records []*sarama.ProducerMessage
		for n := start; n < min(start+chunk, count); n++ {
			key, body := Numbered(n, size)
			records = append(records, &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(body)})
		}
		k.Produce(records...)
	}
}

func (k *Kafka) ends(topic string) (ends []int64, err error) {
	partitions, err := k.Client.Partitions(topic)
	for p := 0; p < len(partitions) && err == nil; p++ {
		var end int64
		end, err = k.Client.GetOffset(topic, int32(p), sarama.OffsetNewest)
		ends = append(ends, end)
	}
	if err != nil {
		_ = k.Client.RefreshMetadata(topic)
	}
	return ends, err
}

// Count returns how many records have been written to a topic.
func (k *Kafka) Count(topic string) (n int) {
	ends, _ := k.ends(topic) // while a leader changes, the count is just too low
	for _, end := range ends {
		n += int(end)
	}
	return n
}

// Stable is like [Kafka.Count], but excludes open transactions. Each finished transaction adds one to the count, for
// its marker.
func (k *Kafka) Stable(topic string) (n int) {
	for _, p := range Must(k.Client.Partitions(topic)) {
		request := &sarama.OffsetRequest{Version: 2, IsolationLevel: sarama.ReadCommitted}
		request.AddBlock(topic, p, sarama.OffsetNewest, 1)
		n += int(Must(Must(k.Client.Leader(topic, p)).GetAvailableOffsets(request)).GetBlock(topic, p).Offset)
	}
	return n
}

// Read waits until a topic has count records or more, and returns them all, partition by partition.
func (k *Kafka) Read(topic string, count int) (records []*sarama.ConsumerMessage) {
	k.t.Helper()
	Eventually(k.t, fmt.Sprintf("%d records in %s", count, topic), func() bool { return k.Count(topic) >= count })
	consumer := Must(sarama.NewConsumerFromClient(k.Client))
	defer consumer.Close()
	for p, end := range Must(k.ends(topic)) {
		if end == 0 {
			continue
		}
		partition := Must(consumer.ConsumePartition(topic, int32(p), sarama.OffsetOldest))
		for record := range partition.Messages() {
			if records = append(records, record); record.Offset == end-1 {
				break
			}
		}
		Check(k.t, partition.Close())
	}
	return records
}

// ReadCommitted returns the keys and values that a read_committed consumer currently finds in a topic. It reads with
// kcat, which uses librdkafka.
func (k *Kafka) ReadCommitted(topic string) (records []*sarama.ConsumerMessage) {
	k.t.Helper()
	out := Run(k.t, ".", nil, Tool(k.t, "kcat"), "-C", "-e", "-q", "-b", k.Brokers, "-t", topic, "-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10", "-f", "%k\t%s\n")
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		records = append(records, &sarama.ConsumerMessage{Topic: topic, Key: []byte(key), Value: []byte(value)})
	}
	return records
}

// Committed returns the sum of a group's offsets in a topic, or -1 if a partition has none.
func (k *Kafka) Committed(group, topic string) (sum int) {
	partitions := Must(k.Client.Partitions(topic))
	response, err := k.Admin.ListConsumerGroupOffsets(group, map[string][]int32{topic: partitions})
	for _, p := range partitions {
		if err != nil || response.GetBlock(topic, p) == nil || response.GetBlock(topic, p).Offset < 0 {
			return -1
		}
		sum += int(response.GetBlock(topic, p).Offset)
	}
	return sum
}

// ExpectOnceInOrder fails the test unless records are exactly the first count [Numbered] messages. Each must appear
// once and have its own key, and the messages of each key must be in order.
func ExpectOnceInOrder(t testing.TB, records []*sarama.ConsumerMessage, count int) {
	t.Helper()
	if len(records) != count {
		t.Fatalf("got %d records, want %d", len(records), count)
	}
	last := map[string]int{}
	for _, r := range records {
		n := NumberOf(r.Value)
		before, seen := last[string(r.Key)]
		if key, _ := Numbered(n, 0); key != string(r.Key) || seen && n <= before || n >= count {
			t.Fatalf("%s: message %d has the key %q and follows message %d", r.Topic, n, r.Key, before)
		}
		last[string(r.Key)] = n
	}
}
