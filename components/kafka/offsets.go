package kafka

import (
	"fmt"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

type topicPartition struct {
	topic     string
	partition int32
}

// A groupStart implements autoOffsetReset=latest without losing records. When the source first connects, it notes the
// end offset of each partition that has no committed offset. Those offsets are committed before any record is routed,
// so a crash skips nothing.
//
// A partition that is added later must be read from its start. To recognise such a partition, the metadata of each
// commit (the "note") records how many partitions the topic had when the group began.
type groupStart struct {
	mu      sync.Mutex
	pending map[topicPartition]int64
	counts  map[string]int32
}

const noteFormat = "sakia/1 partitions=%d"

// note returns the metadata for a topic's commits.
func (g *groupStart) note(topic string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if count, ok := g.counts[topic]; ok {
		return fmt.Sprintf(noteFormat, count)
	}
	return ""
}

func (g *groupStart) isPending(tp topicPartition) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, ok := g.pending[tp]
	return ok
}

func (g *groupStart) find(m *member) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pending != nil {
		return nil
	}
	pending, counts := map[topicPartition]int64{}, map[string]int32{}
	for _, topic := range m.Topics {
		partitions, err := m.client.Partitions(topic)
		if err != nil {
			return fmt.Errorf("topic %s: %w", topic, err)
		}
		committed, err := m.committed(map[string][]int32{topic: partitions})
		if err != nil {
			return err
		}
		counts[topic] = int32(len(partitions))
		for _, block := range committed {
			var count int32
			if _, err := fmt.Sscanf(block.Metadata, noteFormat, &count); err == nil {
				counts[topic] = min(counts[topic], count)
			}
		}
		for _, p := range partitions {
			tp := topicPartition{topic, p}
			if committed[tp] != nil || p >= counts[topic] {
				continue
			} else if pending[tp], err = m.client.GetOffset(topic, p, sarama.OffsetNewest); err != nil {
				return fmt.Errorf("topic %s: %w", topic, err)
			} else if len(committed) > 0 {
				m.in.Logger().Warn("the group has no committed offset for this partition, so reading starts at its end", "group", m.GroupID, "topic", topic, "partition", p)
			}
		}
	}
	g.pending, g.counts = pending, counts
	return nil
}

// commit commits the starting offset of each claimed partition that has no committed offset yet.
func (g *groupStart) commit(m *member, session sarama.ConsumerGroupSession, claims map[string][]int32) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Sarama's Commit returns no error, so the second round verifies that the first succeeded.
	for round := 0; round < 2 && len(g.pending) > 0; round++ {
		committed, err := m.committed(claims)
		if err != nil {
			return err
		}
		for tp, offset := range g.pending {
			switch {
			case committed[tp] != nil:
				delete(g.pending, tp)
			case !slices.Contains(claims[tp.topic], tp.partition):
			case round > 0:
				return fmt.Errorf("the starting offset of %s/%d was not committed", tp.topic, tp.partition)
			default:
				session.MarkOffset(tp.topic, tp.partition, offset, fmt.Sprintf(noteFormat, g.counts[tp.topic]))
			}
		}
		session.Commit()
	}
	return nil
}

// committed returns the group's committed offsets for the given partitions. Partitions without one are omitted.
func (m *member) committed(partitions map[string][]int32) (map[topicPartition]*sarama.OffsetFetchResponseBlock, error) {
	offsets := map[topicPartition]*sarama.OffsetFetchResponseBlock{}
	if len(partitions) == 0 {
		return offsets, nil
	}
	admin, err := sarama.NewClusterAdminFromClient(m.client) // closing admin would close the client
	if err != nil {
		return nil, err
	}
	response, err := admin.ListConsumerGroupOffsets(m.GroupID, partitions)
	if err != nil {
		return nil, fmt.Errorf("offsets of group %s: %w", m.GroupID, err)
	}
	for topic, ids := range partitions {
		for _, id := range ids {
			switch block := response.GetBlock(topic, id); {
			case block == nil:
				return nil, fmt.Errorf("offsets of group %s: %w", m.GroupID, sarama.ErrIncompleteResponse)
			case block.Err != sarama.ErrNoError:
				return nil, fmt.Errorf("offsets of group %s: %w", m.GroupID, block.Err)
			case block.Offset >= 0:
				offsets[topicPartition{topic, id}] = block
			}
		}
	}
	return offsets, nil
}

// reportGap is called for a partition that starts at its oldest record. If the group has a committed offset for that
// partition, the offset is out of range and sarama has silently reset it. reportGap logs that and moves the commit to
// the oldest record.
func (m *member) reportGap(session sarama.ConsumerGroupSession, topic string, partition int32) error {
	committed, err := m.committed(map[string][]int32{topic: {partition}})
	block := committed[topicPartition{topic, partition}]
	if block == nil {
		return err
	}
	offset := block.Offset
	oldest, err := m.client.GetOffset(topic, partition, sarama.OffsetOldest)
	if err != nil {
		return err
	}
	if m.logGap(topicPartition{topic, partition}, offset, oldest); oldest > offset {
		session.MarkOffset(topic, partition, oldest, m.start.note(topic))
	} else {
		session.ResetOffset(topic, partition, oldest, m.start.note(topic))
	}
	return nil
}

func (m *member) logGap(tp topicPartition, committed, oldest int64) {
	logger := m.in.Logger().With("group", m.GroupID, "topic", tp.topic, "partition", tp.partition, "committed", committed, "oldest", oldest)
	if gap := oldest - committed; gap > 0 {
		logger.Error("records were deleted before they were read; resuming at the oldest", "gap", gap)
		m.in.Count(missed(tp.topic), gap)
	} else {
		logger.Warn("the committed offset is past the end, perhaps because the topic was recreated; resuming at the oldest")
	}
}

func missed(topic string) route.Counter {
	return route.Counter{Name: "kafka_records_missed", Help: "Records that Kafka deleted before they were read.", Channel: "kafka:" + topic}
}
