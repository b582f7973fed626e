package pahomqtt5

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

const contentTypeHeader = "Content-Type"

type sink struct{ *options }

// isText reports whether s is a valid MQTT string. A broker closes the connection when it receives an invalid one.
func isText(s string) bool {
	return len(s) <= math.MaxUint16 && utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r) })
}

func (s sink) Process(ctx context.Context, ex *route.Exchange) error {
	p := &paho.Publish{Topic: s.Topic, QoS: byte(s.QoS), Retain: s.Retained, Payload: frozen.Bytes(ex.Text()), Properties: &paho.PublishProperties{}}
	for name, value := range ex.Outbound() {
		text := route.Text(value)
		if ex.Failure() != nil { // a multi-line error text must not prevent a dead letter from being sent
			text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), unicode.IsControl), " ")
		}
		switch {
		case !isText(name) || !isText(text):
			return route.Permanent(fmt.Errorf("the header %.40q has a control character, is not UTF-8 or is too long for MQTT", name))
		case strings.EqualFold(name, contentTypeHeader):
			p.Properties.ContentType = text
		default:
			p.Properties.User.Add(name, text)
		}
	}
	// Send one message at a time. The client reports a result only from a blocking call, and concurrent calls are not
	// ordered.
	return batch.Write(ctx, ex, s.broker, p, ex.Size(), func() batch.Sink[*paho.Publish] {
		return batch.Sink[*paho.Publish]{Subject: "paho-mqtt5:" + s.URL, MostItems: 1, Commit: (&link{broker: s.broker}).send}
	})
}

// A link is a sending connection. It closes when its scope ends.
type link struct {
	broker
	client  *paho.Client
	largest int64 // the largest packet that the broker accepts, in bytes
}

func (l *link) open(scope context.Context, tap string) error {
	b := l.broker
	if b.ClientID != "" && tap != "" { // a tap has its own connection, which must not take over the route's session
		b.ClientID += "." + tap
	}
	client, answer, err := b.connect(scope, scope, paho.ClientConfig{}, paho.Connect{CleanStart: true})
	if err != nil {
		return err
	}
	const protocolLimit = 1<<28 - 1
	if l.client, l.largest = client, protocolLimit; answer.Properties != nil && answer.Properties.MaximumPacketSize != nil {
		l.largest = int64(*answer.Properties.MaximumPacketSize)
	}
	return nil
}

func (l *link) send(ctx context.Context, scope *route.Scope, all []*paho.Publish) error {
	if l.client == nil {
		if err := l.open(ctx, scope.Tap()); err != nil {
			return err
		}
	}
	if size, _ := all[0].Packet().WriteTo(io.Discard); size > l.largest {
		return route.Permanent(fmt.Errorf("the message has %d bytes, but the broker accepts at most %d", size, l.largest))
	}
	answer, err := l.client.Publish(ctx, all[0])
	switch {
	case err == nil:
		return nil
	case errors.Is(err, paho.ErrInvalidArguments): // the broker does not support this QoS, or retained messages
		return batch.Refused(err)
	case answer == nil:
		_, l.client = l.client.Disconnect(&paho.Disconnect{}), nil
		return err
	}
	err = fmt.Errorf("the broker refuses the message with code %#x: %s", answer.ReasonCode, reason((&packets.Puback{ReasonCode: answer.ReasonCode}).Reason()))
	switch answer.ReasonCode {
	case packets.PubackQuotaExceeded:
		return err
	case packets.PubackNotAuthorized:
		return batch.Refused(err)
	}
	return route.Permanent(err)
}
