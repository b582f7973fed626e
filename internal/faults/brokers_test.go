//go:build linux

package faults

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/IBM/sarama"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
)

// A path is one of the two ways out of the runner. Each has a proxy of its own.
type path int

const (
	mainPath path = iota
	tapPath
)

// An arrival is a message as a broker has it.
type arrival struct {
	body   []byte
	copyID string
}

// A broker is the source and the two destinations of one run. The suite's own client goes past the proxies.
type broker interface {
	layout() *channels
	send(bodies map[int]string, from, to int)
	// count returns how many messages have reached a destination, repeats included.
	count(path) int
	// consumed reports whether the source has nothing left to deliver.
	consumed() bool
	arrivals(path) []arrival
}

type channels struct {
	server       string // as scripts/brokers names it
	source       string
	destinations [2]string
	proxies      [2]*testenv.Proxy
}

func (c *channels) layout() *channels { return c }

type kafka struct {
	channels
	*testenv.Kafka
	in     string
	topics [2]string
}

func newKafka(t testing.TB) broker {
	k := &kafka{Kafka: testenv.FragileKafka(t)}
	k.server, k.in = "kafka3", k.Topic(6)
	host, port, _ := net.SplitHostPort(k.Brokers)
	at := func(offset int) string {
		return net.JoinHostPort(host, strconv.Itoa(testenv.Must(strconv.Atoi(port))+offset))
	}
	for p := range k.topics {
		k.topics[p], k.proxies[p] = k.Topic(6), testenv.NewProxy(t, at(4+p), at(2+p)) // see start_kafka3
		k.destinations[p] = "kafka:" + k.topics[p] + "?brokers=" + k.proxies[p].Address
	}
	k.source = fmt.Sprintf("kafka:%s?brokers=%s&groupId=%[1]s&autoOffsetReset=earliest&sessionTimeoutMs=6000", k.in, k.proxies[mainPath].Address)
	return k
}

func (k *kafka) send(bodies map[int]string, from, to int) {
	var records []*sarama.ProducerMessage
	for n := from; n < to; n++ {
		records = append(records, &sarama.ProducerMessage{Topic: k.in, Key: sarama.StringEncoder(patient(n)), Value: sarama.StringEncoder(bodies[n])})
	}
	k.Produce(records...)
}

func (k *kafka) count(p path) int { return k.Count(k.topics[p]) }
func (k *kafka) consumed() bool   { return k.Committed(k.in, k.in) == k.Count(k.in) }

func (k *kafka) arrivals(p path) (all []arrival) {
	for _, r := range k.Read(k.topics[p], 0) {
		a := arrival{body: r.Value}
		for _, h := range r.Headers {
			if string(h.Key) == "tap_copy_id" {
				a.copyID = string(h.Value)
			}
		}
		all = append(all, a)
	}
	return all
}

type rabbit struct {
	channels
	t      testing.TB
	url    string
	conn   *amqp.Connection
	in     string
	queues [2]string
	taken  [2][]arrival
}

func newRabbit(t testing.TB) broker {
	r := &rabbit{t: t, url: testenv.Need(t, "TEST_AMQP3_URL"), in: testenv.Name("in")}
	r.server = "rabbitmq3"
	u := testenv.Must(url.Parse(r.url))
	server := u.Host
	for p := range r.queues {
		r.queues[p], r.proxies[p] = testenv.Name("out"), testenv.NewProxy(t, "127.0.0.1:0", server)
		u.Host = r.proxies[p].Address
		r.destinations[p] = "amqp:queue:" + r.queues[p] + "?url=" + u.String()
	}
	u.Host = r.proxies[mainPath].Address
	r.source = "amqp:queue:" + r.in + "?url=" + u.String()
	// Consumers that compete for a queue have no order between them, so here they take turns.
	r.use(func(ch *amqp.Channel) {
		testenv.Must(ch.QueueDeclare(r.in, true, false, false, false, amqp.Table{"x-single-active-consumer": true}))
	})
	t.Cleanup(func() {
		for _, queue := range append(r.queues[:], r.in) {
			r.use(func(ch *amqp.Channel) { _, _ = ch.QueueDelete(queue, false, false, false) })
		}
		_ = r.conn.Close()
	})
	return r
}

// use runs do on a new channel, and dials again if the broker has been killed.
func (r *rabbit) use(do func(*amqp.Channel)) {
	var ch *amqp.Channel
	testenv.Eventually(r.t, "RabbitMQ to answer", func() bool {
		var err error
		if r.conn == nil || r.conn.IsClosed() {
			r.conn, err = amqp.Dial(r.url)
		}
		if err == nil {
			ch, err = r.conn.Channel()
		}
		return err == nil
	})
	defer ch.Close()
	do(ch)
}

func (r *rabbit) send(bodies map[int]string, from, to int) {
	r.use(func(ch *amqp.Channel) {
		testenv.Check(r.t, ch.Confirm(false))
		var confirmations []*amqp.DeferredConfirmation
		for n := from; n < to; n++ {
			m := amqp.Publishing{Body: []byte(bodies[n]), MessageId: "m" + strconv.Itoa(n), DeliveryMode: amqp.Persistent}
			confirmations = append(confirmations, testenv.Must(ch.PublishWithDeferredConfirm("", r.in, false, false, m)))
		}
		for _, c := range confirmations {
			if !c.Wait() {
				r.t.Fatal("the broker did not confirm a message of the suite")
			}
		}
	})
}

func (r *rabbit) waiting(queue string) (n int) {
	r.use(func(ch *amqp.Channel) {
		q, _ := ch.QueueDeclarePassive(queue, true, false, false, false, nil) // a missing queue has none
		n = q.Messages
	})
	return n
}

func (r *rabbit) count(p path) int { return len(r.taken[p]) + r.waiting(r.queues[p]) }
func (r *rabbit) consumed() bool   { return r.waiting(r.in) == 0 }

func (r *rabbit) arrivals(p path) []arrival {
	if n := r.waiting(r.queues[p]); n > 0 {
		r.use(func(ch *amqp.Channel) {
			testenv.Check(r.t, ch.Qos(2000, 0, false))
			deliveries := testenv.Must(ch.Consume(r.queues[p], "", false, false, false, false, nil))
			for i := range n {
				d := <-deliveries
				id, _ := d.Headers["tap_copy_id"].(string)
				if r.taken[p] = append(r.taken[p], arrival{d.Body, id}); i%500 == 0 || i == n-1 {
					testenv.Check(r.t, d.Ack(true))
				}
			}
		})
	}
	return r.taken[p]
}

// deleteQueue deletes a destination under the runner's hands. What is in a queue goes with it, by no
// fault of the runner, so the traffic is held while the suite takes that out.
func (r *rabbit) deleteQueue(p path) {
	r.proxies[p].Set(testenv.Stalled)
	defer r.proxies[p].Set(testenv.Clear)
	for before := -1; before < len(r.taken[p]); r.arrivals(p) {
		before, _ = len(r.taken[p]), backoff.Sleep(r.t.Context(), time.Second)
	}
	r.use(func(ch *amqp.Channel) { testenv.Must(ch.QueueDelete(r.queues[p], false, true, false)) })
}
