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
	// placeFormat is the stored form of a position: the format's version, the last safe offset or -1, and the Unix time
	// at which the route began to read.
	placeFormat = "1 %d %d"
	// longestSilence is how long a resumed subscription waits for the server to redeliver the last message that was
	// read.
	longestSilence = 30 * time.Second
)

// A stream tracks a route's offset in a stream queue. The server stores no offset for an AMQP 0-9-1 consumer, so the
// offset is kept in the state layer. A nil stream represents an ordinary queue, and its methods do nothing.
type stream struct {
	in    *route.Intake
	queue string
	store state.Store // nil if there is no state layer
	began int64       // where to start without an offset, in Unix seconds; 0 means the oldest message
	safe  atomic.Int64
	// resumed is the offset that the current subscription requested. It is reset to -1 by the first message.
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
		in.Advise(found.subject(), fmt.Errorf("the offset cannot be saved, so a restart will skip the messages that arrive while the route is down: %w", err))
	} else if err := found.load(ctx); err != nil {
		return nil, fmt.Errorf("loading the stream's offset from the state layer: %w", err)
	}
	s.streams[queue] = found
	return found, nil
}

// isStream reports whether a queue is a stream, without consuming a message. AMQP offers only one way to find out:
// subscribe with an offset, which other queue types reject.
func isStream(conn *amqp.Connection, queue string) (is bool, err error) {
	if major, minor := serverVersion(conn); major == 3 && minor < 9 {
		return false, nil // this version has no streams, and would ignore the offset and deliver a message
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
	return "route " + s.in.RouteID() + ": the offset in stream " + s.queue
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
		return errors.New("the stored value is damaged, or was written by a newer version of Sakia")
	}
	s.safe.Store(offset)
	return nil
}

func (s *stream) write(ctx context.Context) error {
	return s.store.Write(ctx, state.Batch{Put: []state.Value{{Key: s.key(), Data: fmt.Appendf(nil, placeFormat, s.safe.Load(), s.began)}}})
}

// save stores the offset. If that fails, messages are repeated after a restart.
func (s *stream) save() {
	if s != nil && s.store != nil {
		s.in.Advise(s.subject(), s.write(s.in.Context()))
	}
}

// arguments returns the consumer arguments. They resume at the last safe message rather than after it, so that the
// first delivery shows immediately whether the stream still contains that offset.
func (s *stream) arguments() amqp.Table {
	if s == nil {
		return nil
	} else if s.resumed = s.safe.Load(); s.resumed >= 0 {
		return amqp.Table{offsetArgument: s.resumed}
	}
	return amqp.Table{offsetArgument: time.Unix(s.began, 0)}
}

// take returns a message's offset, and whether the message still has to be routed.
func (s *stream) take(d *amqp.Delivery) (offset int64, isNew bool) {
	if s == nil {
		return 0, true
	}
	offset, ok := d.Headers[offsetArgument].(int64)
	if !ok { // the server has ignored the argument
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

// silence returns a timer that fires if the server delivers nothing at the requested offset.
func (s *stream) silence() <-chan time.Time {
	if s == nil || s.resumed < 0 {
		return nil
	}
	return time.After(longestSilence)
}

// startOver makes the next subscription begin at the oldest message. It first checks that the server is responding.
func (s *stream) startOver(conn *amqp.Connection) error {
	if _, err := isStream(conn, s.queue); err != nil {
		return err
	}
	s.began = 0
	s.safe.Store(-1)
	return fmt.Errorf("the stream ends before offset %d, perhaps because it was recreated; resuming at the oldest message", s.resumed)
}
