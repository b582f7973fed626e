package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	wmkafka "github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestNoneMissingAndEveryKeyInOrder(t *testing.T) {
	t.Parallel()
	const count = 200_000 / testenv.Slowdown
	k := testenv.NewKafka(t)
	in, out, copies := k.Topic(6), k.Topic(6), k.Topic(6)
	k.Fill(in, count, 200)
	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:" + in + "?groupId=" + in).WireTap("kafka:" + copies).To("kafka:" + out))
	k.Read(out, count)
	testenv.Check(t, h.Stop())
	testenv.ExpectOnceInOrder(t, k.Read(out, 0), count)
	testenv.ExpectOnceInOrder(t, k.Read(copies, 0), count)
	if committed, ledger := k.Committed(in, in), h.Engine.Taps()[0].Ledger; committed != count || ledger != (route.Ledger{Seen: count, Delivered: count}) {
		t.Errorf("committed %d; the ledger is %+v", committed, ledger)
	}
}

func TestRecordsArriveUnchanged(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in, out, copies := k.Topic(1), k.Topic(1), k.Topic(1)
	header := func(name string, value []byte) sarama.RecordHeader {
		return sarama.RecordHeader{Key: []byte(name), Value: value}
	}
	binary := sarama.ByteEncoder{0, 0xff, 0xfe}
	k.Produce(
		&sarama.ProducerMessage{Topic: in, Key: binary, Value: binary, Timestamp: time.Now().Add(-time.Hour), Headers: []sarama.RecordHeader{
			header("z", []byte("1")), header("a", binary), header("z", []byte("2")), header("Z", nil), header("empty", []byte{}),
		}},
		&sarama.ProducerMessage{Topic: in, Key: sarama.StringEncoder("tombstone")},
		&sarama.ProducerMessage{Topic: in, Key: sarama.ByteEncoder{}, Value: sarama.ByteEncoder{}},
		text(in, "no key"),
		&sarama.ProducerMessage{Topic: in, Headers: []sarama.RecordHeader{header("kafka.KEY", binary), header("CamelFileName", binary)}},
	)
	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:" + in).WireTap("kafka:" + copies).To("kafka:" + out))
	want := k.Read(in, 5)
	want[4].Headers = want[3].Headers // those that steer the engine are not taken from the wire
	for _, topic := range []string{out, copies} {
		for i, got := range k.Read(topic, 5) {
			if topic == copies {
				got.Headers = got.Headers[:len(got.Headers)-4] // the tap's own
			}
			describe := func(m *sarama.ConsumerMessage) string {
				s := fmt.Sprintf("%#v %#v %d", m.Key, m.Value, m.Timestamp.UnixMilli())
				for _, h := range m.Headers {
					s += fmt.Sprintf(" %s=%#v", h.Key, h.Value)
				}
				return s
			}
			if describe(got) != describe(want[i]) {
				t.Errorf("record %d arrived as\n%s, want\n%s", i, describe(got), describe(want[i]))
			}
		}
	}
}

func TestKeysLandWhereJavaPutsThem(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in, out := k.Topic(7), k.Topic(7)
	var lines strings.Builder
	for n := range 100 {
		fmt.Fprintf(&lines, "%s%d:v\n", strings.Repeat("é", n%5), n)
	}
	// librdkafka's copy of Java's partitioner is a witness that shares no code with ours.
	kcat := exec.Command(testenv.Tool(t, "kcat"), "-P", "-b", k.Brokers, "-t", in, "-K:", "-X", "partitioner=murmur2_random")
	kcat.Stdin = strings.NewReader(lines.String())
	testenv.Check(t, kcat.Run())
	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:" + in).To("kafka:" + out))
	places := func(topic string) (all []string) {
		for _, r := range k.Read(topic, 100) {
			all = append(all, fmt.Sprint(r.Partition, string(r.Key)))
		}
		return all
	}
	if got, want := places(out), places(in); !slices.Equal(got, want) {
		t.Errorf("the keys landed on %v, want %v", got, want)
	}
}

