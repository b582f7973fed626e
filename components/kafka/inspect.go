package kafka

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

// Feeds implements [route.Feeder].
func (s *sink) Feeds(other route.Source) bool {
	if once, ok := other.(onceSource); ok {
		other = once.source
	}
	from, ok := other.(*source)
	return ok && slices.Contains(from.Topics, s.topic) && s.sharesBroker(from.cluster)
}

// Inspect reports the lag of the source's own consumer group.
func (s *source) Inspect(ctx context.Context) ([]route.ChannelStatus, error) {
	return inspect(ctx, s.cluster, s.config, s.Topics, []string{s.GroupID})
}

// Inspect reports the lag of every consumer group that reads the sink's topic.
func (s *sink) Inspect(ctx context.Context) ([]route.ChannelStatus, error) {
	return inspect(ctx, s.cluster, s.config, []string{s.topic}, nil)
}

func inspect(ctx context.Context, c cluster, base *sarama.Config, topics, groups []string) (all []route.ChannelStatus, err error) {
	config := *base
	config.Metadata.AllowAutoTopicCreation, config.Metadata.Retry.Max = false, 0
	client, err := connect(ctx, c, &config)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err != nil {
		return nil, err
	}
	if groups == nil {
		listed, _ := admin.ListConsumerGroups() // without this permission, the rest is still reported
		groups = slices.Collect(maps.Keys(listed))
	}
	for _, topic := range topics {
		partitions, err := client.Partitions(topic)
		if err != nil {
			return all, err
		}
		status := route.ChannelStatus{Channel: "kafka:" + topic, Lag: map[string]int64{}, Retention: retention(admin, topic)}
		for _, group := range groups {
			// Fetch the committed offsets before the end offsets, so that no lag is negative.
			committed, err := admin.ListConsumerGroupOffsets(group, map[string][]int32{topic: partitions})
			for _, p := range partitions {
				if err != nil || committed.GetBlock(topic, p) == nil || committed.GetBlock(topic, p).Offset < 0 {
					continue
				}
				end, err := client.GetOffset(topic, p, sarama.OffsetNewest)
				if err != nil {
					return all, err
				}
				status.Lag[group] += max(end-committed.GetBlock(topic, p).Offset, 0)
			}
		}
		all = append(all, status)
	}
	return all, nil
}

// retention returns the topic's retention time. It returns -1 if the topic keeps records for ever or is only compacted,
// and 0 if the setting cannot be read.
func retention(admin sarama.ClusterAdmin, topic string) (kept time.Duration) {
	settings := &sarama.ConfigResource{Type: sarama.TopicResource, Name: topic, ConfigNames: []string{"retention.ms", "cleanup.policy"}}
	results, _ := admin.DescribeConfigs([]*sarama.ConfigResource{settings}, sarama.DescribeConfigsOptions{})
	if len(results) == 0 {
		return 0
	}
	for _, e := range results[0].Configs {
		const forEver = 200 * 365 * 24 * time.Hour // close to the largest Duration
		ms, err := strconv.ParseInt(e.Value, 10, 64)
		if e.Value == "compact" || err == nil && (ms < 0 || ms > forEver.Milliseconds()) {
			return -1
		} else if err == nil {
			kept = time.Duration(ms) * time.Millisecond
		}
	}
	return kept
}
