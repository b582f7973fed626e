package kafka

import (
	"fmt"
	"maps"
	"slices"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

type topicPartition struct {
	topic     string
	partition int32
}

// A groupStart is where "latest" was when a new group first looked at its topics. It is committed
// before any record is routed, so that a crash skips nothing. Every other partition without an
// offset is newer than the group, and is read from its start.
type groupStart map[topicPartition]int64

func (g *groupStart) find(m *member) error {
	if *g != nil {
		return nil
	}
	found := groupStart{}
	for _, topic := range m.Topics {
		partitions, err := m.client.Partitions(topic)
		if err != nil {
			return fmt.Errorf("topic %s: %w", topic, err)
		}
		committed, err := m.committed(map[string][]int32{topic: partitions})
		if err != nil {
			return err
		}
		if len(committed) > 0 {
			continue
		}
		for _, p := range partitions {
			if found[topicPartition{topic, p}], err = m.client.GetOffset(topic, p, sarama.OffsetNewest); err != nil {
				return fmt.Errorf("topic %s: %w", topic, err)
			}
		}
	}
	*g = found
	return nil
}

func (g groupStart) commit(m *member, session sarama.ConsumerGroupSession) error {
	// The client's commit reports no error, so the second round is the check of the first.
	for round := range 2 {
		if len(g) == 0 {
			return nil
		}
		committed, err := m.committed(session.Claims())
		if err != nil {
			return err
		}
		maps.DeleteFunc(g, func(tp topicPartition, _ int64) bool { _, ok := committed[tp]; return ok })
		for tp, offset := range g {
			if !slices.Contains(session.Claims()[tp.topic], tp.partition) {
				continue
			}
			if round > 0 {
				return fmt.Errorf("the starting offset of %s/%d was not committed", tp.topic, tp.partition)
			}
			session.MarkOffset(tp.topic, tp.partition, offset, "")
		}
		session.Commit()
	}
	return nil
}

// committed returns the group's offsets for those of the partitions that have one.
func (m *member) committed(partitions map[string][]int32) (map[topicPartition]int64, error) {
	offsets := map[topicPartition]int64{}
	if len(partitions) == 0 {
		return offsets, nil
	}
	admin, err := sarama.NewClusterAdminFromClient(m.client) // not closed: that would close the client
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
				offsets[topicPartition{topic, id}] = block.Offset
			}
		}
	}
	return offsets, nil
}

// reportGap is for a partition that starts at its oldest record. If the group had an offset there,
// that offset no longer exists, which the client passes over in silence.
func (m *member) reportGap(session sarama.ConsumerGroupSession, topic string, partition int32) error {
	committed, err := m.committed(map[string][]int32{topic: {partition}})
	offset, ok := committed[topicPartition{topic, partition}]
	if !ok {
		return err
	}
	oldest, err := m.client.GetOffset(topic, partition, sarama.OffsetOldest)
	if err != nil {
		return err
	}
	logger := m.in.Logger().With("group", m.GroupID, "topic", topic, "partition", partition, "committed", offset, "oldest", oldest)
	if gap := oldest - offset; gap > 0 {
		logger.Error("records were deleted before they were read; resuming at the oldest", "gap", gap)
		m.in.Count(missed(topic), gap)
		session.MarkOffset(topic, partition, oldest, "")
	} else {
		logger.Warn("the committed offset is past the end, as after a topic is made anew; resuming at the oldest")
		session.ResetOffset(topic, partition, oldest, "")
	}
	return nil
}

func missed(topic string) route.Counter {
	return route.Counter{Name: "kafka_records_missed", Help: "Records that Kafka deleted before they were read.", Channel: "kafka:" + topic}
}
