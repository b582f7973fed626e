package kafka

import (
	"errors"
	"maps"
	"sync"

	"github.com/IBM/sarama"
)

// topicsPerProducer bounds the memory of a route that computes its topics.
const topicsPerProducer = 1000

// A pool contains the topics that one scope sends to on one cluster.
//
// A single topic cannot be evicted from a producer. Sarama keeps its metadata for ever, and if its sequence numbers
// restarted under the same producer ID, the broker would discard new batches as duplicates. So after topicsPerProducer
// topics the pool starts a new producer, and closes the old one once none of its topics is in use.
type pool struct {
	open func() *producer

	mu      sync.Mutex
	topics  map[string]*topic
	current *producer
	closing sync.WaitGroup
}

func newPool(open func() *producer) *pool {
	return &pool{open: open, topics: map[string]*topic{}, current: open()}
}

// acquire returns a topic, which stays in the pool until it is released.
func (p *pool) acquire(name string) *topic {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.topics[name]
	if t == nil {
		if p.current.topics >= topicsPerProducer {
			p.current = p.open()
			maps.DeleteFunc(p.topics, p.evict)
		}
		t = &topic{producer: p.current, name: name, subject: p.current.cluster.String() + ": topic " + name, partitioner: sarama.NewMurmur2Partitioner(name)}
		p.topics[name] = t
		p.current.topics++
	}
	t.senders.Add(1)
	return t
}

func (t *topic) release() { t.senders.Add(-1) }

// evict reports whether t is unused and can be removed. It closes a producer whose last topic is removed.
func (p *pool) evict(_ string, t *topic) bool {
	if t.senders.Load() > 0 {
		return false
	}
	if t.topics--; t.topics == 0 {
		p.closing.Go(func() { _ = t.Close() }) // no sender is waiting for this producer
	}
	return true
}

// Close closes the producers. The engine calls it after the last sender has finished.
func (p *pool) Close() error {
	defer p.closing.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	producers := map[*producer]bool{p.current: true}
	for _, t := range p.topics {
		producers[t.producer] = true
	}
	var errs []error
	for each := range producers {
		errs = append(errs, each.Close())
	}
	return errors.Join(errs...)
}
