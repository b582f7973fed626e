// Package kafka is the component for kafka: URIs.
//
// A record is committed only when it and all before it in its partition are safe. A send returns
// when every in-sync replica has the record; it lands once, in order, on the partition that Java's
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

// Headers that a record's exchange has, besides [route.KeyHeader]. None is written as a header.
const (
	TopicHeader     = "kafka.TOPIC"
	PartitionHeader = "kafka.PARTITION"
	OffsetHeader    = "kafka.OFFSET"
	// TimestampHeader is in milliseconds since 1970. A record that is sent on keeps it.
	TimestampHeader = "kafka.TIMESTAMP"
)

// Headers that steer a send.
const (
	partitionKeyHeader      = "kafka.PARTITION_KEY"
	overrideTimestampHeader = "kafka.OVERRIDE_TIMESTAMP"
	overrideTopicHeader     = "kafka.OVERRIDE_TOPIC"
)

type options struct {
	Topics    []string `uri:"topic,path" doc:"Topic to read or write. A source may name several, with commas between them."`
	GroupID   string   `uri:"groupId" doc:"Consumer group. Its members share the partitions. The default is sakia.ROUTE."`
	Reset     string   `uri:"autoOffsetReset" enum:"earliest,latest" default:"latest" doc:"Where a new group starts."`
	Assignors []string `uri:"partitionAssignor" doc:"How the group shares partitions, in order of preference: range, roundrobin, sticky, cooperative-sticky, or Java's class names. The default is cooperative-sticky."`
	Instance  string   `uri:"groupInstanceId" doc:"Makes this a static member, which keeps its partitions if it is back within sessionTimeoutMs. Each instance needs its own."`
	InFlight  int      `uri:"inFlight" min:"1" doc:"Records of one partition that may be unfinished at once. By default the partitions share 2,000, and each has from 100 to 1,000."`
	Once      bool     `uri:"exactlyOnce" doc:"Commit what the route sends to this cluster in one transaction with the source's offsets."`
	Key       string   `uri:"key" doc:"Key for every record sent, in place of the message's own."`
	Acks      string   `uri:"requestRequiredAcks" enum:"all,-1" default:"all" doc:"Makes no difference: it is always all, since a weaker setting would lose records."`
	Register  bool     `uri:"autoRegisterSchemas" alias:"additionalProperties.auto.register.schemas" doc:"Register the schemas of what is sent as TOPIC-value and TOPIC-key."`
	cluster
	registryOptions
}

// A cluster is the options that decide which endpoints can share a connection.
type cluster struct {
	Brokers        string        `uri:"brokers" env:"KAFKA_BROKERS" doc:"Bootstrap servers, each as host:port, with commas between them."`
	ClientID       string        `uri:"clientId" doc:"Name that the brokers log and apply quotas to."`
	Compression    string        `uri:"compressionCodec" enum:"none,gzip,snappy,lz4,zstd" doc:"Compression of the batches sent."`
	MaxRequest     int           `uri:"maxRequestSize" min:"10000" doc:"Bytes in one request, for a broker that hangs up on more. A larger record fails."`
	SessionTimeout time.Duration `uri:"sessionTimeoutMs" doc:"How long the group waits for a member that has died. The default is 10s."`
	MetadataAge    time.Duration `uri:"metadataMaxAgeMs" doc:"How soon new partitions are noticed. The default is 10s."`
	login
}

type component struct {
	base         *sarama.Config
	marshaler    wmkafka.MarshalerUnmarshaler
	sign         Signer
	openRegistry func(schema.Server) (schema.Registry, error)
	tokens       sync.Map // by cluster
}

// Option configures the component from Go.
type Option func(*component)

// Marshaler converts records with one of watermill-kafka's marshalers. Watermill's messages have no
// repeated headers and no null ones, so by default records are taken and sent as they are.
func Marshaler(m wmkafka.MarshalerUnmarshaler) Option { return func(c *component) { c.marshaler = m } }

// Config gives the client's settings to start from, as watermill-kafka's OverwriteSaramaConfig does.
// A URI's options come on top, and so do the settings that the guarantees rest on. Producer.Transaction.ID is put
// before the transactional IDs of the sources that have exactlyOnce, and is a mistake if there is none.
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

// check returns the client's settings for an endpoint, or what is wrong with its options.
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
