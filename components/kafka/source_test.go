package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// produceTo writes a value to one partition.
func produceTo(t *testing.T, k *testenv.Kafka, topic string, partition int32, value string) {
	config := testenv.KafkaConfig()
	config.Producer.Partitioner = sarama.NewManualPartitioner
	producer := testenv.Must(sarama.NewSyncProducer([]string{k.Brokers}, config))
	defer producer.Close()
	record := text(topic, value)
	record.Partition = partition
	testenv.Eventually(t, "the partition to take a record", func() bool { _, _, err := producer.SendMessage(record); return err == nil })
}

func TestK1ANewPartitionIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(1)
	k.Produce(text(in, "before the group"))
	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:" + in + "?autoOffsetReset=latest&metadataMaxAgeMs=2000").To("mock:out"))
	testenv.Check(t, k.Admin.CreatePartitions(in, 2, nil, false))
	produceTo(t, k, in, 1, "at once")
	h.Mock("mock:out").ExpectBodies("at once")
}

func TestK1StartingOffsetsAreCommittedOnAssignment(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(2)
	produceTo(t, k, in, 0, "before the group")
	uri := "kafka:" + in + "?autoOffsetReset=latest&groupId=" + in
	first, _ := harness(t, k, route.WithShutdownTimeout(time.Second))
	first.Start(dsl.From(uri).To("mock:reached").Process(dsl.Func(func(ctx context.Context, _ *route.Exchange) error { <-ctx.Done(); return ctx.Err() })))
	// A kill at any moment from here on finds these offsets.
	if got := k.Committed(in, in); got != 1 {
		t.Fatalf("before any record, the committed offsets add up to %d, want 1", got)
	}
	produceTo(t, k, in, 1, "never acknowledged")
	first.Mock("mock:reached").ExpectBodies("never acknowledged")
	if first.Stop() == nil {
		t.Fatal("the first engine finished its message")
	}
	second, _ := harness(t, k)
	second.Start(dsl.From(uri).To("mock:out")).Mock("mock:out").ExpectBodies("never acknowledged")
}

func TestK2DeletedRecordsAreReportedAndReadingResumesAtTheOldest(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(1)
	uri := "kafka:" + in + "?autoOffsetReset=latest&groupId=" + in
	first, _ := harness(t, k)
	testenv.Check(t, first.Start(dsl.From(uri).To("mock:out")).Stop())
	for _, value := range strings.Fields("0 1 2 3 4 5 6 7 8") {
		k.Produce(text(in, value))
	}
	testenv.Check(t, k.Admin.DeleteRecords(in, map[int32]int64{0: 7}))

	h, log := harness(t, k)
	h.Start(dsl.From(uri).To("mock:out")).Mock("mock:out").ExpectBodies("7", "8")
	if gap := slices.Collect(maps.Values(h.Engine.Counters()))[0]; gap != 7 || !strings.Contains(log.String(), "gap=7") {
		t.Errorf("the counter has a gap of %d, want 7 there and in the log", gap)
	}
}

func TestK5AbortedRecordsAreNotRouted(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(1)
	config := testenv.KafkaConfig()
	config.Producer.Transaction.ID = in
	producer := testenv.Must(sarama.NewSyncProducer([]string{k.Brokers}, config))
	defer producer.Close()
	for _, value := range []string{"first", "aborted", "second"} {
		end := producer.CommitTxn
		if value == "aborted" {
			end = producer.AbortTxn
		}
		testenv.Check(t, errors.Join(producer.BeginTxn(), producer.SendMessages([]*sarama.ProducerMessage{text(in, value)}), end()))
	}
	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:"+in+"?groupId="+in).To("mock:out")).Mock("mock:out").ExpectBodies("first", "second")
	awaitCommit(t, k, in, in, 6) // past the markers and the aborted record
	testenv.Check(t, h.Stop())

	// Retention deletes the last marker too, which is no lost record.
	testenv.Check(t, k.Admin.DeleteRecords(in, map[int32]int64{0: 6}))
	k.Produce(text(in, "third"))
	h, log := harness(t, k)
	if h.Start(dsl.From("kafka:" + in + "?groupId=" + in).To("mock:out")).Mock("mock:out").ExpectBodies("third"); strings.Contains(log.String(), "deleted") {
		t.Error("the log reports a loss")
	}
}

