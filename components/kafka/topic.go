package kafka

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

// creationTime is how long a send waits for a topic that the brokers do not know. A topic that is created automatically
// on first use is also unknown for a moment.
const creationTime = 5 * time.Second

// A topic assigns records to its partitions.
type topic struct {
	*producer
	name, subject string
	partitioner   sarama.Partitioner
	senders       atomic.Int64 // how many sends are using the topic

	mu         sync.Mutex
	partitions []*partition
	current    []*partition // the partitions that currently exist
	looked     time.Time
	lookup     *lookup   // the lookup in progress, or nil
	missing    time.Time // when the brokers first reported the topic as unknown
	// probe and key are reused for each call of the partitioner, to avoid an allocation per record.
	probe sarama.ProducerMessage
	key   sarama.ByteEncoder
}

// A lookup is one request for a topic's partitions.
type lookup struct {
	done chan struct{}
	err  error
}

// choose returns the partition for r. The keyless records of a lane all go to one partition, which keeps them in order.
// choose blocks only until the first lookup of the topic's partitions succeeds.
func (t *topic) choose(r *record, lane string) (*partition, error) {
	partitions, l := t.known()
	if len(partitions) == 0 {
		select {
		case <-l.done:
		case <-r.ctx.Done():
			return nil, r.ctx.Err()
		}
		if l.err != nil {
			return nil, l.err
		}
		partitions, _ = t.known()
	}
	if r.partition >= len(partitions) {
		return nil, route.Permanent(fmt.Errorf("the header CamelKafkaPartitionKey names a partition that topic %s lacks; it has %d", t.name, len(partitions)))
	} else if r.partition >= 0 {
		return partitions[r.partition], nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.key = r.Key; r.Key == nil {
		t.key = frozen.Bytes(lane)
	}
	t.probe.Key = &t.key
	i, err := t.partitioner.Partition(&t.probe, int32(len(partitions)))
	if err != nil {
		return nil, err
	}
	return partitions[i], nil
}

// known returns the cached partitions, and starts a new lookup if they are stale.
func (t *topic) known() ([]*partition, *lookup) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lookup == nil && (len(t.current) == 0 || time.Since(t.looked) > time.Second) {
		l := &lookup{done: make(chan struct{})}
		t.lookup = l
		t.spawn(func() { t.look(l) })
	}
	return t.current, t.lookup
}

func (t *topic) look(l *lookup) {
	count, id, err := t.count()
	t.mu.Lock()
	defer t.mu.Unlock()
	for n := len(t.partitions); n < count; n++ {
		t.partitions = append(t.partitions, newPartition(t, int32(n), id))
	}
	if err == nil {
		// A recreated topic can have fewer partitions. The surplus ones are kept, with their sequence numbers.
		t.current = t.partitions[:count]
	}
	t.lookup, t.looked, l.err = nil, time.Now(), err
	close(l.done)
}

// count waits until the cluster is reachable, and returns the topic's number of partitions. Sarama serves this from
// cached metadata, which it refreshes in the background.
func (t *topic) count() (partitions int, producerID int64, err error) {
	defer t.scope.Report(t.subject, nil)
	var delay backoff.Delay
	for tries := 1; ; tries++ {
		client, id, err := t.connect()
		var numbers []int32
		if err == nil {
			numbers, err = client.Partitions(t.name)
		}
		if err == nil && len(numbers) == 0 {
			err = sarama.ErrLeaderNotAvailable
		}
		if err == nil {
			t.found()
			return len(numbers), id, nil
		}
		if t.refused(err) {
			return 0, 0, fmt.Errorf("topic %s: %w", t.name, err)
		}
		if tries > 2 { // a new broker or topic needs a moment
			t.scope.Report(t.subject, err)
		}
		if err := delay.Wait(t.ctx); err != nil {
			return 0, 0, err
		}
	}
}

// refused reports whether err is a permanent error for this topic, as opposed to a transient one.
func (t *topic) refused(err error) bool {
	if !errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return errors.Is(err, sarama.ErrTopicAuthorizationFailed) || errors.Is(err, sarama.ErrInvalidTopic)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.missing.IsZero() {
		t.missing = time.Now()
	}
	return time.Since(t.missing) > creationTime
}

func (t *topic) found() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.missing = time.Time{}
}
