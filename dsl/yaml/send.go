package yaml

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/dsl/yaml/internal/kamelet"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// send adds a step that has an endpoint, at the place of its URI. It returns nil if it could not.
func (l *loader) send(c *dsl.Chain, e endpointKeys, add func(uri string) *dsl.Chain) *dsl.Chain {
	if e.URI == nil {
		return nil
	}
	uri, ok := l.uri(e)
	if !ok {
		return nil
	}
	c.At(l.place(e.URI))
	if uri == kameletSink {
		return l.instance.sink(c)
	}
	return add(uri)
}

type variableKeys struct {
	Send    string `yaml:"variableSend" doc:"The variable to send as the body."`
	Receive string `yaml:"variableReceive" doc:"The variable that gets the reply. The message then stays as it was."`
}

type to struct {
	stepKeys
	endpointKeys
	variableKeys
	Pattern string `yaml:"pattern" enum:"InOnly,InOut" doc:"InOut makes a send to seda:, RabbitMQ or JMS wait for the reply."`
}

func (s *to) addTo(l *loader, c *dsl.Chain) {
	s.finish(l.send(c, s.endpointKeys, func(uri string) *dsl.Chain {
		u, _ := route.ParseURI(uri)
		if l.transacted && slices.Contains([]string{"jms", "activemq", "amqp", "rabbitmq", "spring-rabbitmq", "kafka"}, u.Scheme) {
			l.warnf(s.URI, "transacted covers only sql:, so this send is not taken back, and a redelivery repeats it; make it the last step")
		}
		switch written, _ := l.resolve(s.URI.Value); {
		case u.Scheme == "kafka" && l.rerouted:
			take(&u, "topic")
			u.Path = "${exchangeProperty." + kamelet.TopicProperty + "}"
			return c.Choice(dsl.When(lang.Property(kamelet.TopicProperty)).At(l.place(s.URI)).ToD(u.Encode()), dsl.Otherwise().At(l.place(s.URI)).To(uri))
		case u.Scheme == "sql" && strings.HasPrefix(written, "jdbc"):
			return c.To(uri).Around(withJDBCHeaders)
		}
		return c.To(uri)
	}))
}

func (s *to) finish(c *dsl.Chain) {
	if c == nil || s.Pattern == "" && s.variableKeys == (variableKeys{}) {
		return
	}
	c.Around(func(send route.Processor) route.Processor {
		if s.Pattern != "" {
			send = processors.WithPattern(s.Pattern, send)
		}
		return processors.Variables(s.variableKeys).Around(send)
	})
}

type computedKeys struct {
	Schemes []string `yaml:"allowedSchemes" doc:"The schemes that a message may name."`
	Tuning  struct{} `inert:"cacheSize allowOptimisedComponents autoStartComponents"`
}

type ignoreInvalidKey struct {
	IgnoreInvalid bool `yaml:"ignoreInvalidEndpoint" doc:"Go on if the endpoint is not valid."`
}

func (k ignoreInvalidKey) around(send route.Processor) route.Processor {
	return dsl.Func(func(ctx context.Context, ex *route.Exchange) error {
		if err := send.Process(ctx, ex); !k.IgnoreInvalid || !errors.Is(err, route.ErrNoSuchEndpoint) || errors.As(err, new(*route.Failure)) {
			return err
		}
		return nil
	})
}

type toD struct {
	to
	computedKeys
	ignoreInvalidKey
}

func (s *toD) addTo(l *loader, c *dsl.Chain) {
	s.finish(l.send(c, s.endpointKeys, func(uri string) *dsl.Chain {
		if _, err := route.ParseURI(uri); err != nil && s.Schemes != nil {
			return c.RoutingSlip(dsl.Addresses{Expression: dsl.Simple(uri), Delimiter: "false", Schemes: s.Schemes}).Around(s.around)
		}
		return c.ToD(uri).Around(s.around)
	}))
}

