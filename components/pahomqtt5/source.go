package pahomqtt5

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/sakia-go/sakia/route"
)

// stopTimeout is how long a stopping source waits for the broker.
const stopTimeout = 10 * time.Second

type source struct{ *options }

// A deferring session stops the client from acknowledging automatically. The library's manual mode is not used, because
// it sends acknowledgements on a timer and drops the pending ones at a disconnect. Their messages would be redelivered
// after every shutdown.
type deferring struct{ *state.State }

func (deferring) Ack(*packets.Publish) error { return nil }

func (s source) Read(ctx context.Context, in *route.Intake) error {
	// Once the connection is lost, its messages cannot be acknowledged and will be redelivered.
	open, lost := context.WithCancelCause(in.Context())
	defer lost(nil)
	reading, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(open, stop)()

	session, inFlight := state.NewInMemory(), min(s.InFlight, math.MaxUint16)
	defer session.Close()
	arrivals := make(chan *paho.Publish, inFlight)
	client, _, err := s.connect(reading, open, paho.ClientConfig{
		Session: deferring{session}, OnClientError: lost,
		OnServerDisconnect: func(d *paho.Disconnect) { lost(disconnected(d)) },
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			select {
			case arrivals <- r.Packet:
			case <-reading.Done():
			}
			return true, nil
		}},
	}, paho.Connect{CleanStart: s.Clean, Properties: &paho.ConnectProperties{
		SessionExpiryInterval: new(uint32(min(s.Expiry, math.MaxUint32))), ReceiveMaximum: new(uint16(inFlight)), RequestProblemInfo: true,
	}})
	if err != nil {
		return err
	}
	var subscribing sync.WaitGroup
	defer func() {
		stop()
		subscribing.Wait()
		s.leave(open, client)
	}()
	// Subscribe concurrently with reading. The SUBACK arrives after the messages that were queued in the session, and
	// Mosquitto 2.0.11 sends all of those without waiting.
	subscribing.Go(func() {
		if err := s.subscribe(reading, client); err == nil {
			in.Ready()
		} else if reading.Err() == nil {
			lost(err)
		}
	})
	lane := in.Lane(s.Topic, s.Topic, inFlight)
	defer lane.Close(open)
	for err == nil {
		select {
		case p := <-arrivals:
			err = lane.Deliver(reading, toExchange(p, in.Limits().MessageSize), func() { _ = session.Ack(p.Packet()) }) // if Ack fails, the message is redelivered
		case <-reading.Done():
			err = reading.Err()
		}
	}
	if open.Err() != nil {
		return context.Cause(open)
	}
	return err
}

func (s source) subscribe(ctx context.Context, client *paho.Client) error {
	const retainedOnlyAtFirst = 1 // otherwise every reconnection would receive the retained messages again
	answer, err := client.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: s.Topic, QoS: byte(s.QoS), RetainHandling: retainedOnlyAtFirst}}})
	if err == nil && s.QoS > 0 && slices.Contains(answer.Reasons, 0) {
		return fmt.Errorf("the broker grants only qos 0 on %s, with which messages can be lost; write qos=0 to accept that", s.Topic)
	}
	return err
}

// leave disconnects after a round trip to the broker, which proves that the broker has read the acknowledgements.
// Closing a socket with unread data resets the connection, and the broker may then discard input that it has not read
// yet.
func (s source) leave(open context.Context, client *paho.Client) {
	ctx, cancel := context.WithTimeout(open, stopTimeout)
	defer cancel()
	if ctx.Err() == nil {
		_, _ = client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{"sakia/none"}})
	}
	_ = client.Disconnect(&paho.Disconnect{})
}

func disconnected(d *paho.Disconnect) error {
	const takenOver = 0x8e
	if d.ReasonCode == takenOver {
		return errors.New("another client has connected with the same ID; give each instance its own clientId")
	}
	return fmt.Errorf("the broker has closed the connection: %s", reason(d.Packet().Reason()))
}

func toExchange(p *paho.Publish, limit int) *route.Exchange {
	ex := route.NewExchange(append([]byte{}, p.Payload...))
	if len(p.Payload) > limit {
		ex.Reject(fmt.Errorf("the message has %d bytes, above the limit of %d", len(p.Payload), limit))
	}
	if p.Properties != nil {
		for _, property := range p.Properties.User {
			ex.Headers.Accept(property.Key, property.Value)
		}
		if p.Properties.ContentType != "" {
			ex.Headers.Set(contentTypeHeader, p.Properties.ContentType)
		}
	}
	ex.Origin.Channel = p.Topic
	ex.Headers.Add("CamelMqttTopic", p.Topic)
	ex.Headers.Add("CamelMqttQoS", int(p.QoS))
	return ex
}
