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
	// RoutingKeys bind the queues. A sink has one, and sends with it.
	RoutingKeys []string
	// Declare creates what is missing. Otherwise something missing is an error.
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

// ensure looks for each part before it declares it, since a declaration fails if the part exists
// with other arguments. It works on channels of its own: a refusal closes the channel.
func (t Topology) ensure(conn *amqp.Connection, queueType string) error {
	var errs []error
	step := func(find, create func(*amqp.Channel) error) {
		err := onChannel(conn, find)
		if t.Declare && isCode(err, amqp.NotFound) {
			err = onChannel(conn, create)
		} else if isCode(err, amqp.AccessRefused) {
			err = nil // from 4.2.6 on, looking needs a permission that reading and sending may not, so those will tell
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
	// Since 4.0 a quorum queue drops a message at its 20th return, unless the limit is -1. Earlier
	// versions have no limit, and would take -1 for one that is always exceeded.
	if major, _ := serverVersion(conn); queueType == "quorum" && major >= 4 {
		arguments["x-delivery-limit"] = int32(-1)
	}
	return arguments
}

// serverVersion gives zeros for a server that does not say.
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

// isRefusal reports whether the server turned a request down, as opposed to having gone away.
func isRefusal(err error) bool {
	return isCode(err, amqp.NotFound) || isCode(err, amqp.AccessRefused) || isCode(err, amqp.PreconditionFailed) ||
		isCode(err, amqp.ResourceLocked) || isCode(err, amqp.ContentTooLarge)
}
