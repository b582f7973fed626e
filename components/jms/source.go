package jms

import (
	"cmp"
	"context"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/sakia-go/sakia/components/internal/amqp10"
	"github.com/sakia-go/sakia/route"
)

type source struct{ *options }

func (s source) link() *amqp.ReceiverOptions {
	o := &amqp.ReceiverOptions{Credit: int32(s.InFlight), SourceCapabilities: []string{s.Type}}
	if s.Selector != "" {
		o.Filters = []amqp.LinkFilter{amqp.NewSelectorFilter(s.Selector)}
	}
	if s.Type == "topic" { // request a shared durable subscription with no client ID, as Qpid JMS does
		o.Name, o.SourceDurability, o.SourceExpiryPolicy = s.Subscription+"|global", amqp.DurabilityUnsettledState, amqp.ExpiryPolicyNever
		o.SourceCapabilities = append(o.SourceCapabilities, "shared", "global")
	}
	return o
}

func (s source) Read(ctx context.Context, in *route.Intake) error {
	connecting, cancel := context.WithTimeout(ctx, ioTimeout)
	defer cancel()
	conn, session, err := s.connect(connecting)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The link is never closed, because that would delete a durable subscription. Closing the session waits for the
	// broker's response, which confirms that all acknowledgements have arrived.
	defer func() {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = session.Close(last)
	}()
	receiver, err := session.NewReceiver(connecting, s.Name, s.link())
	if err != nil {
		return err
	}
	in.Ready()

	// Once the connection is lost, its messages cannot be acknowledged and will be redelivered.
	open, lost := context.WithCancel(in.Context())
	defer lost()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() { <-conn.Done(); lost(); stop() }()
	lane := in.Lane(s.Name, s.Name, s.InFlight)
	defer lane.Close(open)
	for {
		m, err := receiver.Receive(ctx, nil)
		if err == nil {
			err = lane.Deliver(ctx, s.answer(in, toExchange(m), m), func() { _ = receiver.AcceptMessage(open, m) })
		}
		if err != nil && open.Err() != nil && in.Context().Err() == nil {
			return cmp.Or(conn.Err(), err)
		} else if err != nil {
			return err
		}
	}
}

func toExchange(m *amqp.Message) *route.Exchange {
	ex := amqp10.Exchange(m.ApplicationProperties)
	if m.Sequence != nil {
		m.Value = m.Sequence
	}
	amqp10.SetBody(ex, m.Data, m.Value)
	if p := m.Properties; p != nil {
		ex.Origin.ID = route.Text(p.MessageID)
		for _, f := range fields(p) {
			if *f.value != nil {
				ex.Headers.Set(f.header, **f.value)
			}
		}
		if p.CorrelationID != nil {
			ex.Headers.Set(correlationHeader, route.Text(p.CorrelationID))
		}
	}
	return ex
}

const correlationHeader, replyToHeader = "JMSCorrelationID", "JMSReplyTo"

type field struct {
	header string
	value  **string
}

// fields pairs the message's AMQP properties with the corresponding JMS headers.
func fields(p *amqp.MessageProperties) []field {
	return []field{{"JMSType", &p.Subject}, {replyToHeader, &p.ReplyTo}, {"JMSXGroupID", &p.GroupID}}
}