// endpoint reads an expression that gives a URI. One that is fixed may be a Kamelet's.
func (l *loader) endpoint(n *yaml.Node) route.Expression {
	e := l.expression(n)
	if v, fixed := lang.ConstantOf(e); fixed && v != nil {
		if uri, ok := l.uri(endpointKeys{URI: &yaml.Node{Kind: yaml.ScalarNode, Value: route.Text(v), Line: n.Line, Column: n.Column}}); ok {
			return lang.Constant(uri)
		}
	}
	return e
}

type enrich struct {
	stepKeys
	withExpression
	withStrategy
	variableKeys
	computedKeys
	ignoreInvalidKey
	Inert struct{} `inert:"shareUnitOfWork=false"`
}

func (s *enrich) addTo(l *loader, c *dsl.Chain) {
	uri := l.endpoint(s.Expression)
	if s.Schemes != nil {
		uri = dsl.Addresses{Expression: uri, Schemes: s.Schemes}
	}
	c.Enrich(uri, l.strategy(s.Strategy)).Around(s.around).Around(processors.Variables(s.variableKeys).Around)
}

// patience is a duration, or -1 for no limit.
type patience time.Duration

func (p *patience) UnmarshalText(text []byte) error {
	d, err := option.Duration(string(text))
	if *p = patience(d); string(text) == "-1" {
		*p, err = -1, nil
	}
	return err
}

type pollEnrich struct {
	stepKeys
	withExpression
	withStrategy
	Timeout patience `yaml:"timeout" default:"-1" doc:"How long to wait for a message. -1 is for ever."`
	Receive string   `yaml:"variableReceive" doc:"The variable that gets the message."`
	Tuning  struct{} `inert:"cacheSize allowOptimisedComponents autoStartComponents"`
}

func (s *pollEnrich) addTo(l *loader, c *dsl.Chain) {
	if s.Expression != nil {
		c.PollEnrich(l.endpoint(s.Expression), time.Duration(s.Timeout), l.strategy(s.Strategy)).Around(processors.Variables{Receive: s.Receive}.Around)
	}
}

type poll struct {
	stepKeys
	endpointKeys
	Timeout patience `yaml:"timeout" default:"20000" doc:"How long to wait for a message. -1 is for ever."`
	Receive string   `yaml:"variableReceive" doc:"The variable that gets the message."`
}

func (s *poll) addTo(l *loader, c *dsl.Chain) {
	l.send(c, s.endpointKeys, func(uri string) *dsl.Chain {
		return c.PollEnrich(lang.Constant(uri), time.Duration(s.Timeout), processors.Strategy{}).Around(processors.Variables{Receive: s.Receive}.Around)
	})
}

type addressKeys struct {
	withExpression
	computedKeys
	IgnoreInvalid bool `yaml:"ignoreInvalidEndpoints" doc:"Pass over the endpoints that are not valid."`
}

func (k addressKeys) addresses(l *loader, delimiter string) route.Expression {
	return dsl.Addresses{Expression: l.expression(k.Expression), Delimiter: delimiter, IgnoreInvalid: k.IgnoreInvalid, Schemes: k.Schemes}
}

type slip struct {
	stepKeys
	addressKeys
	Delimiter string `yaml:"uriDelimiter" doc:"What stands between the endpoints. The default is a comma."`
	add       func(*dsl.Chain, route.Expression) *dsl.Chain
}

func (s *slip) addTo(l *loader, c *dsl.Chain) { s.add(c, s.addresses(l, s.Delimiter)) }

type recipientList struct {
	stepKeys
	addressKeys
	fanoutKeys
	Delimiter string `yaml:"delimiter" doc:"What stands between the endpoints. The default is a comma."`
}

func (s *recipientList) addTo(l *loader, c *dsl.Chain) {
	c.RecipientList(s.addresses(l, s.Delimiter), s.option(l))
}
