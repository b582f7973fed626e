package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/netx"
)

// defaultBroker is Kafka's default listener. With a default, routes can be checked on a machine that has no cluster
// settings.
const defaultBroker = "localhost:9092"

func (o cluster) addresses() []string {
	return strings.Fields(strings.ReplaceAll(cmp.Or(o.Brokers, defaultBroker), ",", " "))
}

func (o cluster) String() string { return "Kafka at " + strings.Join(o.addresses(), ",") }

func (c *component) config(o cluster) (*sarama.Config, error) {
	config := sarama.NewConfig()
	if c.base != nil {
		*config = *c.base
		config.Producer.Transaction.ID = "" // sarama's producer is not used, so skip its validation
	} else {
		config.ClientID = "sakia"
		config.Net.DialTimeout = 10 * time.Second
		config.Metadata.RefreshFrequency = 10 * time.Second
		config.Metadata.Full = false
		config.Consumer.Fetch.MaxBytes = 2 << 20 // across all partitions; a larger batch is still fetched, alone
		config.Consumer.Group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{sarama.NewBalanceStrategyCooperativeSticky()}
	}
	config.ClientID = cmp.Or(o.ClientID, config.ClientID)
	config.Metadata.RefreshFrequency = cmp.Or(o.MetadataAge, config.Metadata.RefreshFrequency)
	if o.SessionTimeout > 0 {
		config.Consumer.Group.Session.Timeout, config.Consumer.Group.Heartbeat.Interval = o.SessionTimeout, o.SessionTimeout/3
	}
	if o.Compression != "" {
		_ = config.Producer.Compression.UnmarshalText([]byte(o.Compression)) // the enum tag has validated the name
	}

	if !config.Version.IsAtLeast(sarama.V2_8_0_0) {
		config.Version = sarama.V2_8_0_0 // Watermill defaults to 1.0, which Kafka 4 does not support
	}
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Return.Errors = true
	config.Consumer.Offsets.AutoCommit.Enable = true // commits only the offsets that have been marked
	// A partition with no usable offset starts at its oldest record. groupStart implements "latest".
	config.Consumer.Offsets.Initial, config.Consumer.Group.ResetInvalidOffsets = sarama.OffsetOldest, true

	errs := []error{c.secure(config, o)}
	for _, address := range o.addresses() {
		if _, _, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "@") {
			errs = append(errs, errors.New("brokers: write each as host:port"))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return config, config.Validate()
}

// join adds the consumer group settings to config.
func (o options) join(config *sarama.Config) error {
	group := &config.Consumer.Group
	// The coordinator responds to a join request only after every member has joined or timed out.
	config.Net.ReadTimeout = max(config.Net.ReadTimeout, group.Session.Timeout+group.Heartbeat.Interval+handOver+5*time.Second)
	if group.InstanceId = cmp.Or(o.Instance, group.InstanceId); o.Assignors != nil {
		group.Rebalance.GroupStrategies = nil
	}
	for _, name := range o.Assignors {
		bare := strings.TrimSuffix(strings.TrimPrefix(name, "org.apache.kafka.clients.consumer."), "Assignor")
		assignor, known := map[string]func() sarama.BalanceStrategy{
			"range": sarama.NewBalanceStrategyRange, "roundrobin": sarama.NewBalanceStrategyRoundRobin,
			"sticky": sarama.NewBalanceStrategySticky, "cooperativesticky": sarama.NewBalanceStrategyCooperativeSticky,
		}[strings.ReplaceAll(strings.ToLower(bare), "-", "")]
		if !known {
			return fmt.Errorf("partitionAssignor is %q; use range, roundrobin, sticky or cooperative-sticky", name)
		}
		group.Rebalance.GroupStrategies = append(group.Rebalance.GroupStrategies, assignor())
	}
	return config.Validate()
}

// A groupClient talks to the group coordinator over a separate connection. A broker that enforces a quota stops reading
// from the fetching connection, so heartbeats sent on that connection would arrive too late.
type groupClient struct {
	sarama.Client
	group sarama.Client
}

func (c groupClient) Coordinator(group string) (*sarama.Broker, error) {
	return c.group.Coordinator(group)
}

func (c groupClient) RefreshCoordinator(group string) error { return c.group.RefreshCoordinator(group) }

// connect returns a client whose connections close when ctx ends. Sarama's calls accept no context, so closing the
// connections is the only way to keep a shutdown within its deadline.
func connect(ctx context.Context, o cluster, base *sarama.Config) (sarama.Client, error) {
	config := *base
	dial := (&net.Dialer{Timeout: base.Net.DialTimeout, KeepAlive: base.Net.KeepAlive, LocalAddr: base.Net.LocalAddr}).DialContext
	if base.Net.Proxy.Enable {
		dial = func(_ context.Context, network, addr string) (net.Conn, error) {
			return base.Net.Proxy.Dialer.Dial(network, addr)
		}
	}
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, dialer{ctx, dial}
	return sarama.NewClient(o.addresses(), &config)
}

type dialer struct {
	ctx  context.Context
	dial netx.DialFunc
}

func (d dialer) Dial(network, addr string) (net.Conn, error) {
	return netx.Dial(d.ctx, d.dial, network, addr)
}