func TestSeveralTopicsAndKeylessOrder(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	a, b, out := k.Topic(1), k.Topic(1), k.Topic(6)
	var records []*sarama.ProducerMessage
	for n := range 500 {
		_, body := testenv.Numbered(n, 0)
		records = append(records, text(a, body), text(b, body))
	}
	k.Produce(records...)
	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:"+a+","+b).SetHeader("from", dsl.Simple("${header.kafka.TOPIC}")).To("kafka:" + out))
	next := map[string]int{}
	for _, r := range k.Read(out, 1000) {
		from := string(r.Headers[0].Value)
		if testenv.NumberOf(r.Value) != next[from] {
			t.Fatalf("message %d of %s came where %d was due", testenv.NumberOf(r.Value), from, next[from])
		}
		next[from]++
	}
}

func TestCompressionAndLogIn(t *testing.T) {
	t.Parallel()
	k := testenv.SecondKafka(t)
	secure := "?securityProtocol=SASL_SSL&saslUsername=sakia&brokers=" + testenv.Need(t, "TEST_KAFKA2_SECURE")
	trust := "&sslTruststoreLocation=" + testenv.Need(t, "TEST_CA_FILE")
	for _, options := range []string{
		"&compressionCodec=gzip", "&compressionCodec=snappy&saslMechanism=SCRAM-SHA-256",
		"&compressionCodec=zstd&saslMechanism=SCRAM-SHA-512", "&compressionCodec=lz4",
	} {
		t.Run(options, func(t *testing.T) {
			// A topic that takes 10 KB shows that the 100 KB body was compressed.
			topic, body := k.Topic(1, "max.message.bytes=10000"), strings.Repeat("a", 100_000)
			uri := "kafka:" + topic + secure + trust + "&saslPassword=test-only" + options
			h, _ := harness(t, k)
			h.Start(dsl.From(uri).To("mock:out")).Send(uri, body)
			h.Mock("mock:out").ExpectBodies(body)
		})
	}
	expectRefusal(t, k, "kafka:any"+secure+trust+"&saslPassword=hunter2", "SASL")
	expectRefusal(t, k, "kafka:any"+secure+"&saslPassword=hunter2", "certificate")
}

func TestStockWatermillOnEitherSide(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	brokers := []string{k.Brokers}
	publisher := testenv.Must(wmkafka.NewPublisher(wmkafka.PublisherConfig{
		Brokers: brokers, Marshaler: wmkafka.DefaultMarshaler{}, OverwriteSaramaConfig: testenv.KafkaConfig(),
	}, nil))
	defer publisher.Close()
	for name, component := range map[string]route.Component{
		"as they are":                   kafka.New(),
		"with its marshaler and config": kafka.New(kafka.Marshaler(wmkafka.DefaultMarshaler{}), kafka.Config(wmkafka.DefaultSaramaSubscriberConfig())),
	} {
		t.Run(name, func(t *testing.T) {
			in, out := k.Topic(1), k.Topic(1)
			sent := message.NewMessage("id-1", []byte("hello"))
			sent.Metadata.Set("a", "1")
			testenv.Check(t, publisher.Publish(in, sent))
			h, _ := harness(t, k, route.With(component))
			h.Start(dsl.From("kafka:"+in).SetHeader("id", dsl.Simple("${messageId}")).To("kafka:" + out))

			subscriber := testenv.Must(wmkafka.NewSubscriber(wmkafka.SubscriberConfig{
				Brokers: brokers, Unmarshaler: wmkafka.DefaultMarshaler{}, OverwriteSaramaConfig: testenv.KafkaConfig(),
			}, nil))
			defer subscriber.Close()
			got := <-testenv.Must(subscriber.Subscribe(t.Context(), out))
			got.Ack()
			if got.UUID != "id-1" || string(got.Payload) != "hello" || !reflect.DeepEqual(got.Metadata, message.Metadata{"a": "1", "id": "id-1"}) {
				t.Errorf("Watermill got %s %q %v", got.UUID, got.Payload, got.Metadata)
			}
		})
	}
}

