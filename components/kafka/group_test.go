package kafka_test

import (
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

func describe(k *testenv.Kafka, group string) *sarama.GroupDescription {
	return testenv.Must(k.Admin.DescribeConsumerGroups([]string{group}))[0]
}

// joinBeside has another client hold all of a topic under an assignor, and commit nothing.
func joinBeside(t *testing.T, k *testenv.Kafka, topic, assignor string) {
	testenv.Launch(t, testenv.Tool(t, "kcat"), "-b", k.Brokers, "-G", topic, "-X", "partition.assignment.strategy="+assignor,
		"-X", "enable.auto.commit=false", "-X", "enable.auto.offset.store=false", "-X", "heartbeat.interval.ms=300", topic)
	testenv.Eventually(t, "kcat to join", func() bool { return describe(k, topic).State == "Stable" })
}

func TestAGroupCanBeSharedWithAnotherClient(t *testing.T) {
	t.Parallel()
	for assignor, option := range map[string]string{
		"range": "&partitionAssignor=cooperative-sticky,org.apache.kafka.clients.consumer.RangeAssignor", "cooperative-sticky": "",
	} {
		t.Run(assignor, func(t *testing.T) {
			t.Parallel()
			k := testenv.NewKafka(t)
			in := k.Topic(2)
			produceTo(t, k, in, 0, "history")
			produceTo(t, k, in, 1, "history")
			joinBeside(t, k, in, assignor)
			h, _ := harness(t, k)
			h.Start(dsl.From("kafka:" + in + "?autoOffsetReset=latest&groupInstanceId=one&sessionTimeoutMs=6000&groupId=" + in + option).To("mock:out"))
			produceTo(t, k, in, 0, "new")
			produceTo(t, k, in, 1, "new")
			h.Mock("mock:out").ExpectBodies("new")
			group, static := describe(k, in), 0
			for _, m := range group.Members {
				if m.GroupInstanceId != nil && *m.GroupInstanceId == "one" {
					static++
				}
			}
			if group.Protocol != assignor || len(group.Members) != 2 || static != 1 {
				t.Errorf("the group has the assignor %s, and %d members of which %d are static", group.Protocol, len(group.Members), static)
			}
		})
	}
}

func TestLatestTellsAPartitionThatWasNeverCommittedFromANewOne(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(2)
	produceTo(t, k, in, 0, "read")
	produceTo(t, k, in, 0, "unread")
	produceTo(t, k, in, 1, "history")
	offsets := testenv.Must(sarama.NewOffsetManagerFromClient(in, k.Client))
	testenv.Must(offsets.ManagePartition(in, 0)).MarkOffset(1, "")
	offsets.Commit()
	testenv.Check(t, offsets.Close())
	expect := func(body string, commits int) {
		h, _ := harness(t, k)
		h.Start(dsl.From("kafka:" + in + "?autoOffsetReset=latest&groupId=" + in).To("mock:out"))
		awaitCommit(t, k, in, in, commits)
		testenv.Check(t, h.Stop())
		h.Mock("mock:out").ExpectBodies(body)
	}
	expect("unread", 2+1)
	testenv.Check(t, k.Admin.CreatePartitions(in, 3, nil, false))
	produceTo(t, k, in, 2, "while it was down")
	testenv.Check(t, k.Client.RefreshMetadata(in))
	expect("while it was down", 2+1+1)
}

func TestAFetchQuotaDoesNotDelayHeartbeats(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(1)
	// The quota allows 100 KB at once. The second 90 KB earn a pause of 8 s, which is longer than the session.
	k.Fill(in, 1, 90_000)
	k.Fill(in, 1, 90_000)
	client := []sarama.QuotaEntityComponent{{EntityType: sarama.QuotaEntityClientID, MatchType: sarama.QuotaMatchExact, Name: in}}
	testenv.Check(t, k.Admin.AlterClientQuotas(client, sarama.ClientQuotasOp{Key: "consumer_byte_rate", Value: 10_000}, false))
	h, log := harness(t, k)
	h.Start(dsl.From("kafka:" + in + "?sessionTimeoutMs=6000&clientId=" + in + "&groupId=" + in).To("mock:out"))
	testenv.Eventually(t, "a commit", func() bool { return k.Committed(in, in) > 0 })
	testenv.Check(t, k.Admin.AlterClientQuotas(client, sarama.ClientQuotasOp{Key: "consumer_byte_rate", Remove: true}, false)) // the pause runs its course
	awaitCommit(t, k, in, in, 2)
	if sessions := strings.Count(log.String(), "reading Kafka"); sessions != 1 {
		t.Errorf("the member has had %d sessions", sessions)
	}
}

func TestCamelsNewerHeaderNamesAreTheSameHeaders(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in, out := k.Topic(1), k.Topic(3)
	k.Produce(&sarama.ProducerMessage{Topic: in, Key: sarama.StringEncoder("k"), Value: sarama.StringEncoder("v")})
	h, log := harness(t, k)
	h.Start(dsl.From("kafka:"+in).SetBody(dsl.Simple("${header.CamelKafkaTopic} ${header.CamelKafkaPartition} ${header.CamelKafkaOffset}")).
		SetHeader("CamelKafkaKey", dsl.Expr(`headers.CamelKafkaKey + "2"`)).RemoveHeaders("Camel*").SetHeader("CamelKafkaPartitionKey", dsl.Constant(2)).
		SetHeader("CamelKafkaOverrideTimestamp", dsl.Constant("1790000000000")).SetHeader("CamelKafkaOverrideTopic", dsl.Constant(in)).To("kafka:" + out))
	r := k.Read(out, 1)[0]
	if string(r.Value) != in+" 0 0" || string(r.Key) != "k2" || r.Partition != 2 || r.Timestamp.UnixMilli() != 1790000000000 || len(r.Headers) > 0 {
		t.Errorf("the record has the key %s and the value %s, and is %+v", r.Key, r.Value, r)
	}
	if !strings.Contains(log.String(), "CamelKafkaOverrideTopic is ignored") {
		t.Error("the log has no warning")
	}
	h.Send("kafka:"+in, "keyed", route.Header{Name: "CamelKafkaKey", Value: "own"})
	if key := k.Read(in, 2)[1].Key; string(key) != "own" {
		t.Errorf("the key is %q", key)
	}
}
