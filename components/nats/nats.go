// Package nats is the component for nats: URIs, which read and write the subjects of a JetStream stream.
//
// A send returns once the stream has stored the message. A route reads through a durable consumer, which its instances share, and
// acknowledges a message once it is safe. Start with [New].
package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/netx"
	"github.com/sakia-go/sakia/route"
)

// responseTimeout is how long to wait for each response from the server.
const responseTimeout = 10 * time.Second

type options struct {
	Subject   string        `uri:"topic,path" doc:"Subject to read or write. A source may use the wildcards * and >."`
	JetStream string        `uri:"jetstreamEnabled" enum:"true" doc:"JetStream is always enabled, because core NATS loses the messages that are sent while a route is down."`
	Stream    string        `uri:"jetstreamName" doc:"Name of the stream. If it does not exist, it is created with this subject. The default is the stream that contains the subject."`
	Durable   string        `uri:"durableName" doc:"Name of the durable consumer through which a route reads. Instances share it. The default is sakia_ROUTE."`
	AckWait   time.Duration `uri:"ackWait" default:"30s" doc:"How long after a crash the server redelivers unfinished messages. It applies only when Sakia creates the consumer."`
	InFlight  int           `uri:"inFlight" default:"200" min:"1" doc:"Maximum number of unfinished messages."`
	server
}

type server struct {
	Servers     string        `uri:"servers" env:"NATS_URL" default:"localhost:4222" doc:"Servers, as a comma-separated list of host:port. Put credentials before the host, as user:password@ or token@."`
	Credentials string        `uri:"credentialsFilePath" doc:"Path of a .creds file to authenticate with."`
	Secure      bool          `uri:"secure" doc:"Require TLS. Setting caFile, certFile or keyFile also requires it."`
	Timeout     time.Duration `uri:"connectionTimeout" default:"2s" doc:"How long to wait for a connection."`
	web.TLS
}

var unfitForName = regexp.MustCompile(`[^\w-]`)

// New returns the component for nats: URIs.
func New() route.Component {
	return route.NewComponent("nats", route.Endpoints[options]{
		From: func(s *route.Scope, o options) (route.Source, error) {
			o.Durable = cmp.Or(o.Durable, unfitForName.ReplaceAllString("sakia_"+s.RouteID(), "_"))
			return source{options: &o}, o.check()
		},
		Observe: func(_ *route.Scope, o options, subscription string) (route.Source, error) {
			o.Durable = unfitForName.ReplaceAllString(subscription, "_")
			return source{&o, true}, o.check()
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) {
			if strings.ContainsAny(o.Subject, "*>") || strings.HasPrefix(o.Subject, "$") {
				return nil, errors.New("a subject that is written to cannot have * or >, or start with $")
			}
			return sink{&o}, o.check()
		},
	})
}

func (o *options) check() error {
	if strings.ContainsFunc(o.Subject, func(r rune) bool { return r <= ' ' }) || strings.Contains("."+o.Subject+".", "..") {
		return errors.New("a subject must be non-empty names separated by dots, with no spaces")
	} else if o.AckWait < time.Second {
		return errors.New("ackWait must be a second or more")
	}
	for address := range strings.SplitSeq(o.Servers, ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		if u, err := url.Parse(address); err != nil || u.Hostname() == "" { // the parser's error would quote the password
			return errors.New("servers must be a list of addresses such as host:4222")
		}
	}
	_, err := o.Config()
	return err
}

type dialer func(network, address string) (net.Conn, error)

func (d dialer) Dial(network, address string) (net.Conn, error) { return d(network, address) }

// connect opens a connection that closes when life ends. It calls lost when the connection closes or fails. The
// library's own reconnection is turned off, because it would buffer messages during an outage and send them after the
// engine had already retried them.
func (s server) connect(life context.Context, lost func(error)) (jetstream.JetStream, error) {
	options := []nats.Option{
		nats.Name("sakia"), nats.Timeout(s.Timeout), nats.NoReconnect(), nats.PingInterval(responseTimeout),
		nats.ClosedHandler(func(c *nats.Conn) { lost(cmp.Or(c.LastError(), nats.ErrConnectionClosed)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { lost(err) }), // such as a missing permission
		nats.SetCustomDialer(dialer(func(network, address string) (net.Conn, error) {
			return netx.Dial(life, (&net.Dialer{Timeout: s.Timeout}).DialContext, network, address)
		})),
	}
	if s.Credentials != "" {
		options = append(options, nats.UserCredentials(strings.TrimPrefix(s.Credentials, "file:")))
	}
	if s.Secure || s.TLS != (web.TLS{}) {
		config, err := s.Config()
		if options = append(options, nats.Secure(config)); err != nil {
			return nil, err
		}
	}
	conn, err := nats.Connect(s.Servers, options...)
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, batch.Refused(err)
	} else if err != nil {
		return nil, err
	}
	return jetstream.New(conn, jetstream.WithDefaultTimeout(responseTimeout), jetstream.WithPublishAsyncTimeout(responseTimeout))
}

// stream returns the stream named by jetstreamName, and creates it if it is missing. Without that option, it returns
// the stream that contains the subject.
func (o *options) stream(ctx context.Context, js jetstream.JetStream) (s jetstream.Stream, err error) {
	name := o.Stream
	if name == "" {
		if name, err = js.StreamNameBySubject(ctx, o.Subject); errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, errNoStream
		} else if err != nil {
			return nil, err
		}
	}
	if s, err = js.Stream(ctx, name); errors.Is(err, jetstream.ErrStreamNotFound) {
		s, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Subjects: []string{o.Subject}})
	}
	if err != nil {
		return nil, fmt.Errorf("the stream %s: %w", name, err)
	}
	return s, nil
}

var errNoStream = errors.New("no stream has the subject; make one, or name one with jetstreamName")
