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

// handOver is how long the records in flight get to finish when their partition moves to another
// member. The group allows 60 s.
const handOver = 10 * time.Second

// A source reads topics as a member of a group. Watermill's Subscriber keeps one record of a
// partition in flight and resends a failed one through a rebalance; this one keeps a window.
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
		s.Count(missed(topic), 0) // Prometheus sees no increase in a series that was not there before
	}
	from := &source{component: c, options: o, config: config}
	if o.Once {
		return onceSource{from}, err
	}
	return from, err
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	// Until a session begins there is nothing to drain, so a shutdown can cut the connections at once.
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
	if s.Once { // on connections of its own, since those that fetch are kept waiting
		if m.writer, err = connect(connections, s.cluster, s.config); err != nil {
			return fmt.Errorf("%s: %w", s.cluster, err)
		}
		defer func() { _ = m.writer.Close() }() // its transactions have ended, or are given up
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
			return fmt.Errorf("group %s: a transaction that has its offsets is still open; if that lasts minutes, see kafka-transactions.sh find-hanging: %w", s.GroupID, err)
		} else if err != nil {
			return fmt.Errorf("group %s: %w", s.GroupID, err)
		}
	}
	return nil
}

// A member handles the sessions of one connection to the group.
type member struct {
	*source
	in     *route.Intake
	client sarama.Client
	writer sarama.Client // of transactions
	intake context.Context
	begun  func() bool
	logged atomic.Int64 // when a fault last was, in seconds
}

// fault logs an error that the client retries by itself.
func (m *member) fault(err error) {
	if m.intake.Err() != nil || errors.Is(err, sarama.ErrOffsetOutOfRange) { // reportGap tells of that
		return
	}
	// While a broker is down, every partition complains every second.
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
		// A cooperative rebalance has added it, with no Setup. Returning ends the session, and the next one starts at the commit.
		return m.start.commit(m, session, map[string][]int32{topic: {partition}})
	case m.Once: // it marks nothing, since the client's own commit could land after a transaction's
		return m.consumeOnce(session, claim, note)
	case claim.InitialOffset() >= 0 && note != "":
		session.ResetOffset(topic, partition, claim.InitialOffset(), note) // since others' commits lack the note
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
	lane := m.in.Lane(topic, name, cmp.Or(m.InFlight, shareOfWindow(session)))
	defer func() {
		grace, cancel := m.grace(m.in.Context(), session)
		defer cancel()
		lane.Close(grace)
	}()
	_ = lane.Pull(ctx, func(ctx context.Context) (*route.Exchange, func()) { // it fails only when the claim is over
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

// receive returns nil at the end. The channel stays open for as long as the client is retrying a broker.
func receive(ctx context.Context, claim sarama.ConsumerGroupClaim) (record *sarama.ConsumerMessage) {
	select {
	case record = <-claim.Messages():
	case <-ctx.Done():
	}
	return record
}

// shareOfWindow keeps memory from growing with the partitions. Too many records in flight are slower
// too, since they fall out of the processor's cache.
func shareOfWindow(session sarama.ConsumerGroupSession) int {
	const least = 100
	lanes := 0
	for _, partitions := range session.Claims() {
		lanes += len(partitions)
	}
	return min(max(2*route.DefaultInFlight/max(lanes, 1), least), route.DefaultInFlight)
}

// grace returns the context that a lane may finish in, for as long as its acknowledgements can count. Once the group has
// thrown this member out they cannot, and its sends would land among those of the new owner.
func (m *member) grace(ctx context.Context, session sarama.ConsumerGroupSession) (context.Context, context.CancelFunc) {
	if m.intake.Err() != nil {
		return context.WithCancel(ctx)
	} else if among(context.Cause(session.Context()), expelled) {
		return context.WithTimeout(ctx, 0)
	}
	return context.WithTimeout(ctx, handOver)
}

var expelled = []sarama.KError{sarama.ErrUnknownMemberId, sarama.ErrIllegalGeneration, sarama.ErrFencedInstancedId}

// whileOwned returns a context that ends when the claim does. In a cooperative rebalance the
// session lives on, and a lane that is stuck would never get to see its records' channel close. The
// channel of errors closes at the same moment, and can be watched.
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
