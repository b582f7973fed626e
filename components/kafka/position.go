package kafka

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
)

// markerPace is how often an idle partition is checked for offsets that hold no record, and how long the last check may take.
const markerPace = time.Second

// A position is how far a claim has come. When the partition is idle it moves on over transactions' markers and aborted
// records. A commit that stayed before those would look like lost records once retention had deleted them.
type position struct {
	// These are the offsets that follow the last record handed to the lane, and the last that is safe.
	delivered, safe atomic.Int64
	stop, stopped   chan struct{}
}

func (m *member) follow(claim sarama.ConsumerGroupClaim, commit func(next int64)) *position {
	p := &position{stop: make(chan struct{}), stopped: make(chan struct{})}
	p.delivered.Store(claim.InitialOffset())
	p.safe.Store(claim.InitialOffset())
	go func() {
		defer close(p.stopped)
		ticker := time.NewTicker(markerPace)
		defer ticker.Stop()
		var checked [2]int64
		for last := false; !last; {
			select {
			case <-ticker.C:
			case <-p.stop:
				last = true
			}
			from, end := p.safe.Load(), claim.HighWaterMarkOffset()
			if from < 0 || from >= end || from != p.delivered.Load() || len(claim.Messages()) > 0 || checked == [2]int64{from, end} {
				continue
			}
			if next, err := nextRecord(m.client, topicPartition{claim.Topic(), claim.Partition()}, from, end); err == nil {
				checked = [2]int64{from, end}
				commit(next)
			}
		}
	}()
	return p
}

func (p *position) close() {
	close(p.stop)
	select {
	case <-p.stopped:
	case <-time.After(markerPace): // the check ends with the connection
	}
}

// nextRecord returns the first offset in a range at which a reader gets a record, or may yet get one.
func nextRecord(client sarama.Client, tp topicPartition, from, end int64) (int64, error) {
	leader, err := client.Leader(tp.topic, tp.partition)
	for err == nil && from < end {
		// A broker answers with one whole batch, however few bytes are asked for.
		request := &sarama.FetchRequest{Version: 10, MaxBytes: 1, Isolation: sarama.ReadCommitted, SessionEpoch: -1}
		request.AddBlock(tp.topic, tp.partition, from, 1, -1)
		var response *sarama.FetchResponse
		if response, err = leader.Fetch(request); err != nil {
			break
		}
		block := response.GetBlock(tp.topic, tp.partition)
		if block == nil || len(block.RecordsSet) == 0 || block.RecordsSet[0].RecordBatch == nil {
			break
		}
		b := block.RecordsSet[0].RecordBatch
		aborted := b.IsTransactional && slices.ContainsFunc(block.AbortedTransactions, func(t *sarama.AbortedTransaction) bool {
			return t.ProducerID == b.ProducerID && t.FirstOffset <= b.FirstOffset
		})
		if b.PartialTrailingRecord || !b.Control && !aborted && len(b.Records) > 0 && b.FirstOffset+b.Records[len(b.Records)-1].OffsetDelta >= from {
			break
		}
		from = b.LastOffset() + 1
	}
	return from, err
}
