// Package rabbit reads from and sends to RabbitMQ, for the amqp: and rabbitmq: components.
//
// It replaces watermill-amqp's publish and subscribe loops, which handle one message at a time. It uses the same client
// library and the same wire format.
package rabbit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	wmamqp "github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/components/internal/reply"
	"github.com/sakia-go/sakia/internal/netx"
)

const (
	// defaultURL is RabbitMQ's default address and account.
	defaultURL  = "amqp://guest:guest@localhost:5672/"
	dialTimeout = 10 * time.Second
	// longestName is the protocol's limit on names, routing keys and most properties, in bytes.
	longestName = 255
)

// Settings contains the Go options that apply to a whole component.
type Settings struct {
	Marshaler  wmamqp.Marshaler
	Connection wmamqp.ConnectionConfig
}

// Common contains the URI options that both components share.
type Common struct {
	URL       string `uri:"url" env:"AMQP_URL" doc:"URL of the server, as amqp://user:password@host:port/vhost. For TLS use amqps://, with the query parameters cacertfile, certfile and keyfile as needed."`
	QueueType string `uri:"queueType" enum:"classic,quorum" doc:"Queue type to use when Sakia declares a queue. The default is the server's."`
	InFlight  int    `uri:"inFlight" default:"1000" min:"1" doc:"Maximum number of unfinished messages per queue. It is also the prefetch count."`
	reply.Options
}

// A server is an address and its connection settings. Endpoints with equal servers can share a connection.
type server struct {
	*Settings
	url  string
	name string // for logs and errors; contains no password
	user string
}

func (s *Settings) server(o Common) (server, error) {
	url := cmp.Or(o.URL, s.Connection.AmqpURI, defaultURL)
	parsed, err := amqp.ParseURI(url)
	if err != nil {
		// Do not wrap the parser's error, which quotes the URL with its password.
		return server{}, errors.New("the server's URL must look like amqp://user:password@host:port/vhost, with any @ : / # or % in the password percent-encoded")
	}
	if err := o.Check(); err != nil {
		return server{}, err
	} else if o.InFlight > 65535 {
		return server{}, errors.New("inFlight is at most 65535, the largest prefetch count")
	}
	return server{s, url, "RabbitMQ at " + net.JoinHostPort(parsed.Host, strconv.Itoa(parsed.Port)), parsed.Username}, nil
}

// dial opens a connection that is closed when ctx ends. This is needed because the client's calls ignore their context.
func (s server) dial(ctx context.Context) (*amqp.Connection, error) {
	config := *cmp.Or(s.Connection.AmqpConfig, &amqp.Config{})
	config.TLSClientConfig = cmp.Or(s.Connection.TLSConfig, config.TLSClientConfig).Clone()
	config.Recovery = nil // delivery tags do not survive automatic recovery, so this package reconnects itself
	dial := (&net.Dialer{Timeout: dialTimeout}).DialContext
	if own := config.Dial; own != nil {
		dial = func(_ context.Context, network, addr string) (net.Conn, error) { return own(network, addr) }
	}
	first := &greeting{}
	config.Dial = func(network, addr string) (conn net.Conn, err error) {
		if first.Conn, err = netx.Dial(ctx, dial, network, addr); err != nil {
			return nil, err
		}
		return first, first.SetDeadline(time.Now().Add(dialTimeout)) // the client clears it after the handshake
	}
	conn, err := amqp.DialConfig(s.url, config)
	if err != nil && first.otherProtocol.Load() {
		err = errors.New("the server speaks only AMQP 1.0, the protocol of jms: endpoints; this component needs AMQP 0-9-1")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return conn, nil
}

// A greeting is a connection that detects whether the server's first bytes are a protocol header. That is how a server
// says that it does not support the client's version of AMQP.
type greeting struct {
	net.Conn
	read          bool
	otherProtocol atomic.Bool
}

func (g *greeting) Read(p []byte) (int, error) {
	n, err := g.Conn.Read(p)
	if !g.read && n > 0 {
		g.read = true
		g.otherProtocol.Store(n >= 4 && string(p[:4]) == "AMQP")
	}
	return n, err
}

// hangUp closes a connection gracefully, but waits at most a second for the server.
func hangUp(conn *amqp.Connection) { _ = conn.CloseDeadline(time.Now().Add(time.Second)) }
