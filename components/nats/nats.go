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

// patience bounds the wait for each of the server's answers.
const patience = 10 * time.Second

type options struct {
	Subject   string        `uri:"topic,path" doc:"Subject to write, or to read, where it may have the wildcards * and >."`
	JetStream string        `uri:"jetstreamEnabled" enum:"true" doc:"Always true, since NATS without it loses what is sent while a route is away."`
	Stream    string        `uri:"jetstreamName" doc:"The stream, which is made with this subject if there is none of that name. The default is the one that has the subject."`
	Durable   string        `uri:"durableName" doc:"The consumer through which a route reads. Instances share it. The default is sakia_ROUTE."`
	AckWait   time.Duration `uri:"ackWait" default:"30s" doc:"For a new consumer, how long after a crash its unfinished messages come again."`
	InFlight  int           `uri:"inFlight" default:"200" min:"1" doc:"Messages that may be unfinished at once."`
	server
}

type server struct {
	Servers     string        `uri:"servers" env:"NATS_URL" default:"localhost:4222" doc:"host:port, with commas between several. A log-in goes before it, as user:password@ or token@."`
	Credentials string        `uri:"credentialsFilePath" doc:"A .creds file to log in with."`
	Secure      bool          `uri:"secure" doc:"Insist on TLS. Giving one of the files below does so too."`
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
		return errors.New("a subject is names with dots between them, and has no spaces")
	} else if o.AckWait < time.Second {
		return errors.New("ackWait must be a second or more")
	}
	for address := range strings.SplitSeq(o.Servers, ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		if u, err := url.Parse(address); err != nil || u.Hostname() == "" { // whose text would have the password
			return errors.New("servers must be such as host:4222")
		}
	}
	_, err := o.Config()
	return err
}

type dialer func(network, address string) (net.Conn, error)

func (d dialer) Dial(network, address string) (net.Conn, error) { return d(network, address) }

// connect opens a connection that closes when life ends, and then calls lost. The engine reconnects, and not the library,
// which would keep messages back in the meantime and send them after their retries.
func (s server) connect(life context.Context, lost func(error)) (jetstream.JetStream, error) {
	options := []nats.Option{
		nats.Name("sakia"), nats.Timeout(s.Timeout), nats.NoReconnect(), nats.PingInterval(patience),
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
	return jetstream.New(conn, jetstream.WithDefaultTimeout(patience), jetstream.WithPublishAsyncTimeout(patience))
}

// stream returns the one that has the subject, and makes it if it is named and missing.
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
