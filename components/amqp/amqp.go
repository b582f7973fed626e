// Package amqp is the component for amqp:queue:NAME and amqp:topic:NAME, on RabbitMQ.
//
// A queue is durable, and a topic is a durable fan-out exchange. Each is declared if it is missing. A send returns once
// the broker has confirmed the message, and fails if the message is routed to no queue. Start with [New]. For any other
// topology, see package rabbitmq.
package amqp

import (
	"cmp"
	"errors"
	"strings"

	wmamqp "github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"

	"github.com/sakia-go/sakia/components/internal/rabbit"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Destination  string `uri:"destinationName,path" doc:"Destination, as queue:NAME or topic:NAME. A name without a prefix is a queue."`
	Type         string `uri:"destinationType" enum:"queue,topic" doc:"Kind of destination, for endpoints whose parameters give it separately from the name."`
	Subscription string `uri:"subscriptionName" doc:"The queue through which a route reads a topic. The default is sakia.ROUTE."`
	rabbit.Common
}

// Option configures this component, or the rabbitmq component, from Go.
type Option func(*rabbit.Settings)

// Marshaler converts messages with one of watermill-amqp's marshalers. By default no marshaler is used, so that headers
// keep their types. Watermill's metadata can only store strings.
func Marshaler(m wmamqp.Marshaler) Option { return func(s *rabbit.Settings) { s.Marshaler = m } }

// Config sets the server and its TLS settings in watermill-amqp's format. The url option and $AMQP_URL override the
// address in c.
func Config(c wmamqp.ConnectionConfig) Option { return func(s *rabbit.Settings) { s.Connection = c } }

// New returns the component for amqp: URIs. It connects to nothing until a route starts.
func New(settings ...Option) route.Component {
	s := &rabbit.Settings{}
	for _, apply := range settings {
		apply(s)
	}
	from := func(scope *route.Scope, o options) (route.Source, error) {
		t, err := o.topology()
		if t.Exchange != "" {
			t.Queues = []string{cmp.Or(o.Subscription, "sakia."+scope.RouteID())}
		}
		source, sourceErr := s.NewSource(o.Common, t)
		return source, errors.Join(err, sourceErr)
	}
	return route.NewComponent("amqp", route.Endpoints[options]{
		From: from,
		Observe: func(scope *route.Scope, o options, subscription string) (route.Source, error) {
			if t, _ := o.topology(); t.Exchange == "" {
				return nil, errors.New("a queue gives each message to one reader only; observe the exchange that feeds it, as amqp:topic:NAME")
			}
			o.Subscription = subscription
			return from(scope, o)
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) {
			t, err := o.topology()
			sink, sinkErr := s.NewSink(o.Common, t)
			return sink, errors.Join(err, sinkErr)
		},
	})
}

func (o options) topology() (t rabbit.Topology, err error) {
	kind, name := o.Type, o.Destination
	if before, after, ok := strings.Cut(name, ":"); ok && kind == "" {
		kind, name = before, after
	}
	if name == "" || kind != "" && kind != "queue" && kind != "topic" {
		err = errors.New("write amqp:queue:NAME or amqp:topic:NAME; the server goes in the url option or $AMQP_URL")
	}
	if kind == "topic" {
		return rabbit.Topology{Exchange: name, ExchangeType: "fanout", RoutingKeys: []string{""}, Declare: true}, err
	}
	return rabbit.Topology{Queues: []string{name}, RoutingKeys: []string{name}, Declare: true}, err
}
