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

// send resolves an endpoint and calls add to add the step that uses it, at the location of the URI. It returns nil if
// the endpoint is missing or invalid.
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
	Send    string `yaml:"variableSend" doc:"The variable whose value is used as the body for this step."`
	Receive string `yaml:"variableReceive" doc:"The variable in which to store the step's result or reply. The message itself is then left unchanged."`
}

type to struct {
	stepKeys
	endpointKeys
	variableKeys
	Pattern string `yaml:"pattern" enum:"InOnly,InOut" doc:"The exchange pattern for this send. With InOut, a send to seda:, RabbitMQ or JMS waits for the reply."`
}

func (s *to) addTo(l *loader, c *dsl.Chain) {
	s.finish(l.send(c, s.endpointKeys, func(uri string) *dsl.Chain {
		u, _ := route.ParseURI(uri)
		if l.transacted && slices.Contains([]string{"jms", "activemq", "amqp", "rabbitmq", "spring-rabbitmq", "kafka"}, u.Scheme) {
			l.warnf(s.URI, "transacted covers only sql:, so this send is not rolled back, and a redelivery repeats it; make it the last step")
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
	Schemes []string `yaml:"allowedSchemes" doc:"The schemes that are allowed when a message supplies a whole endpoint URI. The default is direct, seda, mock, log, kafka, amqp and rabbitmq."`
	Tuning  struct{} `inert:"cacheSize allowOptimisedComponents autoStartComponents"`
}

type ignoreInvalidKey struct {
	IgnoreInvalid bool `yaml:"ignoreInvalidEndpoint" doc:"Skip the send and continue if the computed endpoint is not valid, instead of failing the message."`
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

// endpoint compiles an expression that gives a URI. A constant URI is translated like any other destination, so it may
// name a Kamelet.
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

// pollTimeout is a duration, or -1 for no limit.
type pollTimeout time.Duration

func (p *pollTimeout) UnmarshalText(text []byte) error {
	d, err := option.Duration(string(text))
	if *p = pollTimeout(d); string(text) == "-1" {
		*p, err = -1, nil
	}
	return err
}

type pollEnrich struct {
	stepKeys
	withExpression
	withStrategy
	Timeout pollTimeout `yaml:"timeout" default:"-1" doc:"How long to wait for a message from the endpoint. -1 means no limit."`
	Receive string      `yaml:"variableReceive" doc:"The variable in which to store the polled body. The current message is then left unchanged."`
	Tuning  struct{}    `inert:"cacheSize allowOptimisedComponents autoStartComponents"`
}

func (s *pollEnrich) addTo(l *loader, c *dsl.Chain) {
	if s.Expression != nil {
		c.PollEnrich(l.endpoint(s.Expression), time.Duration(s.Timeout), l.strategy(s.Strategy)).Around(processors.Variables{Receive: s.Receive}.Around)
	}
}

type poll struct {
	stepKeys
	endpointKeys
	Timeout pollTimeout `yaml:"timeout" default:"20000" doc:"How long to wait for a message from the endpoint. -1 means no limit."`
	Receive string      `yaml:"variableReceive" doc:"The variable in which to store the polled body. The current message is then left unchanged."`
}

func (s *poll) addTo(l *loader, c *dsl.Chain) {
	l.send(c, s.endpointKeys, func(uri string) *dsl.Chain {
		return c.PollEnrich(lang.Constant(uri), time.Duration(s.Timeout), processors.Strategy{}).Around(processors.Variables{Receive: s.Receive}.Around)
	})
}

type addressKeys struct {
	withExpression
	computedKeys
	IgnoreInvalid bool `yaml:"ignoreInvalidEndpoints" doc:"Skip endpoints that are not valid, instead of failing the message."`
}

func (k addressKeys) addresses(l *loader, delimiter string) route.Expression {
	return dsl.Addresses{Expression: l.expression(k.Expression), Delimiter: delimiter, IgnoreInvalid: k.IgnoreInvalid, Schemes: k.Schemes}
}

type slip struct {
	stepKeys
	addressKeys
	Delimiter string `yaml:"uriDelimiter" doc:"The delimiter between endpoints when the expression gives text. The default is a comma."`
	add       func(*dsl.Chain, route.Expression) *dsl.Chain
}

func (s *slip) addTo(l *loader, c *dsl.Chain) { s.add(c, s.addresses(l, s.Delimiter)) }

type recipientList struct {
	stepKeys
	addressKeys
	fanoutKeys
	Delimiter string `yaml:"delimiter" doc:"The delimiter between endpoints when the expression gives text. The default is a comma."`
}

func (s *recipientList) addTo(l *loader, c *dsl.Chain) {
	c.RecipientList(s.addresses(l, s.Delimiter), s.option(l))
}
