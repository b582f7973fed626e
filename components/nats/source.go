package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sakia-go/sakia/components/internal/pull"
	"github.com/sakia-go/sakia/route"
)

type source struct {
	*options
	observes bool
}

func (s source) Read(ctx context.Context, in *route.Intake) error {
	// The connection outlives the engine's shutdown deadline, so that unfinished messages can still be released.
	open, lost := context.WithCancelCause(context.WithoutCancel(ctx))
	defer lost(nil)
	js, err := s.connect(open, lost)
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	r := &reader{source: s, open: open, js: js}
	if r.consumer, err = s.consumer(ctx, js); err != nil {
		return cmp.Or(context.Cause(open), err)
	}
	in.Ready()
	each := func(do func(jetstream.Msg) error) func(context.Context, []jetstream.Msg) error {
		return func(ctx context.Context, all []jetstream.Msg) error { return r.tell(ctx, all, do) }
	}
	info := r.consumer.CachedInfo().Config
	r.most = min(s.InFlight, cmp.Or(info.MaxRequestBatch, s.InFlight))
	return pull.Source[jetstream.Msg]{
		Channel: s.Subject, InFlight: s.InFlight, Fetch: r.fetch,
		Open:   func(_ context.Context, m jetstream.Msg) (*route.Exchange, error) { return toExchange(m) },
		Finish: each(jetstream.Msg.Ack), Release: each(jetstream.Msg.Nak), Renew: each(jetstream.Msg.InProgress), Renewal: info.AckWait / 3,
		Lost: open,
	}.Read(ctx, in)
}

// consumer returns the durable consumer, and creates it if it is missing. An existing consumer is not modified, but it
// is rejected if its settings would lose messages or if it filters on another subject.
func (s source) consumer(ctx context.Context, js jetstream.JetStream) (jetstream.Consumer, error) {
	stream, err := s.stream(ctx, js)
	if err != nil {
		return nil, err
	} else if s.observes && stream.CachedInfo().Config.Retention == jetstream.WorkQueuePolicy {
		return nil, errors.New("reading a work queue would take its messages from their readers")
	}
	c, err := stream.Consumer(ctx, s.Durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		c, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: s.Durable, FilterSubject: s.Subject, AckPolicy: jetstream.AckExplicitPolicy, AckWait: s.AckWait, MaxDeliver: -1, MaxAckPending: max(1000, 4*s.InFlight),
		})
	}
	if err != nil {
		return nil, fmt.Errorf("the consumer %s: %w", s.Durable, err)
	} else if config := c.CachedInfo().Config; config.AckPolicy != jetstream.AckExplicitPolicy || config.FilterSubject != "" && config.FilterSubject != s.Subject {
		return nil, fmt.Errorf("the consumer %s has another subject, or does not acknowledge each message; choose another durableName", s.Durable)
	}
	return c, nil
}

type reader struct {
	source
	open     context.Context
	js       jetstream.JetStream
	consumer jetstream.Consumer
	most     int
}

// fetch returns the messages that are available. If there are none, it waits briefly for a single message. Waiting for
// a whole batch would delay the first message until the request timed out.
func (r *reader) fetch(context.Context) (all []jetstream.Msg, err error) {
	for _, ask := range []func() (jetstream.MessageBatch, error){
		func() (jetstream.MessageBatch, error) { return r.consumer.FetchNoWait(r.most) },
		func() (jetstream.MessageBatch, error) {
			return r.consumer.Fetch(1, jetstream.FetchMaxWait(500*time.Millisecond))
		},
	} {
		var batch jetstream.MessageBatch
		if batch, err = ask(); err == nil {
			for m := range batch.Messages() {
				all = append(all, m)
			}
			err = batch.Error()
		}
		if all != nil {
			return all, nil // any error will recur at the next fetch
		} else if err = cmp.Or(context.Cause(r.open), err); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// tell calls do, such as Ack, for each message. It returns once the server has received all of the calls.
func (r *reader) tell(ctx context.Context, all []jetstream.Msg, do func(jetstream.Msg) error) error {
	for _, m := range all {
		if err := do(m); err != nil && !errors.Is(err, jetstream.ErrMsgAlreadyAckd) {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	return r.js.Conn().FlushWithContext(ctx)
}

// isServerHeader reports whether a header is an instruction to the server. Forwarding such a header could get a message
// dropped as a duplicate.
func isServerHeader(name string) bool { return strings.HasPrefix(strings.ToLower(name), "nats-") }

func toExchange(m jetstream.Msg) (*route.Exchange, error) {
	meta, err := m.Metadata()
	if err != nil {
		return nil, err
	}
	ex := route.NewExchange(append([]byte{}, m.Data()...))
	for _, name := range slices.Sorted(maps.Keys(m.Headers())) {
		for _, value := range m.Headers()[name] {
			if !isServerHeader(name) {
				ex.Headers.Accept(name, value)
			}
		}
	}
	position := meta.Stream + "/" + strconv.FormatUint(meta.Sequence.Stream, 10)
	ex.Origin.Channel, ex.Origin.ID, ex.Origin.Position = m.Subject(), cmp.Or(m.Headers().Get(nats.MsgIdHdr), position), position
	ex.Headers.Add("CamelNatsSubject", m.Subject())
	ex.Headers.Add("CamelNatsMessageTimestamp", meta.Timestamp.UnixMilli())
	ex.Headers.Add("CamelNatsDeliveryCounter", int(meta.NumDelivered))
	return ex, nil
}
