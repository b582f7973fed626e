package rabbit

import (
	"context"
	"errors"
	"fmt"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/components/internal/reply"
	"github.com/sakia-go/sakia/route"
)

type sink struct {
	server
	Topology
	queueType string
	id        string // equal for equal topologies
	replies   reply.Options
}

// NewSink returns the step that publishes to the topology's exchange, with its one routing key.
func (s *Settings) NewSink(o Common, t Topology) (route.Processor, error) {
	server, err := s.server(o)
	id := fmt.Sprintf("%q %t", t.Queues, t.Declare)
	if len(t.Queues) > 0 {
		id += t.RoutingKeys[0]
	}
	to := &sink{server, t, o.QueueType, id, o.Options}
	if err = errors.Join(err, t.check()); o.Pattern == "InOut" {
		return requester{to, to, to}, err
	}
	return to, err
}

// A requester is a sink with exchangePattern=InOut. It does not implement [route.Sender], because it must wait for each
// reply.
type requester struct {
	route.Processor
	route.Feeder
	route.Inspector
}

func (s *sink) Process(ctx context.Context, ex *route.Exchange) error {
	if s.replies.Waits(ex) {
		return s.request(ctx, ex)
	}
	return ex.AwaitSend(ctx, s)
}

func (s *sink) Send(ctx context.Context, ex *route.Exchange, answer func(error)) error {
	reply.Addressed(ex, s.RoutingKeys[0])
	return s.publish(ctx, ex, s.replies.Carries(ex, names), answer)
}

func (s *sink) publish(ctx context.Context, ex *route.Exchange, withReplyTo bool, answer func(error)) error {
	publishing, err := s.toPublishing(ctx, ex)
	if err != nil {
		return route.Permanent(err)
	} else if !withReplyTo && ex.Headers.Get(names.Address) != nil {
		publishing.ReplyTo = ""
	}
	c := route.Shared(ex.Scope(), s.server, func() *connection { return newConnection(ex.Scope(), s.server) })
	c.publisher(s.Exchange).enqueue(&outgoing{Publishing: publishing, sink: s, ctx: ctx, answer: answer})
	return nil
}

// A connection is the connection to one server that the sinks of one scope share.
type connection struct {
	server
	scope  *route.Scope
	ctx    context.Context
	cancel context.CancelFunc

	dialing sync.Mutex
	conn    *amqp.Connection

	mu         sync.Mutex
	publishers map[string]*publisher // by exchange
	running    sync.WaitGroup
}

func newConnection(scope *route.Scope, s server) *connection {
	c := &connection{server: s, scope: scope, publishers: map[string]*publisher{}}
	c.ctx, c.cancel = context.WithCancel(scope.Context())
	return c
}

// publisher returns the publisher for an exchange. Each publisher has its own channel, because the broker closes the
// whole channel when a message is sent to a missing exchange.
func (c *connection) publisher(exchange string) *publisher {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.publishers[exchange]
	if p == nil {
		p = &publisher{connection: c, exchange: exchange, wake: make(chan struct{}, 1)}
		c.publishers[exchange] = p
		if c.ctx.Err() == nil {
			c.running.Go(p.run)
		}
	}
	return p
}

// open returns the connection, and dials if there is none.
func (c *connection) open() (*amqp.Connection, error) {
	c.dialing.Lock()
	defer c.dialing.Unlock()
	if c.conn != nil && !c.conn.IsClosed() {
		return c.conn, nil
	}
	conn, err := c.dial(c.ctx)
	if c.scope.Report(c.name, err); err != nil {
		return nil, err
	}
	c.conn = conn
	blocks := conn.NotifyBlocked(make(chan amqp.Blocking, 1))
	c.running.Go(func() {
		subject := c.name + ": alarm"
		defer c.scope.Report(subject, nil)
		for b := range blocks {
			if b.Active {
				c.scope.Report(subject, fmt.Errorf("the broker blocks publishers: %s", b.Reason))
			} else {
				c.scope.Report(subject, nil)
			}
		}
	})
	return conn, nil
}

// Close abandons any unconfirmed messages. The engine calls it after the last sender has finished.
func (c *connection) Close() error {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
	return nil
}
