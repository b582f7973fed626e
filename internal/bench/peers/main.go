// Command peers copies messages from $SOURCE to $MAIN and $TAP without Sakia, until it is killed. Its argument selects
// the client library. Each variant keeps messages in order, and acknowledges a message only after the broker has
// confirmed both sends.
package main

import (
	"context"
	"log"
	"os"

	"github.com/ThreeDotsLabs/watermill/message"
)

var source, destinations = os.Getenv("SOURCE"), []string{os.Getenv("TAP"), os.Getenv("MAIN")}

func main() {
	map[string]func(){"sarama": bareSarama, "amqp091": bareAMQP, "watermill-kafka": watermillKafka, "watermill-amqp": watermillAMQP}[os.Args[1]]()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func onRouter(sub message.Subscriber, pub message.Publisher) {
	router := message.NewDefaultRouter(nil)
	router.AddConsumerHandler("tap", source, sub, func(m *message.Message) error {
		for _, to := range destinations {
			check(pub.Publish(to, m))
		}
		return nil
	})
	check(router.Run(context.Background()))
}
