package route

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route/internal/content"
)

type watermillOptions struct {
	Topic    string `uri:"topic,path" doc:"Topic to read or write."`
	InFlight int    `uri:"inFlight" default:"1000" min:"1" doc:"Maximum number of messages that have been read from the topic and not yet acknowledged."`
}

// Watermill returns a component for any Watermill Publisher and Subscriber, so that scheme:TOPIC is an endpoint. Either
// may be nil. The caller must close them after the engine has stopped.
//
// Publish does not report when a message is queued, so a lane sends one message at a time through it.
func Watermill(scheme string, pub message.Publisher, sub message.Subscriber) Component {
	var e Endpoints[watermillOptions]
	if sub != nil {
		e.From = func(_ *Scope, o watermillOptions) (Source, error) { return watermillSource{o, sub}, nil }
	}
	if pub != nil {
		e.To = func(_ *Scope, o watermillOptions) (Processor, error) {
			return watermillSink{o.Topic, pub}, nil
		}
	}
	return NewComponent(scheme, e)
}

type watermillSink struct {
	topic     string
	publisher message.Publisher
}

func (s watermillSink) Process(ctx context.Context, ex *Exchange) error {
	return s.publisher.Publish(s.topic, ToMessage(ctx, ex))
}

// ToMessage returns ex as a Watermill message with its own copy of the payload, for a Publisher or a marshaler. The
// UUID is the one that the message arrived with, or its [Origin]'s ID if it had none. Each part of a split has its own
// UUID, which stays the same if the message is delivered again.
func ToMessage(ctx context.Context, ex *Exchange) *message.Message {
	msg := toMessage(ctx, ex)
	msg.Payload = slices.Clone(msg.Payload)
	return msg
}

// FromMessage returns a Watermill message as an exchange, which shares nothing with it.
func FromMessage(msg *message.Message) *Exchange {
	ex := &Exchange{Origin: Origin{ID: msg.UUID}}
	if msg.Payload != nil {
		ex.body = content.OfText(string(msg.Payload))
	}
	for _, name := range slices.Sorted(maps.Keys(msg.Metadata)) {
		ex.Headers.Accept(name, msg.Metadata[name])
	}
	if msg.UUID != "" {
		ex.Headers.Set(watermillIDHeader, msg.UUID)
	}
	return ex
}

type watermillSource struct {
	watermillOptions
	subscriber message.Subscriber
}

func (s watermillSource) Read(ctx context.Context, in *Intake) error {
	// The subscription outlives ctx, or it would drop the acknowledgements of the messages in flight.
	subscription, cancel := context.WithCancel(in.Context())
	defer cancel()
	messages, err := s.subscriber.Subscribe(subscription, s.Topic)
	if err != nil {
		return err
	}
	in.Ready()
	lane := in.Lane(s.Topic, s.Topic, s.InFlight)
	defer lane.Close(in.Context())
	for {
		select {
		case <-ctx.Done():
			return nil
		case msg, ok := <-messages:
			if !ok {
				return errors.New("the subscription has ended")
			}
			if err := lane.Deliver(ctx, FromMessage(msg), func() { msg.Ack() }); err != nil {
				return err
			}
		}
	}
}

// toMessage returns a view of ex as a Watermill message. It is only a view, because metadata cannot represent the
// order, types or repeats of headers. As everywhere in Watermill, the payload is shared and must not be edited in
// place.
func toMessage(ctx context.Context, ex *Exchange) *message.Message {
	msg := message.NewMessageWithContext(ctx, ex.uuid(), ex.payload())
	for name, value := range ex.Outbound() {
		if name != watermillIDHeader {
			msg.Metadata[name] = Text(value)
		}
	}
	return msg
}

func (ex *Exchange) payload() []byte {
	if ex.IsNull() || ex.Stream() != nil {
		return nil
	}
	return frozen.Bytes(ex.Text())
}

// takeChanges copies to ex the changes that middleware has made to msg, which is its view from toMessage.
func (ex *Exchange) takeChanges(msg *message.Message) {
	if shown := ex.payload(); (msg.Payload == nil) != (shown == nil) || frozen.String(msg.Payload) != frozen.String(shown) {
		ex.body = content.OfBytes(slices.Clone(msg.Payload))
	}
	ex.Headers = slices.DeleteFunc(ex.Headers, func(h Header) bool {
		_, kept := msg.Metadata[h.Name]
		return !kept && !h.Steers() && h.Name != watermillIDHeader
	})
	for name, value := range msg.Metadata {
		if !slices.ContainsFunc(ex.Headers, func(h Header) bool { return h.Name == name && Text(h.Value) == value }) {
			ex.Headers.Set(name, value)
		}
	}
}
