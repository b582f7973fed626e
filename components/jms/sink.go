package jms

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/Azure/go-amqp"

	"github.com/sakia-go/sakia/components/internal/amqp10"
	"github.com/sakia-go/sakia/components/internal/reply"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

type sink struct{ options }

func (s *sink) Process(ctx context.Context, ex *route.Exchange) error {
	if s.Waits(ex) {
		return s.request(ctx, ex)
	}
	m := s.toMessage(ex)
	if reply.Addressed(ex, s.Name); s.ReplyTo != "" {
		m.Properties.ReplyTo = &s.ReplyTo
	} else if !s.Carries(ex, names) {
		m.Properties.ReplyTo = nil
	}
	return s.write(ctx, ex, m)
}

func (d *destination) toMessage(ex *route.Exchange) *amqp.Message {
	m := &amqp.Message{
		Header: &amqp.MessageHeader{Durable: true, Priority: 4}, ApplicationProperties: amqp10.Properties(ex),
		Properties: &amqp.MessageProperties{MessageID: "ID:" + rand.Text(), To: &d.Name},
	}
	// A Java client sees a string value as a TextMessage, and a data section as a BytesMessage.
	if text := ex.Text(); ex.IsNull() {
		m.Value = amqp.Null{}
	} else if m.Value = text; !utf8.ValidString(text) {
		m.Value, m.Data = nil, [][]byte{[]byte(text)}
	}
	for _, f := range fields(m.Properties) {
		if value := ex.Headers.Get(f.header); value != nil {
			*f.value = new(route.Text(value))
			delete(m.ApplicationProperties, f.header)
		}
	}
	if id := ex.Headers.Get(correlationHeader); id != nil {
		m.Properties.CorrelationID = route.Text(id)
		delete(m.ApplicationProperties, correlationHeader)
	}
	return m
}

func (d *destination) write(ctx context.Context, ex *route.Exchange, m *amqp.Message) error {
	return batch.Write(ctx, ex, *d, m, ex.Size(), func() batch.Sink[*amqp.Message] {
		return batch.Sink[*amqp.Message]{Subject: d.String(), MostItems: 200, Commit: (&link{destination: d}).send}
	})
}

// A link is a sending connection to one destination. It closes when its scope ends.
type link struct {
	*destination
	sender *amqp.Sender
	hangUp func()
}

func (l *link) open(scope context.Context) error {
	ctx, cancel := context.WithTimeout(scope, ioTimeout)
	defer cancel()
	conn, session, err := l.connect(ctx)
	if err != nil {
		return err
	}
	forget := context.AfterFunc(scope, func() { _ = conn.Close() })
	l.hangUp = func() { forget(); _, l.sender = conn.Close(), nil }
	if l.sender, err = session.NewSender(ctx, l.Name, &amqp.SenderOptions{TargetCapabilities: []string{l.Type}}); err != nil {
		l.hangUp()
	}
	return err
}

// send sends the whole batch, and then waits for all of the results.
func (l *link) send(scope context.Context, _ *route.Scope, all []*amqp.Message) error {
	if l.sender == nil {
		if err := l.open(scope); err != nil {
			return classify(err)
		}
	}
	ctx, cancel := context.WithTimeout(scope, 4*ioTimeout)
	defer cancel()
	each, receipts := make(batch.Each, len(all)), make([]amqp.SendReceipt, len(all))
	var broken error // once set, nothing more is sent, because it would overtake the failed message
	for i, m := range all {
		if each[i] = broken; broken == nil {
			receipts[i], each[i] = l.sender.SendWithReceipt(ctx, m, nil)
		}
		if each[i] = classify(each[i]); !route.IsPermanent(each[i]) {
			broken = each[i]
		}
	}
	for i, receipt := range receipts {
		if each[i] != nil {
			continue
		}
		state, err := receipt.Wait(ctx)
		if rejected, ok := state.(*amqp.StateRejected); ok {
			each[i] = classify(cmp.Or(rejected.Error, &amqp.Error{Condition: amqp.ErrCondNotAllowed}))
		} else if _, ok := state.(*amqp.StateAccepted); !ok {
			broken = cmp.Or(err, errors.New("the broker has not taken the message"))
			each[i] = broken
		}
	}
	if broken != nil {
		l.hangUp()
	}
	return each
}

// classify marks a broker's error as permanent, refused or transient. It omits the broker's description, which may
// quote the message.
func classify(err error) error {
	e, ok := errors.AsType[*amqp.Error](err)
	if !ok {
		return err
	}
	err = fmt.Errorf("the broker answers %s", e.Condition)
	switch e.Condition {
	case amqp.ErrCondMessageSizeExceeded, amqp.ErrCondDecodeError, amqp.ErrCondInvalidField:
		return route.Permanent(err)
	case amqp.ErrCondNotFound, amqp.ErrCondUnauthorizedAccess, amqp.ErrCondNotAllowed:
		return batch.Refused(err)
	}
	return err
}
