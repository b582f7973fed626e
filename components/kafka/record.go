package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/components/internal/marshaler"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// toExchange converts a consumed record. It copies the bytes, because they are slices of a whole fetch response.
// Otherwise one retained key or tap copy would keep the whole response in memory.
func (c *component) toExchange(m *sarama.ConsumerMessage, lane string) *route.Exchange {
	ex := route.NewExchange(nil)
	ex.Headers = make(route.Headers, 0, len(m.Headers)+5)
	if m.Value != nil {
		_ = ex.SetBody(string(m.Value))
	}
	for _, h := range m.Headers {
		ex.Headers.Accept(string(h.Key), headerValue(h.Value))
	}
	if c.marshaler != nil {
		ex = marshaler.Read(ex, func() (*message.Message, error) { return c.marshaler.Unmarshal(m) })
	}
	if m.Key != nil {
		ex.Headers.Add(route.KeyHeader, string(m.Key))
	}
	ex.Headers.Add(TopicHeader, m.Topic)
	ex.Headers.Add(PartitionHeader, int(m.Partition))
	ex.Headers.Add(OffsetHeader, m.Offset)
	if !m.Timestamp.IsZero() {
		ex.Headers.Add(TimestampHeader, m.Timestamp.UnixMilli())
	}
	var digits [20]byte
	ex.Origin.Position = lane + "/" + string(strconv.AppendInt(digits[:0], m.Offset, 10))
	ex.Origin.ID = ex.Origin.Position
	return ex
}

func headerValue(b []byte) any {
	switch {
	case b == nil:
		return nil
	case utf8.Valid(b):
		return string(b)
	default:
		return slices.Clone(b)
	}
}

// toBytes converts v, and preserves the difference between null and empty. Later changes to v do not affect the result.
func toBytes(v any) []byte {
	if v == nil {
		return nil
	}
	return frozen.Bytes(route.Text(v))
}

// A record is a message that waits to be sent.
type record struct {
	sarama.Record
	timestamp time.Time
	partition int // the partition that the route has chosen, or -1
	size      int
	offset    int64 // in a transaction, the offset of the source record
	ctx       context.Context
	topic     *topic
	tell      func(error)
}

func (r *record) answer(err error) {
	r.topic.release()
	r.tell(err)
}

func (c *component) toRecord(ctx context.Context, topic string, ex *route.Exchange) (*record, error) {
	r := &record{ctx: ctx, partition: -1}
	r.Key = toBytes(ex.Headers.Get(route.KeyHeader))
	// A dead letter or a resent message gets a new timestamp. With the original one, retention could delete it
	// immediately.
	if ms, ok := ex.Headers.Get(TimestampHeader).(int64); ok && ex.Failure() == nil && ex.Resends() == 0 {
		r.timestamp = time.UnixMilli(ms)
	} else {
		r.timestamp = time.Now().Truncate(time.Millisecond)
	}
	if err := r.steer(ex); err != nil {
		return nil, err
	}
	if c.marshaler != nil {
		m, err := c.marshaler.Marshal(topic, route.ToMessage(ctx, ex))
		if err != nil {
			return nil, fmt.Errorf("marshaler: %w", err)
		}
		return r, r.take(m)
	}
	if !ex.IsNull() {
		r.Value = frozen.Bytes(ex.Text())
	}
	var few [8]sarama.RecordHeader
	headers := few[:0]
	for name, value := range ex.Outbound() {
		headers = append(headers, sarama.RecordHeader{Key: frozen.Bytes(name), Value: toBytes(value)})
	}
	if id, ok := route.Internal(private.Key).NewUUID(ex); ok {
		headers = append(headers, sarama.RecordHeader{Key: []byte(headername.WatermillID), Value: []byte(id)})
	}
	r.setHeaders(append([]sarama.RecordHeader(nil), headers...))
	return r, nil
}

// steer applies the timestamp and the partition that a route has chosen with headers. Dead letters and resent messages
// ignore both headers, and a tap's copy ignores the partition, because the headers were meant for another topic.
func (r *record) steer(ex *route.Exchange) error {
	timestamp, partition := ex.Headers.Get(overrideTimestampHeader), ex.Headers.Get(partitionKeyHeader)
	if timestamp == nil && partition == nil || ex.Failure() != nil || ex.Resends() > 0 {
		return nil
	}
	if at, ok := timestamp.(time.Time); ok {
		r.timestamp = at.Truncate(time.Millisecond)
	} else if ms, err := strconv.ParseUint(route.Text(timestamp), 10, 63); err == nil {
		r.timestamp = time.UnixMilli(int64(ms))
	} else if timestamp != nil {
		return errors.New("the header CamelKafkaOverrideTimestamp is not a number of milliseconds")
	}
	if partition != nil && ex.Scope().Tap() == "" {
		n, err := strconv.ParseUint(route.Text(partition), 10, 31)
		if err != nil {
			return errors.New("the header CamelKafkaPartitionKey is not the number of a partition")
		}
		r.partition = int(n)
	}
	return nil
}

func (r *record) setHeaders(headers []sarama.RecordHeader) {
	r.Headers = make([]*sarama.RecordHeader, len(headers))
	for i := range headers {
		r.Headers[i] = &headers[i]
	}
}

// take fills r from the output of a marshaler.
func (r *record) take(m *sarama.ProducerMessage) error {
	var keyErr, valueErr error
	if m.Key != nil {
		r.Key, keyErr = m.Key.Encode()
	}
	if m.Value != nil {
		r.Value, valueErr = m.Value.Encode()
	}
	if r.setHeaders(m.Headers); !m.Timestamp.IsZero() {
		r.timestamp = m.Timestamp.Truncate(time.Millisecond)
	}
	return errors.Join(keyErr, valueErr)
}

// measure sets r.size to an upper bound of the record's size in a batch.
func (r *record) measure() {
	const perRecord, perHeader = 36, 10
	r.size = perRecord + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		r.size += perHeader + len(h.Key) + len(h.Value)
	}
}
