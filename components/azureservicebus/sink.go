package azureservicebus

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sakia-go/sakia/components/internal/amqp10"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

func (e entity) Process(ctx context.Context, ex *route.Exchange) error {
	// Every attempt uses the same ID, so an entity with duplicate detection drops a repeated send.
	m := &azservicebus.Message{MessageID: new(rand.Text()), Body: append([]byte{}, ex.Text()...), ApplicationProperties: amqp10.Properties(ex)}
	for _, f := range []field{{"CorrelationId", &m.CorrelationID}, {"SessionId", &m.SessionID}, {"Subject", &m.Subject}, {"ContentType", &m.ContentType}} {
		if value := ex.Headers.Get(headerPrefix + f.name); value != nil {
			*f.value = new(route.Text(value))
		}
	}
	return batch.Write(ctx, ex, e, m, ex.Size(), func() batch.Sink[*azservicebus.Message] {
		// The Standard tier accepts 256 KB per batch. On a partitioned entity, a batch must belong to one session.
		return batch.Sink[*azservicebus.Message]{
			Subject: "azure-servicebus:" + e.Name, MostItems: 100, MostBytes: 200 << 10, Commit: (&link{entity: e}).send,
			Apart: func(a, b *azservicebus.Message) bool {
				return (a.SessionID == nil) != (b.SessionID == nil) || a.SessionID != nil && *a.SessionID != *b.SessionID
			},
		}
	})
}

// A link is a sending connection. It closes when its scope ends.
type link struct {
	entity
	sender *azservicebus.Sender
	hangUp func()
}

func (l *link) send(scope context.Context, s *route.Scope, all []*azservicebus.Message) error {
	if l.sender == nil {
		client, err := l.connect(s, nil)
		if err != nil {
			return err
		} else if l.sender, err = client.NewSender(l.Name, nil); err != nil {
			return err
		}
		forget := context.AfterFunc(scope, func() { hangUp(client) })
		l.hangUp = func() { forget(); hangUp(client); l.sender = nil }
	}
	ctx, cancel := context.WithTimeout(scope, callTimeout)
	defer cancel()
	err := l.transfer(ctx, all)
	refusal, _ := errors.AsType[*amqp.Error](err)
	switch code := codeOf(err); {
	case err == nil:
		return nil
	case errors.Is(err, azservicebus.ErrMessageTooLarge) || refusal != nil && (refusal.Condition == amqp.ErrCondMessageSizeExceeded || refusal.Condition == amqp.ErrCondNotAllowed):
		err = route.Permanent(err)
	case code == azservicebus.CodeNotFound || code == azservicebus.CodeUnauthorizedAccess:
		err = batch.Refused(err)
	}
	l.hangUp()
	return err
}

// transfer sends messages, which succeed or fail together. A single message is sent without a batch, because the
// Premium tier then allows it to be larger.
func (l *link) transfer(ctx context.Context, all []*azservicebus.Message) error {
	if len(all) == 1 {
		return l.sender.SendMessage(ctx, all[0], nil)
	}
	together, err := l.sender.NewMessageBatch(ctx, nil)
	for i := 0; i < len(all) && err == nil; i++ {
		err = together.AddMessage(all[i], nil)
	}
	if err != nil {
		return err
	}
	return l.sender.SendMessageBatch(ctx, together, nil)
}