func TestK5CommitsCrossTheHolesOfCompaction(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0.001")
	for i, key := range strings.Fields("a b b b c d") {
		k.Produce(&sarama.ProducerMessage{
			Topic: in, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(key), Timestamp: time.Now().Add(time.Duration(i-10) * time.Second),
		})
	}
	testenv.Eventually(t, "compaction", func() bool { return len(k.Read(in, 0)) == 4 })
	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:"+in+"?groupId="+in).To("mock:out")).Mock("mock:out").ExpectBodies("a", "b", "c", "d")
	awaitCommit(t, k, in, in, 6)
}

func TestAStuckPartitionIsHandedOverPromptly(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(2)
	for partition := range int32(2) {
		produceTo(t, k, in, partition, "a")
	}
	k.Fill(in, 2000, 10) // more than the client buffers, so that its channel stays full
	uri := "kafka:" + in + "?sessionTimeoutMs=6000&groupId=" + in
	stuck, log := harness(t, k)
	stuck.Start(dsl.From(uri).To("mock:reached").Process(dsl.Func(func(context.Context, *route.Exchange) error { return errors.New("poison") })))
	stuck.Mock("mock:reached").Await(2)

	h, _ := harness(t, k)
	if first := h.Start(dsl.From(uri).To("mock:out")).Mock("mock:out").Await(1)[0]; first.Text() != "a" {
		t.Errorf("the new member began with %q, want the record that was stuck", first.Text())
	}
	if sessions := strings.Count(log.String(), "reading Kafka"); sessions != 1 {
		t.Errorf("the stuck member had %d sessions: it was thrown out instead of letting go", sessions)
	}
}

func TestK6AnOpenAggregateCountsNoRecordTwice(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(2)
	uri := "kafka:" + in + "?sessionTimeoutMs=6000&groupId=" + in
	group := processors.Aggregation{Key: dsl.Constant("k"), Strategy: processors.Join(""), Size: dsl.Constant(3), Timeout: dsl.Constant(route.LongestHold)}
	first, _ := harness(t, k)
	first.Start(dsl.From(uri).Aggregate(group, dsl.Steps().To("mock:group")).To("mock:held"))
	produceTo(t, k, in, 0, "a")
	produceTo(t, k, in, 1, "a")
	first.Mock("mock:held").Await(2)

	// The second commits nothing, so the partition comes back with the record that the group has.
	second, _ := harness(t, k)
	second.Start(dsl.From(uri).To("mock:out").ThrowException("java.lang.Exception", "stuck")).Mock("mock:out").Await(1)
	_ = second.Stop()
	first.Mock("mock:held").Await(3)
	produceTo(t, k, in, 0, "b")
	first.Mock("mock:group").ExpectBodies("aab")
	awaitCommit(t, k, in, in, 3)
}

func TestK6LateAcknowledgementsOfARevokedPartitionCommitNothing(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(2)
	fill := func(value string) { produceTo(t, k, in, 0, value); produceTo(t, k, in, 1, value) }
	uri := "kafka:" + in + "?sessionTimeoutMs=6000&groupId=" + in
	// The first instance keeps its records in an open group, each under a hold.
	var mu sync.Mutex
	holds := map[string]func(error){}
	first, _ := harness(t, k)
	first.Start(dsl.From(uri).Process(dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		mu.Lock()
		defer mu.Unlock()
		if holds[ex.Origin.Position] != nil {
			t.Errorf("the group got %s twice", ex.Origin.Position)
		}
		holds[ex.Origin.Position] = ex.Hold()
		return nil
	})).To("mock:held"))
	fill("a")
	first.Mock("mock:held").Await(2)

	second, _ := harness(t, k)
	moved := second.Start(dsl.From(uri).To("mock:out")).Mock("mock:out").Await(1)[0]
	partition := int32(moved.Headers.Get(kafka.PartitionHeader).(int))
	produceTo(t, k, in, partition, "b")
	second.Mock("mock:out").ExpectBodies("a", "b")
	testenv.Check(t, second.Stop())
	produceTo(t, k, in, partition, "c")
	if back := first.Mock("mock:held").Await(3)[2]; back.Text() != "c" {
		t.Errorf("the partition came back at %q, want c", back.Text())
	}

	holds[moved.Origin.Position](nil)
	holds[fmt.Sprintf("%s/%d/0", in, 1-partition)](nil)
	// The other partition's commit shows that there has been one since. c is still held.
	awaitCommit(t, k, in, in, 2+1)
	holds[fmt.Sprintf("%s/%d/2", in, partition)](nil)
	testenv.Check(t, first.Stop())
	awaitCommit(t, k, in, in, 3+1)
}
