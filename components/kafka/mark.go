package kafka

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

// markPace is how often the function that Mark returns polls the group's offsets. They are committed about once a
// second.
const markPace = 250 * time.Millisecond

// A lookout is the connection that all calls of Mark share for one cluster. It connects on first use.
type lookout struct {
	mu     sync.Mutex
	client sarama.Client
}

func (l *lookout) connect(ctx context.Context, s *source) (_ sarama.Client, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client == nil {
		l.client, err = connect(ctx, s.cluster, s.config)
	}
	return l.client, err
}

func (l *lookout) Close() error {
	if l.client == nil {
		return nil
	}
	return l.client.Close()
}

// Mark implements [route.Marker]. It notes the current end offsets, and returns a function that reports whether the
// group has committed them. It therefore covers the progress of every instance.
func (s *source) Mark(scope *route.Scope) (func() bool, error) {
	type key struct{ cluster }
	client, err := route.Shared(scope, key{s.cluster}, func() *lookout { return &lookout{} }).connect(scope.Context(), s)
	if err != nil {
		return nil, err
	}
	admin, err := sarama.NewClusterAdminFromClient(client)
	ends, partitions := map[topicPartition]int64{}, map[string][]int32{}
	for _, topic := range s.Topics {
		if err == nil {
			partitions[topic], err = client.Partitions(topic)
		}
		for _, p := range partitions[topic] {
			if err == nil {
				ends[topicPartition{topic, p}], err = client.GetOffset(topic, p, sarama.OffsetNewest)
			}
		}
	}
	if err != nil {
		_ = client.RefreshMetadata(s.Topics...) // for the next attempt, in case a leader has moved
		return nil, err
	}
	asked, before := time.Time{}, map[topicPartition]int64{}
	return func() bool {
		if time.Since(asked) < markPace {
			return false
		}
		asked = time.Now()
		committed, err := admin.ListConsumerGroupOffsets(s.GroupID, partitions)
		maps.DeleteFunc(ends, func(tp topicPartition, end int64) bool {
			if err != nil || committed.GetBlock(tp.topic, tp.partition) == nil {
				return false
			}
			next := max(committed.GetBlock(tp.topic, tp.partition).Offset, 0)
			last, known := before[tp]
			before[tp] = next
			return next >= end || known && last == next && nothingToRead(client, tp, next, end)
		})
		return len(ends) == 0
	}, nil
}

// nothingToRead reports whether the offsets from from up to end contain no readable record. If so, a consumer may never
// commit end.
func nothingToRead(client sarama.Client, tp topicPartition, from, end int64) bool {
	oldest, err := client.GetOffset(tp.topic, tp.partition, sarama.OffsetOldest)
	if err == nil {
		from, err = nextRecord(client, tp, max(from, oldest), end)
	}
	return err == nil && from >= end
}
