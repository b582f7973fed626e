package main

import (
	"context"
	"os"
	"strings"
	"sync"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"
)

var brokers, group = strings.Split(os.Getenv("KAFKA_BROKERS"), ","), os.Getenv("MAIN")

func config() *sarama.Config {
	c := sarama.NewConfig()
	c.Version, c.ChannelBufferSize, c.Consumer.Offsets.Initial = sarama.V3_6_0_0, 4096, sarama.OffsetOldest
	c.Producer.RequiredAcks, c.Producer.Idempotent, c.Producer.Return.Successes, c.Net.MaxOpenRequests = sarama.WaitForAll, true, true, 1
	return c
}

func watermillKafka() {
	marshaler := kafka.NewWithPartitioningMarshaler(func(_ string, m *message.Message) (string, error) {
		key, _ := kafka.MessageKeyFromCtx(m.Context())
		return string(key), nil
	})
	onRouter(
		must(kafka.NewSubscriber(kafka.SubscriberConfig{Brokers: brokers, ConsumerGroup: group, Unmarshaler: marshaler, OverwriteSaramaConfig: config()}, nil)),
		must(kafka.NewPublisher(kafka.PublisherConfig{Brokers: brokers, Marshaler: marshaler, OverwriteSaramaConfig: config()}, nil)))
}

type loop struct{ sarama.AsyncProducer }

func (loop) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (loop) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (l loop) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	var sent sync.WaitGroup
	for m := range claim.Messages() {
		for _, topic := range destinations {
			sent.Add(1)
			l.Input() <- &sarama.ProducerMessage{Topic: topic, Key: sarama.ByteEncoder(m.Key), Value: sarama.ByteEncoder(m.Value), Metadata: &sent}
		}
		if m.Offset%2000 == 1999 {
			sent.Wait()
			session.MarkMessage(m, "")
		}
	}
	return nil
}

func bareSarama() {
	producer := must(sarama.NewAsyncProducer(brokers, config()))
	go func() { check(<-producer.Errors()) }()
	go func() {
		for m := range producer.Successes() {
			m.Metadata.(*sync.WaitGroup).Done()
		}
	}()
	check(must(sarama.NewConsumerGroup(brokers, group, config())).Consume(context.Background(), []string{source}, loop{producer}))
}
