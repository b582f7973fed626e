package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/batcher"
)

// batchBytes keeps a batch within a broker's default limit of 1 MiB.
const batchBytes = 1_000_000

func (o cluster) batchLimit() int { return min(batchBytes, cmp.Or(o.MaxRequest, batchBytes)) }

var (
	// retriable lists the transient errors, after which the same batch is sent again.
	retriable = []sarama.KError{
		sarama.ErrUnknownTopicOrPartition, sarama.ErrLeaderNotAvailable, sarama.ErrNotLeaderForPartition,
		sarama.ErrRequestTimedOut, sarama.ErrNotEnoughReplicas, sarama.ErrNotEnoughReplicasAfterAppend,
		sarama.ErrKafkaStorageError, sarama.ErrNetworkException, sarama.ErrReplicaNotAvailable,
		sarama.ErrFencedLeaderEpoch, sarama.ErrUnknownLeaderEpoch, sarama.ErrUnknownTopicID,
		sarama.ErrInvalidMessage, sarama.ErrThrottlingQuotaExceeded, sarama.ErrBrokerNotAvailable, // ErrInvalidMessage is CORRUPT_MESSAGE
	}
	// forgotten lists the errors which mean that the broker has lost this producer's state and wrote nothing.
	forgotten = []sarama.KError{sarama.ErrOutOfOrderSequenceNumber, sarama.ErrUnknownProducerID, sarama.ErrInvalidProducerEpoch}
	tooLarge  = []sarama.KError{sarama.ErrMessageSizeTooLarge, sarama.ErrMessageSetSizeTooLarge}
	// invalid lists the errors that reject a whole batch because of one record, such as a record without a key on a
	// compacted topic.
	invalid = []sarama.KError{sarama.ErrInvalidRecord, sarama.ErrInvalidTimestamp}
)

func among(err error, codes []sarama.KError) bool {
	code, ok := errors.AsType[sarama.KError](err)
	return ok && slices.Contains(codes, code)
}

// blamesRecord reports whether a broker has rejected a record because of its size or its content.
func blamesRecord(err error) bool { return among(err, tooLarge) || among(err, invalid) }

// A partition sends records to one partition of a topic, with one batch in flight at a time. Records that arrive
// meanwhile form the next batch, so light traffic needs no linger time.
type partition struct {
	*topic
	number int32
	queue  batcher.Queue[*record]

	// Only the sending goroutine uses these.
	producerID int64
	epoch      int16
	sequence   int32
}

func newPartition(t *topic, number int32, producerID int64) *partition {
	p := &partition{topic: t, number: number, producerID: producerID}
	p.queue.Send, p.queue.Go, p.queue.MaxBytes = p.settle, t.spawn, t.cluster.batchLimit()
	return p
}

// abandoned reports whether the record's sender has stopped waiting for it. An abandoned record must not be sent,
// because it could be written after newer records from the member that has taken over its source partition.
func (r *record) abandoned() bool { return r.ctx.Err() != nil }

// errStale is the result of a batch that was not sent because it contains an abandoned record.
var errStale = errors.New("a record of the batch has been abandoned")

// settle sends records and reports each one's result. If the broker rejects the batch because of one record, settle
// sends each half separately, recursively, until only that record fails.
func (p *partition) settle(records []*record) {
	err := p.send(records)
	for errors.Is(err, errStale) {
		records = slices.DeleteFunc(slices.Clone(records), func(r *record) bool {
			gone := r.abandoned()
			if gone {
				r.answer(r.ctx.Err())
			}
			return gone
		})
		if len(records) == 0 {
			return
		}
		err = p.send(records)
	}
	recordAtFault := blamesRecord(err)
	if recordAtFault && len(records) > 1 {
		if among(err, tooLarge) {
			p.queue.MaxBytes = min(p.queue.MaxBytes, sizeOf(records)/2)
		}
		p.settle(records[:len(records)/2])
		p.settle(records[len(records)/2:])
		return
	}
	if recordAtFault {
		err = refusedRecord(sizeOf(records), err)
	}
	for _, r := range records {
		r.answer(err)
	}
}

