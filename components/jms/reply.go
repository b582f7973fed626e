package jms

import (
	"context"

	"github.com/Azure/go-amqp"

	"github.com/sakia-go/sakia/components/internal/reply"
	"github.com/sakia-go/sakia/route"
)

var names = reply.Names{Address: replyToHeader, Correlation: correlationHeader}

// The Java client uses these annotations to distinguish the kinds of destination.
const (
	destinationKind, replyToKind = "x-opt-jms-dest", "x-opt-jms-reply-to"
	queueKind, temporaryKind     = int8(0), int8(2)
)

// server returns the destination without its name. It is the key under which endpoints share the inbox and the
// anonymous link for replies.
func (d destination) server() destination {
	d.Name, d.Type = "", "queue"
	return d
}

func (s *sink) request(ctx context.Context, ex *route.Exchange) error {
	type key struct {
		destination
		replyTo string
	}
	inbox := route.Shared(ex.Scope(), key{s.server(), s.ReplyTo}, func() *reply.Inbox { return reply.NewInbox(ex.Scope(), "JMS at "+s.URL, s.listen) })
	return inbox.Request(ctx, ex, names, s.Timeout, func(ctx context.Context, request *route.Exchange) error {
		m := s.toMessage(request)
		// Some services correlate by the request's message ID instead of its correlation ID, so make the two equal. The
		// request expires when the caller stops waiting, so that no service acts on it later.
		m.Properties.MessageID, m.Header.TTL = m.Properties.CorrelationID, s.Timeout
		if s.ReplyTo == "" {
			m.Annotations = amqp.Annotations{replyToKind: temporaryKind}
		}
		return s.write(ctx, request, m)
	})
}

// listen reads replies from a temporary queue. If the URI has replyTo, it reads that queue instead, and selects only
// the replies to this inbox's requests.
func (s *sink) listen(ctx context.Context, inbox *reply.Inbox) error {
	connecting, cancel := context.WithTimeout(ctx, ioTimeout)
	defer cancel()
	conn, session, err := s.connect(connecting)
	if err != nil {
		return err
	}
	defer conn.Close()
	o := &amqp.ReceiverOptions{Credit: 100, DynamicAddress: true, SourceCapabilities: []string{"temporary-queue"}}
	if s.ReplyTo != "" {
		o.DynamicAddress, o.SourceCapabilities = false, []string{"queue"}
		o.Filters = []amqp.LinkFilter{amqp.NewSelectorFilter("JMSCorrelationID LIKE '" + inbox.Prefix + "%'")}
	}
	receiver, err := session.NewReceiver(connecting, s.ReplyTo, o)
	if err != nil {
		return err
	}
	inbox.Ready(receiver.Address())
	for {
		m, err := receiver.Receive(ctx, nil)
		if err != nil {
			return err
		}
		answer := toExchange(m)
		inbox.Deliver(route.Text(answer.Headers.Get(correlationHeader)), answer)
		_ = receiver.AcceptMessage(ctx, m) // if it fails, so does the next Receive
	}
}

// answer arranges for the route's result to be sent as a reply, if the message has a reply address. All replies are
// sent over one anonymous link.
func (s source) answer(in *route.Intake, request *route.Exchange, asked *amqp.Message) *route.Exchange {
	if asked.Properties == nil || asked.Properties.ReplyTo == nil {
		return request
	}
	correlation, kind := asked.Properties.CorrelationID, queueKind
	if given, ok := asked.Annotations[replyToKind].(int8); ok {
		kind = given
	}
	if correlation == nil {
		correlation = asked.Properties.MessageID
	}
	s.Answer(in, request, names, func(ctx context.Context, result *route.Exchange, address string) error {
		to := s.server()
		m := to.toMessage(result)
		m.Properties.To, m.Properties.CorrelationID, m.Annotations = &address, correlation, amqp.Annotations{destinationKind: kind}
		return to.write(ctx, result, m)
	})
	return request
}
