package rabbit

import (
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Topology is the exchange and the queues of an endpoint.
type Topology struct {
	// Exchange is "" for the default exchange, which routes by queue name.
	Exchange, ExchangeType string
	Queues                 []string
	// RoutingKeys are the binding keys of the queues. A sink has exactly one, which it also publishes with.
	RoutingKeys []string
	// Declare creates any missing exchange, queue or binding. Without it, a missing exchange or queue is an error.
	Declare bool
}

func (t Topology) declaresQueue() bool { return t.Declare && len(t.Queues) > 0 }

func (t Topology) check() error {
	for _, name := range append(append([]string{t.Exchange}, t.Queues...), t.RoutingKeys...) {
		if len(name) > longestName {
			return fmt.Errorf("a name or routing key has %d bytes; AMQP allows %d", len(name), longestName)
		}
	}
	return nil
}

// ensure checks that the exchange and the queues exist, and declares missing ones if t.Declare is set. It checks
// passively first, because a declaration fails if the object exists with different arguments. Each operation uses a new
// channel, because an error closes the channel.
func (t Topology) ensure(conn *amqp.Connection, queueType string) error {
	var errs []error
	step := func(find, create func(*amqp.Channel) error) {
		err := onChannel(conn, find)
		if t.Declare && isCode(err, amqp.NotFound) {
			err = onChannel(conn, create)
		} else if isCode(err, amqp.AccessRefused) {
			// From 4.2.6 on, a passive declaration needs a permission that consuming and publishing may not need.
			// Continue, and let those operations report any problem.
			err = nil
		}
		errs = append(errs, err)
	}
	if t.Exchange != "" {
		step(func(ch *amqp.Channel) error {
			return ch.ExchangeDeclarePassive(t.Exchange, t.ExchangeType, true, false, false, false, nil)
		}, func(ch *amqp.Channel) error {
			return ch.ExchangeDeclare(t.Exchange, t.ExchangeType, true, false, false, false, nil)
		})
	}
	for _, queue := range t.Queues {
		step(func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
			return err
		}, func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(queue, true, false, false, false, queueArguments(conn, queueType))
			return err
		})
		for _, key := range t.RoutingKeys {
			if t.Declare && t.Exchange != "" {
				errs = append(errs, onChannel(conn, func(ch *amqp.Channel) error { return ch.QueueBind(queue, key, t.Exchange, false, nil) }))
			}
		}
	}
	return errors.Join(errs...)
}

func queueArguments(conn *amqp.Connection, queueType string) amqp.Table {
	if queueType == "" {
		return nil
	}
	arguments := amqp.Table{"x-queue-type": queueType}
	// Since 4.0, a quorum queue drops a message that is requeued for the 20th time, unless the limit is -1. Earlier
	// versions have no default limit, and would treat -1 as a limit that is always exceeded.
	if major, _ := serverVersion(conn); queueType == "quorum" && major >= 4 {
		arguments["x-delivery-limit"] = int32(-1)
	}
	return arguments
}

// serverVersion returns the server's version, or zeros if the server does not report it.
func serverVersion(conn *amqp.Connection) (major, minor int) {
	_, _ = fmt.Sscanf(fmt.Sprint(conn.Properties["version"]), "%d.%d", &major, &minor)
	return major, minor
}

func onChannel(conn *amqp.Connection, do func(*amqp.Channel) error) error {
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	defer ch.Close()
	return do(ch)
}

func isCode(err error, code int) bool {
	e, ok := errors.AsType[*amqp.Error](err)
	return ok && e.Code == code
}

// isRefusal reports whether the server rejected a request, as opposed to being unreachable.
func isRefusal(err error) bool {
	return isCode(err, amqp.NotFound) || isCode(err, amqp.AccessRefused) || isCode(err, amqp.PreconditionFailed) ||
		isCode(err, amqp.ResourceLocked) || isCode(err, amqp.ContentTooLarge)
}
