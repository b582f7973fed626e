// Package rabbitmq is the component for rabbitmq:EXCHANGE, and for Camel's name for it, spring-rabbitmq:. It supports
// any topology, with the same guarantees as package amqp. Start with [New].
package rabbitmq

import (
	"errors"
	"strings"

	"github.com/sakia-go/sakia/components/amqp"
	"github.com/sakia-go/sakia/components/internal/rabbit"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Exchange        string   `uri:"exchangeName,path" doc:"Name of the exchange. Write default for the default exchange, which routes by queue name."`
	Queues          []string `uri:"queues" doc:"Comma-separated list of the queues to read. The default is sakia.ROUTE."`
	RoutingKey      string   `uri:"routingKey" doc:"For a sink, the routing key. For a source, a comma-separated list of the keys that bind its queues."`
	ExchangeType    string   `uri:"exchangeType" enum:"direct,fanout,topic,headers" default:"direct" doc:"Exchange type to use when Sakia declares the exchange."`
	Declare         bool     `uri:"autoDeclare" default:"true" doc:"Whether a source declares a missing exchange and missing queues, and binds the queues."`
	DeclareProducer bool     `uri:"autoDeclareProducer" doc:"Whether a sink declares the exchange, and declares and binds any queues that it names."`
	rabbit.Common
}

// New returns the component for rabbitmq: URIs. It connects to nothing until a route starts.
func New(settings ...amqp.Option) route.Component {
	s := &rabbit.Settings{}
	for _, apply := range settings {
		apply(s)
	}
	from := func(scope *route.Scope, o options) (route.Source, error) {
		t := o.topology(strings.Split(o.RoutingKey, ","), o.Declare)
		if len(t.Queues) == 0 && t.Exchange == "" {
			return nil, errors.New("name the queues to read")
		} else if len(t.Queues) == 0 {
			t.Queues = []string{"sakia." + scope.RouteID()}
		}
		return s.NewSource(o.Common, t)
	}
	return route.NewComponent("rabbitmq", route.Endpoints[options]{
		From: from,
		Observe: func(scope *route.Scope, o options, subscription string) (route.Source, error) {
			if o.Exchange == "default" {
				return nil, errors.New("the default exchange cannot feed a second queue")
			}
			if o.Queues = []string{subscription}; o.RoutingKey == "" {
				o.RoutingKey = "#," // matches everything on a topic exchange, and the empty key on a direct one
			}
			return from(scope, o)
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) {
			return s.NewSink(o.Common, o.topology([]string{o.RoutingKey}, o.DeclareProducer))
		},
	}, "spring-rabbitmq")
}

func (o options) topology(keys []string, declare bool) rabbit.Topology {
	if o.Exchange == "default" {
		o.Exchange = ""
	}
	return rabbit.Topology{Exchange: o.Exchange, ExchangeType: o.ExchangeType, Queues: o.Queues, RoutingKeys: keys, Declare: declare}
}
