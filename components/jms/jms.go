// Package jms is the component for jms: and activemq: URIs, on any broker that speaks AMQP 1.0.
//
// Messages are durable, and a send returns once the broker has accepted the message. A source acknowledges a message
// once it is safe. A topic is read through a durable subscription. Start with [New].
package jms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/sakia-go/sakia/components/internal/reply"
	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/route"
)

// ioTimeout is the timeout for connecting and writing, and the connection's idle timeout.
const ioTimeout = 30 * time.Second

type options struct {
	destination
	Subscription string `uri:"subscriptionName" doc:"Name of the durable subscription through which a route reads a topic. Instances share it. The default is sakia.ROUTE."`
	Durable      string `uri:"durableSubscriptionName" doc:"Name of the durable subscription, used if subscriptionName is not set."`
	Selector     string `uri:"selector" doc:"JMS message selector. The source reads only the messages that match."`
	InFlight     int    `uri:"inFlight" default:"200" min:"1" doc:"Maximum number of unfinished messages."`
	ReplyTo      string `uri:"replyTo" doc:"Queue that receives the replies to the messages sent. By default, requests use a temporary queue."`
	reply.Options
	// These Camel options are accepted but have no effect. A source acknowledges a message only once it is safe, with
	// or without a transaction, and keeps many messages in flight on one connection.
	Tuning struct{} `inert:"synchronous transacted acknowledgementModeName concurrentConsumers maxConcurrentConsumers asyncConsumer cacheLevelName cacheLevel receiveTimeout testConnectionOnStartup explicitQosEnabled lazyCreateTransactionManager clientId subscriptionDurable deliveryPersistent=true timeToLive=0|-1 jmsMessageType=Text"`
}

type destination struct {
	Name     string `uri:"destinationName,path" doc:"Destination, as queue:NAME or topic:NAME. A name without a prefix is a queue."`
	Type     string `uri:"destinationType" enum:"queue,topic" default:"queue" doc:"Kind of destination, for endpoints whose parameters give it separately from the name."`
	URL      string `uri:"brokerURL" env:"JMS_URL" default:"amqp://localhost:5672" doc:"URL of the broker, as amqp://user:password@host:port, or amqps:// for TLS. tcp:// and ssl:// are synonyms for these schemes."`
	Username string `uri:"username" doc:"User name for the broker, used if brokerURL contains none."`
	Password string `uri:"password" doc:"Password for the broker, used if brokerURL contains none."`
	web.TLS
}

// New returns the component for jms: and activemq: URIs.
func New() route.Component {
	return route.NewComponent("jms", route.Endpoints[options]{
		From: func(s *route.Scope, o options) (route.Source, error) {
			o.Subscription = cmp.Or(o.Subscription, o.Durable, "sakia."+s.RouteID())
			if o.ReplyTo != "" {
				return nil, errors.New("replyTo is for a send; a source replies to the reply address of each request")
			}
			err := errors.Join(o.check(), o.Check())
			return source{&o}, err
		},
		Observe: func(_ *route.Scope, o options, subscription string) (route.Source, error) {
			err := o.check()
			if o.Subscription = subscription; o.Type != "topic" {
				err = errors.New("reading a queue would take its messages from their readers; tap a topic")
			}
			return source{&o}, err
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) {
			err := errors.Join(o.check(), o.Check())
			o.ReplyTo = strings.TrimPrefix(o.ReplyTo, "queue:")
			return &sink{o}, err
		},
	}, "activemq")
}

func (d *destination) check() error {
	if kind, name, ok := strings.Cut(d.Name, ":"); ok && (kind == "queue" || kind == "topic") {
		d.Type, d.Name = kind, strings.TrimPrefix(name, "//")
	}
	u, err := url.Parse(d.URL)
	if err != nil || u.Hostname() == "" || d.Name == "" {
		return errors.New("the endpoint needs a destination name, and a brokerURL such as amqp://host:5672")
	} else if u.Scheme = map[string]string{"amqp": "amqp", "tcp": "amqp", "amqps": "amqps", "ssl": "amqps"}[u.Scheme]; u.Scheme == "" {
		return errors.New("brokerURL must start with amqp:// or amqps://")
	}
	password, _ := u.User.Password()
	d.Username, d.Password = cmp.Or(u.User.Username(), d.Username), cmp.Or(password, d.Password)
	d.URL = u.Scheme + "://" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"amqp": "5672", "amqps": "5671"}[u.Scheme]))
	_, err = d.Config()
	return err
}

func (d *destination) String() string { return "jms:" + d.Type + ":" + d.Name }

// connect opens a new connection and a session on it.
func (d *destination) connect(ctx context.Context) (*amqp.Conn, *amqp.Session, error) {
	config, err := d.Config()
	if err != nil {
		return nil, nil, err
	}
	options := &amqp.ConnOptions{TLSConfig: config, SASLType: amqp.SASLTypeAnonymous(), IdleTimeout: ioTimeout, WriteTimeout: ioTimeout}
	if d.Username != "" {
		options.SASLType = amqp.SASLTypePlain(d.Username, d.Password)
	}
	conn, err := amqp.Dial(ctx, d.URL, options)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", d.URL, err)
	}
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		_ = conn.Close()
	}
	return conn, session, err
}