func TestABadObserverLeavesTheMainFlowAndItsCommits(t *testing.T) {
	t.Parallel()
	const count = 5000
	k := testenv.NewKafka(t)
	in := k.Topic(3)
	k.Fill(in, count, 100)
	for name, tt := range map[string]struct {
		observer route.ProcessorFunc
		want     route.Ledger
	}{
		"hangs":  {func(ctx context.Context, _ *route.Exchange) error { <-ctx.Done(); return ctx.Err() }, route.Ledger{Seen: count, Dropped: count}},
		"fails":  {func(context.Context, *route.Exchange) error { return errors.New("down") }, route.Ledger{Seen: count, Failed: count}},
		"panics": {func(context.Context, *route.Exchange) error { panic("oops") }, route.Ledger{Seen: count, Failed: count}},
	} {
		t.Run(name, func(t *testing.T) {
			out := k.Topic(3)
			h, _ := harness(t, k, route.WithShutdownTimeout(2*time.Second))
			h.Mock("mock:observer").Answer(tt.observer)
			h.Start(dsl.From("kafka:" + in + "?groupId=" + out).WireTap("mock:observer").To("kafka:" + out))
			testenv.ExpectOnceInOrder(t, k.Read(out, count), count)
			awaitCommit(t, k, out, in, count)
			testenv.Eventually(t, "the copies to fail", func() bool { return h.Engine.Taps()[0].Failed == tt.want.Failed })
			if err, got := h.Stop(), h.Engine.Taps()[0].Ledger; err != nil || got != tt.want {
				t.Errorf("Stop() = %v; the ledger is %+v, want %+v", err, got, tt.want)
			}
		})
	}
}

func TestWrongOptionsAreRefusedBeforeConnecting(t *testing.T) {
	for uri, want := range map[string]string{
		"kafka:a?grupId=g":                            `did you mean "groupId"?`,
		"kafka:a?autoOffsetReset=first":               "use earliest or latest",
		"kafka:a?requestRequiredAcks=1":               "use all or -1",
		"kafka:a b":                                   "a topic's name",
		"kafka:a,b":                                   "one topic",
		"kafka:a?brokers=host":                        "host:port",
		"kafka:a?securityProtocol=SASL_SSL":           "needs saslUsername",
		"kafka:a?saslUsername=u&saslPassword=hunter2": "need a securityProtocol",
		"kafka:a?securityProtocol=SSL&sslTruststoreLocation=kafka.go":                                             "neither PEM",
		"kafka:a?securityProtocol=SASL_SSL&saslJaasConfig=password='hunter2'":                                     "write one entry",
		"kafka:a?securityProtocol=SASL_SSL&saslJaasConfig=com.sun.security.auth.module.Krb5LoginModule required;": "Krb5LoginModule is not supported",
		"kafka:a?securityProtocol=SASL_SSL&oauthClientId=a&oauthClientSecret=hunter2":                             "needs an http(s) oauthTokenEndpointUri",
		"kafka:a?securityProtocol=SASL_SSL&saslMechanism=AWS_MSK_IAM":                                             "kafka.IAM",
		"kafka:a?schemaRegistryURL=https://u:hunter2@registry":                                                    "kafka.Registry",
	} {
		err := routetest.New(t, route.With(kafka.New())).Engine.Add(dsl.From("direct:in").To(uri))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", uri, err, want)
		}
	}
}

func TestRecordsThatWaitInLineAreNotPoisonedByATimeout(t *testing.T) {
	t.Parallel()
	const count = 30
	k := testenv.NewKafka(t)
	in, out := k.Topic(1), k.Topic(1)
	k.Fill(in, count, 20)
	h, _ := harness(t, k)
	// Together they take longer than the limit, and each has time to spare.
	h.Start(dsl.From("kafka:" + in + "?groupId=" + in).Use(middleware.Timeout(3 * time.Second)).DeadLetterChannel("mock:dead").
		To("kafka:" + out).Delay(dsl.Constant("150ms")))
	awaitCommit(t, k, in, in, count)
	testenv.Check(t, h.Stop())
	h.Mock("mock:dead").ExpectBodies()
	testenv.ExpectOnceInOrder(t, k.Read(out, count), count)
}

func TestAStockConsumerSeesAUUIDOnEachPartOfANewExchange(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	out := k.Topic(1)
	h, _ := harness(t, k)
	h.Start(dsl.From("direct:in").Split(dsl.Tokenize(","), dsl.Steps().To("kafka:"+out)).To("kafka:" + out))
	h.Send("direct:in", "a,a")
	h.Send("direct:in", "a,a")
	uuids := map[string]bool{"": true}
	for _, r := range k.Read(out, 6) {
		uuids[testenv.Must(wmkafka.DefaultMarshaler{}.Unmarshal(r)).UUID] = true
	}
	if len(uuids) != 7 {
		t.Errorf("six records have the UUIDs %v", uuids)
	}
}
