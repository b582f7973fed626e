package rabbit

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

const (
	offsetArgument = "x-stream-offset"
	// placeFormat is a place as it is stored: the last offset that is safe or -1, and when the route began to read.
	placeFormat = "1 %d %d"
	// longestSilence is how long a stream may take to repeat the last message that was read.
	longestSilence = 30 * time.Second
)

// A stream is a route's place in a stream queue. The server keeps none for a reader over AMQP 0-9-1, so it is kept in
// the state layer. The methods do nothing on a nil stream, which stands for any other queue.
type stream struct {
	in    *route.Intake
	queue string
	store state.Store // or nil
	began int64       // in seconds; 0 stands for the oldest message
	safe  atomic.Int64
	// resumed is the offset that this subscription has asked for, until its first message.
	resumed int64
}

func (s *source) streamOf(ctx context.Context, in *route.Intake, conn *amqp.Connection, queue string) (*stream, error) {
	if known := s.streams[queue]; known != nil {
		return known, nil
	} else if is, err := isStream(conn, queue); !is {
		return nil, err
	}
	found := &stream{in: in, queue: queue, began: time.Now().Unix()}
	found.safe.Store(-1)
	var err error
	if found.store, err = in.StateOnDemand(ctx); err != nil {
		in.Advise(found.subject(), fmt.Errorf("a restart will skip what has arrived meanwhile: %w", err))
	} else if err := found.load(ctx); err != nil {
		return nil, fmt.Errorf("its place in the state layer: %w", err)
	}
	s.streams[queue] = found
	return found, nil
}

// isStream asks in the only way that AMQP has, without taking a message: other queues refuse an offset.
func isStream(conn *amqp.Connection, queue string) (is bool, err error) {
	if major, minor := serverVersion(conn); major == 3 && minor < 9 {
		return false, nil // it has no streams, and would ignore the offset and deliver a message
	}
	err = onChannel(conn, func(ch *amqp.Channel) error {
		err := ch.Qos(1, 0, false)
		if err == nil {
			_, err = ch.Consume(queue, "", false, false, false, false, amqp.Table{offsetArgument: "next"})
		}
		return err
	})
	if isCode(err, amqp.PreconditionFailed) {
		return false, nil
	}
	return err == nil, err
}

func (s *stream) subject() string {
	return "route " + s.in.RouteID() + ": the place in stream " + s.queue
}

func (s *stream) key() state.Key {
	return state.Key{Space: "rabbitmq-stream", ID: s.in.RouteID() + " " + s.queue}
}

func (s *stream) load(ctx context.Context) error {
	data, err := s.store.Get(ctx, s.key())
	if err != nil {
		return err
	} else if data == nil {
		return s.write(ctx)
	}
	var offset int64
	if _, err := fmt.Sscanf(string(data), placeFormat, &offset, &s.began); err != nil {
		return errors.New("it is damaged, or from a later Sakia")
	}
	s.safe.Store(offset)
	return nil
}

func (s *stream) write(ctx context.Context) error {
	return s.store.Write(ctx, state.Batch{Put: []state.Value{{Key: s.key(), Data: fmt.Appendf(nil, placeFormat, s.safe.Load(), s.began)}}})
}

// save stores the place. If that fails, a restart repeats messages.
func (s *stream) save() {
	if s != nil && s.store != nil {
		s.in.Advise(s.subject(), s.write(s.in.Context()))
	}
}

// arguments resume at the last message that is safe and not after it, so that the server shows at once whether it has that.
func (s *stream) arguments() amqp.Table {
	if s == nil {
		return nil
	} else if s.resumed = s.safe.Load(); s.resumed >= 0 {
		return amqp.Table{offsetArgument: s.resumed}
	}
	return amqp.Table{offsetArgument: time.Unix(s.began, 0)}
}

// take returns a message's offset, and whether it is still to be routed.
func (s *stream) take(d *amqp.Delivery) (offset int64, isNew bool) {
	if s == nil {
		return 0, true
	}
	offset, ok := d.Headers[offsetArgument].(int64)
	if !ok { // a server that has ignored the argument
		return -1, true
	} else if gap := offset - s.resumed - 1; s.resumed >= 0 && gap > 0 {
		s.in.Logger().Error("messages of a stream were deleted before they were read; resuming at the oldest", "queue", s.queue, "gap", gap)
		s.in.Count(route.Counter{Name: "rabbitmq_messages_missed", Help: "Messages that a stream deleted before they were read.", Channel: "amqp:queue:" + s.queue}, gap)
	}
	isNew, s.resumed = offset != s.resumed, -1
	return offset, isNew
}

func (s *stream) finish(offset int64) {
	if s != nil {
		s.safe.Store(offset)
	}
}

// silence fires if the server does not get as far as the offset that was asked for.
func (s *stream) silence() <-chan time.Time {
	if s == nil || s.resumed < 0 {
		return nil
	}
	return time.After(longestSilence)
}

// startOver has the next subscription begin at the oldest message, provided that the server is answering.
func (s *stream) startOver(conn *amqp.Connection) error {
	if _, err := isStream(conn, s.queue); err != nil {
		return err
	}
	s.began = 0
	s.safe.Store(-1)
	return fmt.Errorf("the stream ends before offset %d, as after it is made anew; resuming at the oldest message", s.resumed)
}
