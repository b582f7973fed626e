package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema"
)

type sink struct {
	producerKey
	topic, key string
	config     *sarama.Config
	registry   schema.Registry // nil unless autoRegisterSchemas is set
	// last caches the most recent pool, since nearly every message has the same scope as the previous one.
	last   atomic.Pointer[scopedPool]
	warned atomic.Bool
}

type scopedPool struct {
	*pool
	scope *route.Scope
}

// A producerKey identifies the sinks that share a producer. Their sends to a partition stay in order.
type producerKey struct {
	*component
	cluster
}

func (c *component) newSink(scope *route.Scope, o options) (route.Processor, error) {
	config, err := c.check(scope, o)
	if err != nil {
		return nil, err
	}
	if len(o.Topics) > 1 {
		return nil, errors.New("a send accepts only one topic; use a separate step for each topic")
	} else if o.Once {
		return nil, errors.New("exactlyOnce is an option of the source, and covers its route's sends")
	}
	s := &sink{producerKey: producerKey{c, o.cluster}, topic: o.Topics[0], key: o.Key, config: config}
	registry, err := c.useRegistry(scope, o, false)
	if o.Register {
		s.registry = registry
	}
	return s, err
}

func (s *sink) Process(ctx context.Context, ex *route.Exchange) error { return ex.AwaitSend(ctx, s) }

func (s *sink) Send(ctx context.Context, ex *route.Exchange, answer func(error)) error {
	r, err := s.toRecord(ctx, s.topic, ex)
	if err != nil {
		return route.Permanent(err)
	}
	if ex.Headers.Get(overrideTopicHeader) != nil && !s.warned.Swap(true) {
		ex.Logger().Warn("the header CamelKafkaOverrideTopic is ignored; use toD to choose a topic at run time", "topic", s.topic)
	}
	if s.key != "" {
		r.Key = []byte(s.key)
	}
	if s.registry != nil {
		if err := s.register(ctx, ex, r); err != nil {
			return err
		}
	}
	// A broker closes the connection on a request above its limit, and that failure would be retried for ever.
	if r.measure(); r.size > cmp.Or(s.MaxRequest, int(sarama.MaxRequestSize)-requestBytes) {
		return route.Permanent(fmt.Errorf("a record of %d bytes is more than a request to Kafka can hold", r.size))
	}
	p := s.last.Load()
	if scope := ex.Scope(); p == nil || p.scope != scope {
		p = &scopedPool{route.Shared(scope, s.producerKey, func() *pool {
			return newPool(func() *producer { return newProducer(scope, s.cluster, s.config) })
		}), scope}
		s.last.Store(p)
	}
	t := p.acquire(s.topic)
	r.topic, r.tell = t, answer
	to, err := t.choose(r, ex.Origin.Lane)
	staging, _ := route.Internal(private.Key).Stage(ex).(*stage)
	switch {
	case err != nil:
	case staging != nil && s.sameAs(staging.committer.cluster):
		r.partition, r.tell = int(to.number), nil
		if err = staging.add(r); err == nil {
			route.Internal(private.Key).Staged(ex)
			answer(nil)
		}
	case staging != nil && ex.Scope().Tap() == "" && ex.Failure() == nil: // computed options, which Add could not check
		err = route.Permanent(errOtherCluster)
	default:
		to.queue.Add(r, r.size)
		return nil
	}
	t.release()
	return err
}
