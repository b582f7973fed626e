package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

// handOver is how long the records in flight have to finish when their partition moves to another member. The group's
// rebalance timeout is 60 s.
const handOver = 10 * time.Second

// A source reads topics as a member of a consumer group, with many records of each partition in flight. Watermill's
// Subscriber is not used, because it keeps only one record per partition in flight and redelivers a failed one through
// a rebalance.
type source struct {
	*component
	options
	config *sarama.Config
	start  groupStart
}

func (c *component) newSource(s *route.Scope, o options) (route.Source, error) {
	config, err := c.check(s, o)
	if err == nil {
		_, err = c.useRegistry(s, o, true)
		err = errors.Join(err, o.join(config))
	}
	o.GroupID = cmp.Or(o.GroupID, "sakia."+s.RouteID())
	for _, topic := range o.Topics {
		s.Count(missed(topic), 0) // create the series, or Prometheus would miss its first increase
	}
	from := &source{component: c, options: o, config: config}
	if o.Once {
		return onceSource{from}, err
	}
	return from, err
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	// Until a session begins there is nothing to drain, so a shutdown can close the connections immediately.
	connections, cut := context.WithCancel(in.Context())
	defer cut()
	keep := context.AfterFunc(ctx, cut)
	defer keep()
	client, err := connect(connections, s.cluster, s.config)
	if err != nil {
		return fmt.Errorf("%s: %w", s.cluster, err)
	}
	defer client.Close()
	coordinated, err := connect(connections, s.cluster, s.config)
	if err != nil {
		return fmt.Errorf("%s: %w", s.cluster, err)
	}
	defer coordinated.Close()
	m := &member{source: s, in: in, client: groupClient{client, coordinated}, intake: ctx, begun: keep}
	if s.Once { // transactions need their own connections, because fetches block the others
		if m.writer, err = connect(connections, s.cluster, s.config); err != nil {
			return fmt.Errorf("%s: %w", s.cluster, err)
		}
		defer func() { _ = m.writer.Close() }() // its transactions have ended or been abandoned
	}
	if s.Reset == "latest" {
		if err := s.start.find(m); err != nil {
			return err
		}
	}
	group, err := sarama.NewConsumerGroupFromClient(s.GroupID, m.client)
	if err != nil {
		return err
	}
	var logging sync.WaitGroup
	defer logging.Wait()
	defer group.Close()
	logging.Go(func() {
		for err := range group.Errors() {
			m.fault(err)
		}
	})
	for ctx.Err() == nil {
		if err := group.Consume(ctx, s.Topics, m); errors.Is(err, sarama.ErrUnstableOffsetCommit) {
			return fmt.Errorf("group %s: a transaction that commits the group's offsets is still open; if this lasts for minutes, run kafka-transactions.sh find-hanging: %w", s.GroupID, err)
		} else if err != nil {
			return fmt.Errorf("group %s: %w", s.GroupID, err)
		}
	}
	return nil
}

// A member is the sarama.ConsumerGroupHandler for one connection to the group.
type member struct {
	*source
	in     *route.Intake
	client sarama.Client
	writer sarama.Client // the client for transactions
	intake context.Context
	begun  func() bool
	logged atomic.Int64 // when an error was last logged, in Unix seconds
}

// fault logs an error that the client retries by itself.
func (m *member) fault(err error) {
	if m.intake.Err() != nil || errors.Is(err, sarama.ErrOffsetOutOfRange) { // reportGap logs an offset out of range
		return
	}
	// Limit the rate, because every partition reports an error every second while a broker is down.
	const quiet = 10
	if now, last := time.Now().Unix(), m.logged.Load(); now-last >= quiet && m.logged.CompareAndSwap(last, now) {
		m.in.Logger().Warn("Kafka group "+m.GroupID, "problem", err)
	}
}

func (m *member) Setup(session sarama.ConsumerGroupSession) error {
	m.begun()
	if err := m.start.commit(m, session, session.Claims()); err != nil {
		return err
	}
	m.in.Logger().Info("reading Kafka", "route", m.in.RouteID(), "group", m.GroupID, "partitions", session.Claims())
	m.in.Ready()
	return nil
}

