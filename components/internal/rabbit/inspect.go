package rabbit

import (
	"context"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/route"
)

// Feeds implements [route.Feeder]. It knows only the part of the topology that the two endpoints describe.
func (s *sink) Feeds(other route.Source) bool {
	from, ok := other.(*source)
	switch key := s.RoutingKeys[0]; {
	case !ok || from.name != s.name:
		return false
	case s.Exchange == "":
		return slices.Contains(from.Queues, key)
	case s.Exchange == from.Exchange && slices.ContainsFunc(from.RoutingKeys, func(binding string) bool {
		return from.ExchangeType == "fanout" || binds(strings.Split(binding, "."), strings.Split(key, "."))
	}):
		return true
	}
	return slices.ContainsFunc(s.Queues, func(queue string) bool { return slices.Contains(from.Queues, queue) })
}

// binds reports whether a binding pattern matches a routing key. * matches one word, and # matches any number of words.
func binds(binding, key []string) bool {
	switch {
	case len(binding) == 0:
		return len(key) == 0
	case binding[0] == "#":
		return binds(binding[1:], key) || len(key) > 0 && binds(binding, key[1:])
	}
	return len(key) > 0 && (binding[0] == "*" || binding[0] == key[0]) && binds(binding[1:], key[1:])
}

// Inspect reports how many messages are waiting in the source's queues.
func (s *source) Inspect(ctx context.Context) ([]route.ChannelStatus, error) {
	return s.inspect(ctx, s.Queues)
}

// Inspect reports how many messages are waiting in the queues that the sink names. AMQP cannot list the queues that are
// bound to an exchange.
func (s *sink) Inspect(ctx context.Context) ([]route.ChannelStatus, error) {
	return s.inspect(ctx, s.Queues)
}

func (s server) inspect(ctx context.Context, queues []string) (all []route.ChannelStatus, err error) {
	if len(queues) == 0 {
		return nil, nil
	}
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer hangUp(conn)
	err = onChannel(conn, func(ch *amqp.Channel) error {
		for _, name := range queues {
			queue, err := ch.QueueDeclarePassive(name, true, false, false, false, nil)
			if err != nil {
				return err
			}
			all = append(all, route.ChannelStatus{Channel: "amqp:queue:" + name, Lag: map[string]int64{name: int64(queue.Messages)}})
		}
		return nil
	})
	return all, err
}
