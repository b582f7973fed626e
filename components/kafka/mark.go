package kafka

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

// markPace is how often a mark asks for the group's commits, which come about once a second.
const markPace = 250 * time.Millisecond

// A lookout is the connection through which marks watch a cluster.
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

// Mark implements [route.Marker]. It goes by the group's commits, and so covers every instance.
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
		_ = client.RefreshMetadata(s.Topics...) // for the next try, if a leader has moved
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

// nothingToRead reports whether a reader gets no record between two offsets, and so will never commit the
// second. Transactions' markers, aborted records and records that are deleted all take offsets.
func nothingToRead(client sarama.Client, tp topicPartition, from, end int64) bool {
	leader, err := client.Leader(tp.topic, tp.partition)
	if err != nil {
		return false
	}
	oldest, err := client.GetOffset(tp.topic, tp.partition, sarama.OffsetOldest)
	for from = max(from, oldest); err == nil && from < end; {
		// A broker answers with one whole batch, however few bytes are asked for.
		request := &sarama.FetchRequest{Version: 10, MaxBytes: 1, Isolation: sarama.ReadCommitted, SessionEpoch: -1}
		request.AddBlock(tp.topic, tp.partition, from, 1, -1)
		var response *sarama.FetchResponse
		if response, err = leader.Fetch(request); err != nil {
			break
		}
		block := response.GetBlock(tp.topic, tp.partition)
		if block == nil || len(block.RecordsSet) == 0 || block.RecordsSet[0].RecordBatch == nil {
			return false
		}
		b := block.RecordsSet[0].RecordBatch
		aborted := b.IsTransactional && slices.ContainsFunc(block.AbortedTransactions, func(t *sarama.AbortedTransaction) bool {
			return t.ProducerID == b.ProducerID && t.FirstOffset <= b.FirstOffset
		})
		if !b.Control && !aborted && len(b.Records) > 0 && b.FirstOffset+b.Records[len(b.Records)-1].OffsetDelta >= from {
			return false
		}
		from = b.LastOffset() + 1
	}
	return err == nil
}
