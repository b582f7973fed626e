package kafka_test

import (
	"context"
	"testing"

	"github.com/IBM/sarama"
	wmkafka "github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

func TestAWaitingCopyDoesNotKeepItsFetchInMemory(t *testing.T) {
	const count, size = 4000, 10_000
	k := testenv.NewKafka(t)
	in := k.Topic(1)
	k.Fill(in, count, size)
	h, _ := harness(t, k, route.WithShutdownTimeout(0))
	h.Mock("mock:hung").Answer(func(ctx context.Context, _ *route.Exchange) error { <-ctx.Done(); return ctx.Err() })
	before := testenv.LiveHeap()
	h.Start(dsl.From("kafka:"+in+"?groupId="+in).WireTap("mock:hung", wiretap.Sample(2)))
	awaitCommit(t, k, in, in, count)
	if kept := testenv.LiveHeap() - before; kept > count*size/3 {
		t.Errorf("%d copies of 10 KB keep %d MiB alive", h.Engine.Taps()[0].Pending, kept>>20)
	}
}

type panics struct{ wmkafka.DefaultMarshaler }

func (p panics) Unmarshal(m *sarama.ConsumerMessage) (*message.Message, error) {
	if string(m.Value) == "poison" {
		panic("oops")
	}
	return p.DefaultMarshaler.Unmarshal(m)
}

func TestAMarshalersPanicIsAFailureOfItsRecord(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in := k.Topic(1)
	k.Produce(text(in, "poison"), text(in, "fine"))
	h, _ := harness(t, k, route.With(kafka.New(kafka.Marshaler(panics{}))))
	h.Start(dsl.From("kafka:" + in + "?groupId=" + in).DeadLetterChannel("mock:dead").To("mock:out"))
	h.Mock("mock:dead").ExpectBodies("poison")
	h.Mock("mock:out").ExpectBodies("fine")
}
