package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/backoff"
)

// transactionTimeout is how long the broker waits before it aborts the open transaction of a dead instance, unless the
// partition's next owner aborts it first. Until then, read_committed consumers are blocked. Kafka Streams uses 10 s.
const transactionTimeout = 15 * time.Second

// A transactor writes the transactions of one source partition. Its transactional ID is derived from that partition, so
// the partition's next owner fences it. It uses request versions that every broker since 2.8 supports.
type transactor struct {
	client    sarama.Client
	group, id string
	source    topicPartition
	note      string

	producerID int64
	epoch      int16
	sequences  map[topicPartition]int32
	committed  int64
	commits    atomic.Int64
}

func newTransactor(m *member, tp topicPartition, note string) *transactor {
	return &transactor{client: m.writer, group: m.GroupID, source: tp, note: note, id: fmt.Sprintf("%s%s/%s/%d", m.idPrefix(), m.GroupID, tp.topic, tp.partition)}
}

// fence ends any open transaction of an earlier producer, which can then no longer move the group's offset. It returns
// that offset, or -1 if there is none.
func (t *transactor) fence(ctx context.Context) (int64, error) {
	err := t.askCoordinator(ctx, func(b *sarama.Broker) (sarama.KError, error) {
		r, err := b.InitProducerID(&sarama.InitProducerIDRequest{Version: 4, TransactionalID: &t.id, TransactionTimeout: transactionTimeout, ProducerID: -1, ProducerEpoch: -1})
		if err != nil {
			return 0, err
		}
		t.producerID, t.epoch, t.sequences = r.ProducerID, r.ProducerEpoch, map[topicPartition]int32{}
		return r.Err, nil
	})
	if err != nil {
		return 0, err
	}
	err = t.askGroup(ctx, func(b *sarama.Broker) (sarama.KError, error) {
		request := sarama.NewOffsetFetchRequest(sarama.V2_8_0_0, t.group, map[string][]int32{t.source.topic: {t.source.partition}})
		request.RequireStable = true // the last transaction's marker may not have been written yet
		r, err := b.FetchOffset(request)
		if err != nil {
			return 0, err
		} else if block := r.GetBlock(t.source.topic, t.source.partition); block != nil {
			t.committed = block.Offset
			return cmp.Or(r.Err, block.Err), nil
		} else if r.Err == sarama.ErrNoError {
			return 0, sarama.ErrIncompleteResponse
		}
		return r.Err, nil
	})
	return t.committed, err
}

// commit atomically writes records and the source's next offset. After an error the outcome is unknown, and the next
// call must be [transactor.fence]. refuse is called for each record that the broker rejects.
func (t *transactor) commit(ctx context.Context, records []*record, next int64, refuse func(*record, error)) error {
	if err := t.write(ctx, records, refuse); err != nil {
		return err
	}
	err := t.askCoordinator(ctx, func(b *sarama.Broker) (sarama.KError, error) {
		r, err := b.AddOffsetsToTxn(&sarama.AddOffsetsToTxnRequest{Version: 2, TransactionalID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch, GroupID: t.group})
		if err != nil {
			return 0, err
		}
		return r.Err, nil
	})
	if err == nil {
		err = t.askGroup(ctx, func(b *sarama.Broker) (sarama.KError, error) {
			r, err := b.TxnOffsetCommit(&sarama.TxnOffsetCommitRequest{
				Version: 2, TransactionalID: t.id, GroupID: t.group, ProducerID: t.producerID, ProducerEpoch: t.epoch,
				Topics: map[string][]*sarama.PartitionOffsetMetadata{t.source.topic: {{Partition: t.source.partition, Offset: next, LeaderEpoch: -1, Metadata: &t.note}}},
			})
			if err != nil || len(r.Topics[t.source.topic]) == 0 {
				return 0, cmp.Or(err, sarama.ErrIncompleteResponse)
			}
			return r.Topics[t.source.topic][0].Err, nil
		})
	}
	if err == nil {
		err = t.askCoordinator(ctx, func(b *sarama.Broker) (sarama.KError, error) {
			r, err := b.EndTxn(&sarama.EndTxnRequest{Version: 2, TransactionalID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch, TransactionResult: true})
			if err != nil {
				return 0, err
			}
			return r.Err, nil
		})
	}
	if err == nil {
		t.committed = next
		t.commits.Add(1)
	}
	return err
}

// write sends the records of each partition in order. It continues after a rejected record, so that one pass finds all
// of them.
func (t *transactor) write(ctx context.Context, records []*record, refuse func(*record, error)) (err error) {
	batches, sizes := map[topicPartition][][]*record{}, map[topicPartition]int{}
	for _, r := range records {
		tp := topicPartition{r.topic.name, int32(r.partition)}
		if sizes[tp] += r.size; batches[tp] == nil || sizes[tp] > r.topic.cluster.batchLimit() {
			batches[tp], sizes[tp] = append(batches[tp], nil), r.size
		}
		last := &batches[tp][len(batches[tp])-1]
		*last = append(*last, r)
	}
	var refused error
	// blame reports whether err is a permanent rejection of the record or its topic, and if so calls refuse.
	blame := func(r *record, err error) bool {
		final := blamesRecord(err) || r.topic.refused(err)
		if final {
			refused = errRefused
			refuse(r, err)
		}
		return final
	}
	for err = t.enlist(ctx, batches, blame); err == nil && len(batches) > 0; {
		err = cmp.Or(ctx.Err(), t.produce(batches, blame))
	}
	if err != nil && len(batches) > 0 {
		var topics []string
		for tp := range batches {
			topics = append(topics, tp.topic)
		}
		_ = t.client.RefreshMetadata(slices.Compact(slices.Sorted(slices.Values(topics)))...) // if this fails, so does the next attempt
	}
	return cmp.Or(refused, err)
}

