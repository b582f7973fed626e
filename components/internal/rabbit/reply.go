package rabbit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/components/internal/reply"
	"github.com/sakia-go/sakia/route"
)

var names = reply.Names{Address: prefix + "ReplyTo", Correlation: prefix + "CorrelationId"}

const expirationHeader = prefix + "Expiration"

func (s *sink) request(ctx context.Context, ex *route.Exchange) error {
	type key struct{ server }
	inbox := route.Shared(ex.Scope(), key{s.server}, func() *reply.Inbox { return reply.NewInbox(ex.Scope(), s.name, s.listen) })
	return inbox.Request(ctx, ex, names, s.replies.Timeout, func(ctx context.Context, request *route.Exchange) error {
		// The request expires when the caller stops waiting, so that no service acts on it later.
		request.Headers.Set(expirationHeader, fmt.Sprint(max(s.replies.Timeout.Milliseconds(), 1)))
		return request.AwaitSend(ctx, asIs{s})
	})
}

// asIs is a sink that leaves the reply address unchanged. It sends requests and replies, whose address is already
// correct.
type asIs struct{ *sink }

func (s asIs) Send(ctx context.Context, ex *route.Exchange, answer func(error)) error {
	return s.publish(ctx, ex, true, answer)
}

// listen reads replies from a temporary queue, which is deleted when its connection closes. It uses a separate
// connection, so that replies still arrive while the broker blocks publishers.
func (s server) listen(ctx context.Context, inbox *reply.Inbox) error {
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	// Specify the type, because the virtual host's default type may not support exclusive queues.
	queue, err := ch.QueueDeclare("", false, true, true, false, amqp.Table{"x-queue-type": "classic"})
	if err != nil {
		return err
	}
	deliveries, err := ch.Consume(queue.Name, "", true, true, false, false, nil)
	if err != nil {
		return err
	}
	inbox.Ready(queue.Name)
	for d := range deliveries {
		answer := s.toExchange(&d)
		answer.Headers.Delete(routingKeyHeader)
		// Camel copies the request's expiration to its reply, and later sends would inherit it.
		answer.Headers.Delete(expirationHeader)
		inbox.Deliver(d.CorrelationId, answer)
	}
	return nil
}

// answer arranges for the route's result to be sent as a reply, if the message has a reply address.
func (s *source) answer(in *route.Intake, request *route.Exchange, d *amqp.Delivery) *route.Exchange {
	if d.ReplyTo == "" {
		return request
	}
	correlation := cmp.Or(d.CorrelationId, d.MessageId)
	s.Answer(in, request, names, func(ctx context.Context, result *route.Exchange, address string) error {
		result.Headers.Set(names.Correlation, correlation)
		result.Headers.Delete(expirationHeader)
		err := result.AwaitSend(ctx, asIs{&sink{server: s.server, Topology: Topology{RoutingKeys: []string{address}}}})
		if errors.Is(err, errUnroutable) && strings.HasPrefix(address, "amq.rabbitmq.reply-to.") {
			return nil // direct reply-to has no queue, so the broker returns even a reply that it has delivered
		}
		return err
	})
	return request
}