func (*member) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (m *member) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	topic, partition := claim.Topic(), claim.Partition()
	note := m.start.note(topic)
	switch {
	case claim.InitialOffset() < 0 && m.start.isPending(topicPartition{topic, partition}):
		// A cooperative rebalance has added this partition without calling Setup. Returning ends the session, and the
		// next session starts at the offset committed here.
		return m.start.commit(m, session, map[string][]int32{topic: {partition}})
	case m.Once: // marks no offsets, because sarama's own commit could overwrite a transaction's
		return m.consumeOnce(session, claim, note)
	case claim.InitialOffset() >= 0 && note != "":
		session.ResetOffset(topic, partition, claim.InitialOffset(), note) // other clients' commits lack the note
	case claim.InitialOffset() < 0:
		if err := m.reportGap(session, topic, partition); err != nil {
			return err
		}
	}
	mark := func(next int64) { session.MarkOffset(topic, partition, next, note) }
	position := m.follow(claim, mark)
	defer position.close()
	ctx := m.whileOwned(session, claim)
	name := topic + "/" + strconv.Itoa(int(partition))
	lane := m.in.Lane(topic, name, cmp.Or(m.InFlight, defaultInFlight(session)))
	defer func() {
		grace, cancel := m.grace(m.in.Context(), session)
		defer cancel()
		lane.Close(grace)
	}()
	_ = lane.Pull(ctx, func(ctx context.Context) (*route.Exchange, func()) { // fails only when the claim has ended
		record := receive(ctx, claim)
		if record == nil {
			return nil, nil
		}
		// The lane acknowledges in order of arrival, so gaps in the offsets do not matter.
		next := record.Offset + 1
		position.delivered.Store(next)
		return m.toExchange(record, name), func() { mark(next); position.safe.Store(next) }
	})
	return nil
}

// receive returns the claim's next record, or nil when the claim or ctx ends. It must watch ctx, because the channel
// stays open while the client is retrying a broker.
func receive(ctx context.Context, claim sarama.ConsumerGroupClaim) (record *sarama.ConsumerMessage) {
	select {
	case record = <-claim.Messages():
	case <-ctx.Done():
	}
	return record
}

// defaultInFlight returns the default in-flight limit for one partition. The partitions share a total, so that memory
// does not grow with their number. Too many records in flight are also slower, because they fall out of the CPU cache.
func defaultInFlight(session sarama.ConsumerGroupSession) int {
	const least = 100
	lanes := 0
	for _, partitions := range session.Claims() {
		lanes += len(partitions)
	}
	return min(max(2*route.DefaultInFlight/max(lanes, 1), least), route.DefaultInFlight)
}

// grace returns a context that lets a lane drain for as long as its offsets can still be committed. If the group has
// expelled this member, the context ends immediately: commits would fail, and the lane's sends would be interleaved
// with those of the partition's new owner.
func (m *member) grace(ctx context.Context, session sarama.ConsumerGroupSession) (context.Context, context.CancelFunc) {
	if m.intake.Err() != nil {
		return context.WithCancel(ctx)
	} else if among(context.Cause(session.Context()), expelled) {
		return context.WithTimeout(ctx, 0)
	}
	return context.WithTimeout(ctx, handOver)
}

var expelled = []sarama.KError{sarama.ErrUnknownMemberId, sarama.ErrIllegalGeneration, sarama.ErrFencedInstancedId}

// whileOwned returns a context that ends when the claim does. In a cooperative rebalance the session continues, and a
// stuck lane is not reading, so it would never see the channel of records close. The channel of errors closes at the
// same moment, so whileOwned watches that instead.
func (m *member) whileOwned(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) context.Context {
	consumer, ok := claim.(sarama.PartitionConsumer)
	if !ok {
		return session.Context()
	}
	ctx, cancel := context.WithCancel(session.Context())
	go func() {
		defer cancel()
		for err := range consumer.Errors() {
			m.fault(err)
		}
	}()
	return ctx
}
