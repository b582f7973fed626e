package testenv

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Rabbit is a test's connection to a RabbitMQ server. It uses the amqp091 client directly.
type Rabbit struct {
	URL     string
	Conn    *amqp.Connection
	Channel *amqp.Channel
	t       testing.TB
}

// NewRabbit connects to the main server.
func NewRabbit(t testing.TB) *Rabbit { return newRabbit(t, "AMQP_URL") }

// SecondRabbit connects with TLS to the server that tests may disrupt. That server limits messages to 1 MiB.
func SecondRabbit(t testing.TB) *Rabbit { return newRabbit(t, "TEST_AMQP2_URL") }

func newRabbit(t testing.TB, variable string) *Rabbit {
	r := &Rabbit{URL: Need(t, variable), t: t}
	r.Conn = Must(amqp.Dial(r.URL))
	t.Cleanup(func() { _ = r.Conn.CloseDeadline(time.Now().Add(5 * time.Second)) })
	r.Channel = Must(r.Conn.Channel())
	Check(t, r.Channel.Confirm(false))
	return r
}

// Queue declares a durable queue that is deleted when the test ends.
func (r *Rabbit) Queue(arguments amqp.Table) string {
	name := r.Reserve()
	Must(r.Channel.QueueDeclare(name, true, false, false, false, arguments))
	return name
}

// Reserve returns a name for a queue or an exchange that other code declares. The queue or exchange is deleted when the
// test ends.
func (r *Rabbit) Reserve() string {
	name := Name("amqp")
	r.t.Cleanup(func() {
		_, _ = r.Channel.QueueDelete(name, false, false, false)
		_ = r.Channel.ExchangeDelete(name, false, false)
	})
	return name
}

// Publish sends messages through the default exchange, and waits for their confirmations.
func (r *Rabbit) Publish(queue string, messages ...amqp.Publishing) {
	var confirmations []*amqp.DeferredConfirmation
	for _, m := range messages {
		confirmations = append(confirmations, Must(r.Channel.PublishWithDeferredConfirm("", queue, false, false, m)))
	}
	for _, c := range confirmations {
		if !c.Wait() {
			r.t.Fatal("the broker did not confirm a test's message")
		}
	}
}

// Fill sends the [Numbered] messages from 0 up to count.
func (r *Rabbit) Fill(queue string, count, size int) {
	messages := make([]amqp.Publishing, count)
	for n := range messages {
		_, body := Numbered(n, size)
		messages[n] = amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent}
	}
	r.Publish(queue, messages...)
}

// Count returns how many messages wait in a queue, or -1 if it does not exist.
func (r *Rabbit) Count(queue string) int {
	ch := Must(r.Conn.Channel())
	defer ch.Close()
	q, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
	if err != nil {
		return -1
	}
	return q.Messages
}

// Read waits until a queue has count messages or more, and then consumes and returns them all.
func (r *Rabbit) Read(queue string, count int) (messages []amqp.Delivery) {
	r.t.Helper()
	waiting := 0
	Eventually(r.t, fmt.Sprintf("%d messages in %s", count, queue), func() bool { waiting = r.Count(queue); return waiting >= count })
	ch := Must(r.Conn.Channel())
	defer ch.Close()
	deliveries := Must(ch.Consume(queue, "", true, false, false, false, nil))
	for range waiting {
		messages = append(messages, <-deliveries)
	}
	return messages
}