func (t *transactor) enlist(ctx context.Context, batches map[topicPartition][][]*record, blame func(*record, error) bool) error {
	if len(batches) == 0 {
		return nil
	}
	request := &sarama.AddPartitionsToTxnRequest{Version: 2, TransactionalID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch, TopicPartitions: map[string][]int32{}}
	for tp := range batches {
		request.TopicPartitions[tp.topic] = append(request.TopicPartitions[tp.topic], tp.partition)
	}
	return t.askCoordinator(ctx, func(b *sarama.Broker) (code sarama.KError, err error) {
		r, err := b.AddPartitionsToTxn(request)
		if err != nil {
			return 0, err
		}
		for topic, partitions := range r.Errors {
			for _, p := range partitions {
				if own := batches[topicPartition{topic, p.Partition}]; p.Err != sarama.ErrNoError && p.Err != sarama.ErrOperationNotAttempted && own != nil {
					code = p.Err
					blame(own[0][0], p.Err)
				}
			}
		}
		return code, nil
	})
}

// produce sends one request to one leader. The request contains the first batch of as many partitions as fit.
func (t *transactor) produce(batches map[topicPartition][][]*record, blame func(*record, error) bool) error {
	request := &sarama.ProduceRequest{Version: 8, TransactionalID: &t.id, RequiredAcks: sarama.WaitForAll, Timeout: int32(transactionTimeout.Milliseconds())}
	var broker *sarama.Broker
	var sent []topicPartition
	size := 0
	for _, tp := range slices.Collect(maps.Keys(batches)) {
		leader, err := t.client.Leader(tp.topic, tp.partition)
		if err != nil {
			return err
		}
		records := batches[tp][0]
		if broker == nil || leader == broker && size+sizeOf(records) <= cmp.Or(records[0].topic.cluster.MaxRequest, requestBytes) {
			batch := newBatch(records[0].topic.config, t.producerID, t.epoch, t.sequences[tp], records)
			batch.IsTransactional = true
			request.AddBatch(tp.topic, tp.partition, batch)
			broker, sent, size = leader, append(sent, tp), size+sizeOf(records)
		}
	}
	response, err := broker.Produce(request)
	if err != nil {
		_ = broker.Close() // the client reconnects when it next needs this broker
		return err
	}
	for _, tp := range sent {
		block, records, rest := response.GetBlock(tp.topic, tp.partition), batches[tp][0], batches[tp][1:]
		switch {
		case block == nil:
			return sarama.ErrIncompleteResponse
		case block.Err == sarama.ErrNoError:
			t.sequences[tp] = (t.sequences[tp] + int32(len(records))) & math.MaxInt32
			records[0].topic.found()
		case len(records) > 1 && blamesRecord(block.Err):
			rest = slices.Concat([][]*record{records[:len(records)/2], records[len(records)/2:]}, rest)
		case !blame(records[0], block.Err):
			return fmt.Errorf("topic %s: %w", tp.topic, block.Err)
		}
		if batches[tp] = rest; len(rest) == 0 {
			delete(batches, tp)
		}
	}
	return nil
}

type question func(*sarama.Broker) (sarama.KError, error)

func (t *transactor) askCoordinator(ctx context.Context, q question) error {
	return ask(ctx, t.id, t.client.TransactionCoordinator, t.client.RefreshTransactionCoordinator, q)
}

func (t *transactor) askGroup(ctx context.Context, q question) error {
	return ask(ctx, t.group, t.client.Coordinator, t.client.RefreshCoordinator, q)
}

// busy lists the errors of a coordinator that is still ending the previous transaction or loading offsets.
var busy = []sarama.KError{sarama.ErrConcurrentTransactions, sarama.ErrUnstableOffsetCommit, sarama.ErrOffsetsLoadInProgress}

func ask(ctx context.Context, key string, find func(string) (*sarama.Broker, error), refresh func(string) error, q question) error {
	for wait, start := 2*time.Millisecond, time.Now(); ctx.Err() == nil; wait = min(2*wait, commitPace) {
		broker, err := find(key)
		if err != nil {
			return err
		}
		code, err := q(broker)
		if err == nil && code == sarama.ErrNoError {
			return nil
		} else if err != nil {
			_ = broker.Close() // the client reconnects when it next needs this broker
		} else if err = code; among(code, busy) && time.Since(start) < transactionTimeout {
			_ = backoff.Sleep(ctx, wait) // the loop condition checks ctx
			continue
		}
		_ = refresh(key) // if this fails, so does the next attempt
		return err
	}
	return ctx.Err()
}
