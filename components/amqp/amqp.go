// Package amqp is the component for amqp:queue:NAME and amqp:topic:NAME, on RabbitMQ.
//
// A queue is durable, and a topic is a durable fan-out exchange; each is declared if it is missing.
// A send returns once the broker has confirmed it, and one that no queue takes is an error. Start
// with [New]. For any other topology see package rabbitmq.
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
	Destination  string `uri:"destinationName,path" doc:"queue:NAME or topic:NAME. A bare name is a queue."`
	Type         string `uri:"destinationType" enum:"queue,topic" doc:"The kind of destination, for parameters that give it apart from the name."`
	Subscription string `uri:"subscriptionName" doc:"The queue through which a route reads a topic. The default is sakia.ROUTE."`
	rabbit.Common
}

// Option configures this component, or that of package rabbitmq, from Go.
type Option func(*rabbit.Settings)

// Marshaler converts messages with one of watermill-amqp's marshalers. Watermill's metadata is all
// text, so by default headers are taken and sent with the types they have.
func Marshaler(m wmamqp.Marshaler) Option { return func(s *rabbit.Settings) { s.Marshaler = m } }

// Config gives the server and its TLS settings as watermill-amqp takes them. A URI's url option
// and $AMQP_URL come before the address here.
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
