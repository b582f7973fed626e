package kafka

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
)

// markerPace is how often an idle partition is checked for offsets that contain no record. It also limits how long
// close waits for the final check.
const markerPace = time.Second

// A position tracks the progress of a claimed partition. While the partition is idle, the position commits past
// transaction markers and aborted records. Otherwise, once retention had deleted those offsets, the gap would be
// reported as lost records.
type position struct {
	// delivered is the offset after the last record handed to the lane. safe is the offset after the last safe record.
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
	case <-time.After(markerPace): // closing the connection will end the check
	}
}

// nextRecord returns the first offset in a range that has a readable record, or may have one once an open transaction
// ends.
func nextRecord(client sarama.Client, tp topicPartition, from, end int64) (int64, error) {
	leader, err := client.Leader(tp.topic, tp.partition)
	for err == nil && from < end {
		// A broker returns one whole batch, however few bytes are requested.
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
