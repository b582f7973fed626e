package rabbit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/internal/batcher"
	"github.com/sakia-go/sakia/route"
)

type source struct {
	server
	Common
	Topology
	// streams contains the queues that were found to be stream queues. Their offsets are kept across reconnections.
	streams map[string]*stream
}

// NewSource returns a source that reads each of the topology's queues as a lane. The source has its own connection, so
// that it can still acknowledge while the broker blocks publishers.
func (s *Settings) NewSource(o Common, t Topology) (route.Source, error) {
	server, err := s.server(o)
	return &source{server, o, t, map[string]*stream{}}, errors.Join(err, t.check())
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	// Until messages flow there is nothing to drain, so a shutdown can close the connection immediately.
	connection, cut := context.WithCancel(in.Context())
	defer cut()
	keep := context.AfterFunc(ctx, cut)
	defer keep()
	conn, err := s.dial(connection)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	if err := s.ensure(conn, s.QueueType); err != nil {
		return err
	}
	keep()

	ctx, stop := context.WithCancelCause(ctx)
	var queues sync.WaitGroup
	for _, queue := range s.Queues {
		read, err := s.subscribe(ctx, in, conn, queue)
		if err != nil {
			stop(fmt.Errorf("queue %s: %w", queue, err))
			break
		}
		queues.Go(func() { stop(fmt.Errorf("queue %s: %w", queue, read(ctx))) })
	}
	if ctx.Err() == nil {
		in.Ready()
	}
	queues.Wait()
	stop(nil)
	return context.Cause(ctx)
}

// subscribe starts a consumer, and returns the function that routes its messages until it ends.
func (s *source) subscribe(ctx context.Context, in *route.Intake, conn *amqp.Connection, queue string) (func(context.Context) error, error) {
	stream, err := s.streamOf(ctx, in, conn, queue)
	if err != nil {
		return nil, err
	}
	ch, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	if err := ch.Qos(s.InFlight, 0, false); err != nil {
		return nil, err
	}
	deliveries, err := ch.Consume(queue, "", false, false, false, false, stream.arguments())
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		// Once the channel has closed, its messages cannot be acknowledged and will be redelivered.
		open, lost := context.WithCancelCause(in.Context())
		defer lost(nil)
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		go func() {
			if reason := <-closed; reason != nil {
				lost(reason)
				stop(reason)
			}
		}()
		channel := queue
		if s.Exchange != "" {
			channel = s.Exchange
		}
		lane := in.Lane(channel, queue, s.InFlight)
		// Close waits for the server's response, which confirms that all acknowledgements have arrived. The consumer is
		// not cancelled first: with a single active consumer, its successor would overtake the messages still in flight
		// here.
		defer ch.Close()
		// A lane acknowledges in order and without gaps, so one multiple-ack covers every tag collected since the
		// previous one.
		acks := batcher.Queue[uint64]{Send: func(tags []uint64) {
			stream.save()
			_ = ch.Ack(tags[len(tags)-1], true) // it fails only on a closed channel, which ends the source
		}}
		defer acks.Wait()
		defer lane.Close(open)
		var ended error
		silence := stream.silence()
		err := lane.Pull(ctx, func(ctx context.Context) (*route.Exchange, func()) {
			for ; ctx.Err() == nil && ended == nil; silence = nil {
				select {
				case <-ctx.Done():
				case <-silence:
					ended = stream.startOver(conn)
				case d, ok := <-deliveries:
					if tag := d.DeliveryTag; !ok {
						ended = errors.New("the subscription has ended: the connection was lost, the queue deleted, or a message held past the consumer timeout")
					} else if offset, isNew := stream.take(&d); !isNew {
						acks.Add(tag, 0)
					} else {
						silence = nil
						return s.answer(in, s.toExchange(&d), &d), func() { stream.finish(offset); acks.Add(tag, 0) }
					}
				}
			}
			return nil, nil
		})
		return cmp.Or(ended, context.Cause(ctx), err)
	}, nil
}