func sizeOf(records []*record) (size int) {
	for _, r := range records {
		size += r.size
	}
	return size
}

// send retries one batch until the broker accepts it or rejects it permanently. Every attempt has the same sequence
// number, so a batch whose response was lost is not written twice.
func (p *partition) send(records []*record) error {
	subject := ""
	defer func() {
		if subject != "" {
			p.scope.Report(subject, nil)
		}
	}()
	var delay backoff.Delay
	for batch := p.batch(records); ; {
		err := p.try(batch, records)
		_, answered := errors.AsType[sarama.KError](err)
		switch {
		case err == nil || errors.Is(err, sarama.ErrDuplicateSequenceNumber):
			if subject != "" {
				p.found()
			}
			if p.sequence += int32(len(records)); p.sequence > math.MaxInt32/2 {
				p.restart()
			}
			return nil
		case errors.Is(err, errStale):
			if subject != "" { // an earlier attempt may have been written, so do not reuse its sequence numbers
				p.restart()
			}
			return err
		case among(err, forgotten):
			p.restart()
			batch = p.batch(records)
		case p.refused(err) || answered && !among(err, retriable) && !errors.As(err, new(noLeaderError)):
			// An earlier attempt may have been written, and the next batch must not look like its duplicate.
			p.restart()
			return err
		}
		if subject != "" { // a single failure is routine, as when a leader moves
			p.scope.Report(subject, err)
		}
		subject = fmt.Sprintf("%s/%d", p.subject, p.number)
		if err := delay.Wait(p.ctx); err != nil {
			return err
		}
		_ = p.client.RefreshMetadata(p.name) // if this fails, so does the next attempt
	}
}

// noLeaderError is a failure to reach the leader, whatever code the cluster gave for it.
type noLeaderError struct{ error }

func (e noLeaderError) Unwrap() error { return e.error }

func (p *partition) try(batch *sarama.RecordBatch, records []*record) error {
	if slices.ContainsFunc(records, (*record).abandoned) {
		return errStale
	}
	leader, err := p.client.Leader(p.name, p.number)
	if err != nil {
		return noLeaderError{err}
	}
	return p.link(leader).send(&shipment{topic: p.name, partition: p.number, batch: batch, records: records})
}

// restart resets the sequence numbers. To do so, a non-transactional producer may increment its own epoch (KIP-360).
func (p *partition) restart() {
	p.sequence = 0
	if p.epoch < math.MaxInt16-1 {
		p.epoch++
	} else if id, err := newProducerID(p.client); err == nil {
		p.producerID, p.epoch = id, 0
	} else {
		p.sequence = math.MaxInt32 / 2 // deliberately out of order: the broker's error leads to another restart
	}
}

func (p *partition) batch(records []*record) *sarama.RecordBatch {
	return newBatch(p.config, p.producerID, p.epoch, p.sequence, records)
}

func newBatch(config *sarama.Config, producerID int64, epoch int16, sequence int32, records []*record) *sarama.RecordBatch {
	b := &sarama.RecordBatch{
		Version: 2, Codec: config.Producer.Compression, CompressionLevel: config.Producer.CompressionLevel,
		ProducerID: producerID, ProducerEpoch: epoch, FirstSequence: sequence,
		FirstTimestamp: records[0].timestamp, MaxTimestamp: records[0].timestamp,
		LastOffsetDelta: int32(len(records) - 1), Records: make([]*sarama.Record, len(records)),
	}
	// Sarama caches a record's encoded length, so each batch needs its own copies of the records.
	own := make([]sarama.Record, len(records))
	for i, r := range records {
		own[i] = r.Record
		own[i].OffsetDelta, own[i].TimestampDelta = int64(i), r.timestamp.Sub(b.FirstTimestamp)
		b.Records[i] = &own[i]
		if r.timestamp.After(b.MaxTimestamp) {
			b.MaxTimestamp = r.timestamp
		}
	}
	return b
}
