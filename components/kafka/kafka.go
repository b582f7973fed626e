// Package kafka is the component for kafka: URIs.
//
// A record's offset is committed only when that record and all earlier ones in its partition are safe. A send returns
// when every in-sync replica has the record. The record is written once, in order, to the partition that the Java
// client would pick. Start with [New].
package kafka

import (
	"errors"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	wmkafka "github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema"
)

// Headers that the source sets on each exchange, in addition to [route.KeyHeader]. A sink never writes them as record
// headers.
const (
	TopicHeader     = "kafka.TOPIC"
	PartitionHeader = "kafka.PARTITION"
	OffsetHeader    = "kafka.OFFSET"
	// TimestampHeader is in milliseconds since 1970. A record that is forwarded keeps this timestamp.
	TimestampHeader = "kafka.TIMESTAMP"
)

// Headers that a route sets to control a send.
const (
	partitionKeyHeader      = "kafka.PARTITION_KEY"
	overrideTimestampHeader = "kafka.OVERRIDE_TIMESTAMP"
	overrideTopicHeader     = "kafka.OVERRIDE_TOPIC"
)

type options struct {
	Topics    []string `uri:"topic,path" doc:"Topic to read or write. A source accepts a comma-separated list."`
	GroupID   string   `uri:"groupId" doc:"Consumer group. Its members share the partitions. The default is sakia.ROUTE."`
	Reset     string   `uri:"autoOffsetReset" enum:"earliest,latest" default:"latest" doc:"Where to start in a partition for which the group has no committed offset."`
	Assignors []string `uri:"partitionAssignor" doc:"Partition assignment strategies, in order of preference: range, roundrobin, sticky, cooperative-sticky, or their Java class names. The default is cooperative-sticky."`
	Instance  string   `uri:"groupInstanceId" doc:"ID for static group membership. A static member keeps its partitions if it returns within sessionTimeoutMs. Each instance needs its own ID."`
	InFlight  int      `uri:"inFlight" min:"1" doc:"Maximum number of unfinished records per partition. By default, 2,000 are divided among the partitions, and each gets between 100 and 1,000."`
	Once      bool     `uri:"exactlyOnce" doc:"Commit what the route sends to this cluster in one transaction with the source's offsets."`
	Key       string   `uri:"key" doc:"Key for every record sent. It overrides the message's own key."`
	Acks      string   `uri:"requestRequiredAcks" enum:"all,-1" default:"all" doc:"Makes no difference: Sakia always uses acks=all, because a weaker setting could lose records."`
	Register  bool     `uri:"autoRegisterSchemas" alias:"additionalProperties.auto.register.schemas" doc:"Register the schemas of the records sent, under the subjects TOPIC-value and TOPIC-key."`
	cluster
	registryOptions
}

// A cluster contains the connection options. Endpoints with equal values can share a connection.
type cluster struct {
	Brokers        string        `uri:"brokers" env:"KAFKA_BROKERS" doc:"Bootstrap servers, as a comma-separated list of host:port."`
	ClientID       string        `uri:"clientId" doc:"Client ID, which the brokers use in their logs and for quotas."`
	Compression    string        `uri:"compressionCodec" enum:"none,gzip,snappy,lz4,zstd" doc:"Compression codec for the batches sent."`
	MaxRequest     int           `uri:"maxRequestSize" min:"10000" doc:"Maximum size of a request in bytes, for a broker that disconnects on larger requests. A larger record fails."`
	SessionTimeout time.Duration `uri:"sessionTimeoutMs" doc:"How long the group waits for a silent member before it reassigns that member's partitions. The default is 10s."`
	MetadataAge    time.Duration `uri:"metadataMaxAgeMs" doc:"How often metadata is refreshed, and therefore how soon new partitions are noticed. The default is 10s."`
	login
}

type component struct {
	base         *sarama.Config
	marshaler    wmkafka.MarshalerUnmarshaler
	sign         Signer
	openRegistry func(schema.Server) (schema.Registry, error)
	tokens       sync.Map // *tokens, keyed by cluster
}

// Option configures the component from Go.
type Option func(*component)

// Marshaler converts records with one of watermill-kafka's marshalers. By default no marshaler is used, because a
// Watermill message cannot represent repeated or null headers.
func Marshaler(m wmkafka.MarshalerUnmarshaler) Option { return func(c *component) { c.marshaler = m } }

// Config sets the base configuration of the client, as watermill-kafka's OverwriteSaramaConfig does. URI options
// override it, and so do the settings that the delivery guarantees depend on.
//
// Producer.Transaction.ID becomes a prefix of the transactional IDs of sources with exactlyOnce. Setting it when no
// source has exactlyOnce is an error.
func Config(base *sarama.Config) Option { return func(c *component) { c.base = base } }

// New returns the component for kafka: URIs. It connects to nothing until a route starts.
func New(settings ...Option) route.Component {
	c := &component{}
	for _, apply := range settings {
		apply(c)
	}
	return route.NewComponent("kafka", route.Endpoints[options]{
		From:   c.newSource,
		To:     c.newSink,
		Browse: c.newBrowser,
		Observe: func(s *route.Scope, o options, subscription string) (route.Source, error) {
			o.GroupID, o.Reset = subscription, "earliest"
			return c.newSource(s, o)
		},
	})
}

func (c *component) idPrefix() string {
	if c.base == nil {
		return ""
	}
	return c.base.Producer.Transaction.ID
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// check validates an endpoint's options and returns its client configuration.
func (c *component) check(s *route.Scope, o options) (*sarama.Config, error) {
	if c.idPrefix() != "" {
		used := route.Shared(s.Engine().Scope(), c, func() *atomic.Bool {
			used := new(atomic.Bool)
			s.Defer(func() error {
				if used.Load() {
					return nil
				}
				return errors.New("kafka.Config has a transaction ID, and no source has the option exactlyOnce, which is what uses transactions")
			})
			return used
		})
		used.CompareAndSwap(false, o.Once)
	}
	config, err := c.config(o.cluster)
	errs := []error{err}
	if len(o.Topics) == 0 {
		errs = append(errs, errors.New("there is no topic"))
	}
	for _, topic := range o.Topics {
		if !topicName.MatchString(topic) || topic == "." || topic == ".." {
			errs = append(errs, errors.New("a topic's name is up to 249 letters, digits, dots, dashes and underscores"))
		}
	}
	return config, errors.Join(errs...)
}
