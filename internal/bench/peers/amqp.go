package main

import (
	"log"
	"os"

	"github.com/ThreeDotsLabs/watermill"
	wm "github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

const prefetch = 1000

func watermillAMQP() {
	c, silent := wm.NewDurableQueueConfig(os.Getenv("AMQP_URL")), watermill.NopLogger{}
	c.Publish.ConfirmDelivery, c.Publish.ChannelPoolSize, c.Consume.Qos.PrefetchCount = true, 1, prefetch
	onRouter(must(wm.NewSubscriber(c, silent)), must(wm.NewPublisher(c, silent)))
}

func bareAMQP() {
	channel := func() *amqp.Channel { return must(must(amqp.Dial(os.Getenv("AMQP_URL"))).Channel()) }
	in, out := channel(), channel()
	check(in.Qos(prefetch, 0, false))
	check(out.Confirm(false))
	confirmations := out.NotifyPublish(make(chan amqp.Confirmation, 2*prefetch))
	go func() {
		// Confirmations arrive in order, and there are two for each delivery.
		for c := range confirmations {
			if !c.Ack {
				log.Fatal("the broker has refused a message")
			} else if c.DeliveryTag%200 == 0 {
				check(in.Ack(c.DeliveryTag/2, true))
			}
		}
	}()
	for d := range must(in.Consume(source, "", false, false, false, false, nil)) {
		for _, queue := range destinations {
			check(out.Publish("", queue, true, false, amqp.Publishing{Body: d.Body, DeliveryMode: amqp.Persistent}))
		}
	}
}
