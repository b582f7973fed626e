package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

// browsePatience is how long a browse waits on a partition that has more offsets but returns no records. This happens
// while a transaction is open in the partition.
const browsePatience = 30 * time.Second

// A browsing reads a range of records from topics. It joins no consumer group and commits no offsets.
type browsing struct {
	*member
	route.Range
	visit func(route.Browsed) (bool, error)
}

func (c *component) newBrowser(s *route.Scope, o options) (route.Browser, error) {
	config, err := c.check(s, o)
	if err != nil {
		return nil, err
	}
	_, err = c.useRegistry(s, o, true)
	o.GroupID = "sakia." + s.RouteID()
	config.Metadata.AllowAutoTopicCreation, config.Consumer.Return.Errors = false, true
	config.Consumer.MaxWaitTime = 50 * time.Millisecond // the last fetch of each partition takes this long
	return func(ctx context.Context, r route.Range, visit func(route.Browsed) (bool, error)) error {
		spans, err := parseSpans(r.Offsets)
		if err != nil {
			return err
		}
		client, err := connect(ctx, o.cluster, config)
		if err != nil {
			return fmt.Errorf("%s: %w", o.cluster, err)
		}
		defer client.Close()
		b := browsing{&member{source: &source{component: c, options: o}, client: client}, r, visit}
		for _, topic := range o.Topics {
			if err := b.topic(ctx, topic, spans); err != nil {
				return err
			}
		}
		return nil
	}, err
}

// A span is an inclusive range of offsets in one partition. An open end is -1. In a map of spans, the key -1 applies to
// every partition that has no span of its own.
type span struct{ first, last int64 }

var spanPattern = regexp.MustCompile(`^(?:(\d{1,9}):)?(\d{0,18})-(\d{0,18})$`)

func parseSpans(text string) (map[int32]span, error) {
	spans := map[int32]span{}
	for part := range strings.SplitSeq(cmp.Or(text, "-"), ",") {
		var n [3]int64
		m := spanPattern.FindStringSubmatch(strings.TrimSpace(part))
		for i := 1; i < len(m); i++ {
			n[i-1], _ = strconv.ParseInt(cmp.Or(m[i], "-1"), 10, 64) // the pattern has validated the digits
		}
		if _, twice := spans[int32(n[0])]; m == nil || twice || n[2] >= 0 && n[2] < n[1] {
			return nil, errors.New("write offsets as FIRST-LAST, or once for each partition as in 0:100-199,1:5-")
		}
		spans[int32(n[0])] = span{n[1], n[2]}
	}
	return spans, nil
}

func (b browsing) topic(ctx context.Context, topic string, spans map[int32]span) error {
	partitions, err := b.client.Partitions(topic)
	if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return fmt.Errorf("the topic %s is %w", topic, route.ErrNotFound)
	} else if err != nil {
		return err
	}
	for p := range maps.Keys(spans) {
		if p >= 0 && !slices.Contains(partitions, p) {
			return fmt.Errorf("%s has no partition %d", topic, p)
		}
	}
	// The credentials may not be authorised to describe the group. In that case no record is reported as consumed.
	commits, _ := b.committed(map[string][]int32{topic: partitions})
	for _, p := range slices.Sorted(slices.Values(partitions)) {
		s, wanted := spans[p]
		if !wanted {
			s, wanted = spans[-1]
		}
		tp, taken := topicPartition{topic, p}, int64(0)
		if commits[tp] != nil {
			taken = commits[tp].Offset
		}
		if !wanted {
			continue
		} else if err := b.partition(ctx, tp, s, taken); err != nil {
			return fmt.Errorf("partition %d: %w", p, err)
		}
	}
	return nil
}

// extent returns the first offset to read and the offset after the last. It fails if part of the span is outside the
// partition.
func (b browsing) extent(tp topicPartition, s span) (from, end int64, err error) {
	from, oldestErr := b.client.GetOffset(tp.topic, tp.partition, sarama.OffsetOldest)
	end, err = b.client.GetOffset(tp.topic, tp.partition, sarama.OffsetNewest)
	switch err = cmp.Or(oldestErr, err); {
	case err != nil:
		return 0, 0, err
	case s.first >= 0 && s.first < from:
		return 0, 0, fmt.Errorf("Kafka has deleted the offsets before %d", from)
	case s.last >= end || s.first > end:
		return 0, 0, fmt.Errorf("the requested offsets are past the end of the partition, whose next offset is %d", end)
	case s.last >= 0:
		end = s.last + 1
	}
	if from = max(from, s.first); !b.Since.IsZero() {
		since, err := b.client.GetOffset(tp.topic, tp.partition, max(b.Since.UnixMilli(), 0))
		if since < 0 { // every record is older than Since
			since = end
		}
		return max(from, since), end, err
	}
	return from, end, nil
}

func (b browsing) partition(ctx context.Context, tp topicPartition, s span, taken int64) error {
	next, end, err := b.extent(tp, s)
	if err != nil || next >= end {
		return err
	}
	consumer, err := sarama.NewConsumerFromClient(b.client)
	if err != nil {
		return err
	}
	defer consumer.Close()
	records, err := consumer.ConsumePartition(tp.topic, tp.partition, next)
	if err != nil {
		return err
	}
	defer records.Close()
	lane, idle := fmt.Sprint(tp.topic, "/", tp.partition), time.NewTicker(200*time.Millisecond)
	defer idle.Stop()
	for moved, looked := time.Now(), next; next < end; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-records.Errors():
			return err
		case <-idle.C:
			switch {
			case next != looked:
				moved, looked = time.Now(), next
			case nothingToRead(b.client, tp, next, end): // only transaction markers and aborted records remain
				return nil
			case time.Since(moved) > browsePatience:
				return fmt.Errorf("no records can be read from offset %d on; a transaction may be open there", next)
			}
		case m, open := <-records.Messages():
			if !open {
				return fmt.Errorf("the consumer stopped unexpectedly at offset %d", next)
			} else if next = m.Offset + 1; m.Offset >= end || !b.Has(m.Timestamp) {
				continue
			}
			ex := b.toExchange(m, lane)
			ex.Origin.Channel, ex.Origin.Lane, ex.Origin.Time = tp.topic, lane, m.Timestamp
			if _, err := b.visit(route.Browsed{Message: ex, Taken: m.Offset < taken}); err != nil {
				return err
			}
		}
	}
	return nil
}
