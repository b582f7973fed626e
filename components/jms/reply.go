package jms

import (
	"context"

	"github.com/Azure/go-amqp"

	"github.com/sakia-go/sakia/components/internal/reply"
	"github.com/sakia-go/sakia/route"
)

var names = reply.Names{Address: replyToHeader, Correlation: correlationHeader}

// Java's client tells the kinds of destination by these annotations.
const (
	destinationKind, replyToKind = "x-opt-jms-dest", "x-opt-jms-reply-to"
	queueKind, temporaryKind     = int8(0), int8(2)
)

// server returns the destination without its name, as the anonymous link and the inbox share it.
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
		// Some services reply with the message's ID, and not its correlation ID. Nobody is to act on it after the time-out.
		m.Properties.MessageID, m.Header.TTL = m.Properties.CorrelationID, s.Timeout
		if s.ReplyTo == "" {
			m.Annotations = amqp.Annotations{replyToKind: temporaryKind}
		}
		return s.write(ctx, request, m)
	})
}

// listen reads a temporary queue, or else its own replies from the queue that the URI names.
func (s *sink) listen(ctx context.Context, inbox *reply.Inbox) error {
	connecting, cancel := context.WithTimeout(ctx, patience)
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

// answer has the route reply to a message that asks for it. Replies go over one link, which has no address of its own.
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
