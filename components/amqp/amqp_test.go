package amqp_test

import (
	"context"
	"fmt"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wmamqp "github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill/message"
	client "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/components/amqp"
	"github.com/sakia-go/sakia/components/rabbitmq"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// harness returns an engine whose amqp: and rabbitmq: URIs default to the server at url.
func harness(t *testing.T, url string, options ...route.Option) *routetest.Harness {
	return routetest.New(t, append([]route.Option{
		route.With(amqp.New(), rabbitmq.New()),
		route.WithDefaults(func(_, option string) string { return map[string]string{"url": url}[option] }),
	}, options...)...)
}

func expectNumbers(t *testing.T, messages []client.Delivery, count int) {
	t.Helper()
	for n, m := range messages {
		if got := testenv.NumberOf(m.Body); got != n {
			t.Fatalf("message %d is in place %d", got, n)
		}
	}
	if len(messages) != count {
		t.Fatalf("got %d messages, want %d", len(messages), count)
	}
}

// finish stops the engine, and checks that it has acknowledged everything in the source queue.
func finish(t *testing.T, h *routetest.Harness, r *testenv.Rabbit, source string) {
	t.Helper()
	if err, left := h.Stop(), r.Count(source); err != nil || left != 0 {
		t.Errorf("Stop() = %v, with %d messages left in the source", err, left)
	}
}

func TestNoneMissingAndInOrder(t *testing.T) {
	t.Parallel()
	const count = 20_000 / testenv.Slowdown
	r := testenv.NewRabbit(t)
	in, out, copies := r.Queue(nil), r.Reserve(), r.Reserve()
	r.Fill(in, count, 100)
	h := harness(t, r.URL).Start(dsl.From("amqp:queue:" + in).WireTap("amqp:queue:" + copies).To("amqp:" + out))
	expectNumbers(t, r.Read(out, count), count)
	finish(t, h, r, in)
	expectNumbers(t, r.Read(copies, 0), count)
}

func TestHeadersKeepTheirTypesAndPropertiesSurvive(t *testing.T) {
	t.Parallel()
	r := testenv.SecondRabbit(t) // over TLS
	in, out := r.Queue(nil), r.Queue(nil)
	sent := client.Publishing{
		Headers: client.Table{
			"s": "text", "b": []byte{0xff}, "i8": int8(-1), "i16": int16(2), "i32": int32(3), "i64": int64(1) << 60, "f": 1.5, "yes": true, "none": nil,
			"time": time.Unix(1775572335, 0), "decimal": client.Decimal{Scale: 2, Value: 1990}, "list": []any{"a", client.Table{"n": int32(1)}},
		},
		ContentType: "application/json", ContentEncoding: "utf-8", Priority: 3, CorrelationId: "c", ReplyTo: "r", Expiration: "600000",
		MessageId: "m", Timestamp: time.Unix(1775572335, 0), Type: "t", UserId: "guest", AppId: "a", Body: []byte{0, 0xff},
	}
	sent.Headers["CamelFileName"] = "steers the engine"
	r.Publish(in, sent)
	delete(sent.Headers, "CamelFileName")
	harness(t, r.URL).Start(dsl.From("amqp:queue:" + in).To("amqp:queue:" + out))
	d := r.Read(out, 1)[0]
	got := client.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, Priority: d.Priority, CorrelationId: d.CorrelationId,
		ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}
	if !reflect.DeepEqual(got, sent) || d.DeliveryMode != client.Persistent {
		t.Errorf("got  %#v, in mode %d\nwant %#v", got, d.DeliveryMode, sent)
	}
}

func TestTopologies(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	fanOut, events, first, second, eu := r.Reserve(), r.Reserve(), r.Reserve(), r.Reserve(), r.Reserve()
	h := harness(t, r.URL).Start(
		dsl.From("amqp:topic:"+fanOut+"?subscriptionName="+first).To("mock:first"),
		dsl.From("amqp:topic:"+fanOut).Observer(second).To("mock:second"),
		dsl.From("spring-rabbitmq:"+events+"?exchangeType=topic&routingKey=eu.*,uk.*&queues="+eu).To("mock:eu"),
	)
	h.Send("amqp:topic:"+fanOut, "to all")
	h.Send("rabbitmq:"+events+"?routingKey=uk.paid", "by key")
	h.Send("rabbitmq:default?routingKey="+eu, "by name")
	h.Mock("mock:first").ExpectBodies("to all")
	h.Mock("mock:second").ExpectBodies("to all")
	h.Mock("mock:eu").ExpectBodies("by key", "by name")
}

func TestADeletedQueueIsDeclaredAgain(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	in, out := r.Reserve(), r.Reserve()
	h := harness(t, r.URL).Start(dsl.From("amqp:queue:" + in).DeadLetterChannel("mock:dead").To("amqp:queue:" + out).To("mock:done"))
	r.Fill(in, 1, 0)
	h.Mock("mock:done").Await(1)
	testenv.Must(r.Channel.QueueDelete(in, false, false, false))
	testenv.Must(r.Channel.QueueDelete(out, false, false, false))
	testenv.Eventually(t, "the source queue", func() bool { return r.Count(in) == 0 })
	r.Fill(in, 2000, 0)
	testenv.Eventually(t, "every send to end", func() bool { return len(h.Mock("mock:done").Await(0))+len(h.Mock("mock:dead").Await(0)) > 2000 })
	expectNumbers(t, r.Read(out, 0), 2000) // and no empty message for the closed subscription
}

func TestStockWatermillOnEitherSide(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	config := wmamqp.NewDurableQueueConfig(r.URL)
	publisher := testenv.Must(wmamqp.NewPublisher(config, watermill.NopLogger{}))
	defer publisher.Close()
	for name, component := range map[string]route.Component{
		"as they are":                   amqp.New(),
		"with its marshaler and config": amqp.New(amqp.Marshaler(config.Marshaler), amqp.Config(config.Connection)),
	} {
		t.Run(name, func(t *testing.T) {
			in, out := r.Reserve(), r.Reserve()
			h := harness(t, r.URL, route.With(component)).Start(dsl.From("amqp:queue:"+in).SetHeader("id", dsl.Simple("${messageId}")).To("amqp:queue:" + out))
			h.Send("amqp:queue:"+out, "with no header at all")
			sent := message.NewMessage("id-1", []byte("hello"))
			sent.Metadata.Set("a", "1")
			testenv.Check(t, publisher.Publish(in, sent))

			subscriber := testenv.Must(wmamqp.NewSubscriber(config, watermill.NopLogger{}))
			defer subscriber.Close()
			messages := testenv.Must(subscriber.Subscribe(t.Context(), out))
			for _, want := range []string{"with no header at all map[]", "hello map[a:1 id:id-1]"} {
				got := <-messages
				if got.Ack(); fmt.Sprint(string(got.Payload), " ", got.Metadata) != want || len(got.Metadata) > 0 && got.UUID != "id-1" {
					t.Errorf("Watermill got %s %q %v, want %s", got.UUID, got.Payload, got.Metadata, want)
				}
			}
		})
	}
}

func TestAServerThatSpeaksOnlyAMQP10IsNamed(t *testing.T) {
	t.Parallel()
	server := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			_, _ = conn.Read(make([]byte, 8))
			_, _ = conn.Write([]byte("AMQP\x00\x01\x00\x00"))
			_ = conn.Close()
		}
	}()
	h := harness(t, "amqp://user:hunter2@"+server.Addr().String()).Start()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _ = h.Engine.Send(ctx, "amqp:queue:any", route.NewExchange(nil)) }()
	testenv.Eventually(t, "a problem", func() bool { return len(h.Engine.Health().Problems) > 0 })
	if problem := fmt.Sprint(h.Engine.Health()); !strings.Contains(problem, "jms:") || strings.Contains(problem, "hunter2") {
		t.Errorf("health is %s", problem)
	}
}

func TestWrongOptionsAreRefusedBeforeConnecting(t *testing.T) {
	for uri, want := range map[string]string{
		"amqp:qeue:a":                                       "amqp:queue:NAME",
		"amqp://user:hunter2@host/":                         "the url option",
		"amqp:a?url=http://user:hunter2@host":               "must look like",
		"amqp:a?url=amqp://u:hunter2%@host":                 "must look like",
		"rabbitmq:a?routingkey=k":                           `did you mean "routingKey"?`,
		"rabbitmq:a?routingKey=" + strings.Repeat("k", 300): "AMQP allows 255",
	} {
		err := harness(t, "").Engine.Add(dsl.From("direct:in").To(uri))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40s: got %v, want %q", uri, err, want)
		}
	}
}
