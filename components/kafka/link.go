package kafka

import (
	"cmp"
	"slices"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/batcher"
)

// requestBytes is the default size limit of a produce request that contains several batches.
const requestBytes = 8 << 20

// A link sends batches to one broker. A broker processes one request per connection at a time, so the batches that
// arrive during one request are combined into the next.
type link struct {
	*producer
	broker *sarama.Broker
	queue  batcher.Queue[*shipment]
}

// A shipment is one attempt to send a batch.
type shipment struct {
	topic     string
	partition int32
	batch     *sarama.RecordBatch
	records   []*record
	result    chan error
}

func (p *producer) link(broker *sarama.Broker) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links[broker] == nil {
		l := &link{producer: p, broker: broker}
		l.queue.Send, l.queue.Go, l.queue.MaxBytes = l.request, p.spawn, cmp.Or(p.cluster.MaxRequest, requestBytes)
		p.links[broker] = l
	}
	return p.links[broker]
}

// send sends one batch and returns the broker's result for it.
func (l *link) send(s *shipment) error {
	s.result = make(chan error, 1)
	l.queue.Add(s, sizeOf(s.records))
	select {
	case err := <-s.result:
		return err
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
}

func (l *link) request(load []*shipment) {
	_, _ = l.broker.Connected() // waits for a connection in progress; Produce reports any error
	load = slices.DeleteFunc(load, func(s *shipment) bool {
		stale := slices.ContainsFunc(s.records, (*record).abandoned)
		if stale {
			s.result <- errStale
		}
		return stale
	})
	if len(load) == 0 {
		return
	}
	// Version 8 is the newest that sarama encodes in one pass, and every broker since 2.4 supports it.
	request := &sarama.ProduceRequest{Version: 8, RequiredAcks: sarama.WaitForAll, Timeout: int32(l.config.Producer.Timeout.Milliseconds())}
	for _, s := range load {
		request.AddBatch(s.topic, s.partition, s.batch)
	}
	response, err := l.broker.Produce(request)
	if err != nil {
		_ = l.broker.Close() // the client reconnects at the next leader lookup
	}
	for _, s := range load {
		if err != nil {
			s.result <- noLeaderError{err}
		} else if block := response.GetBlock(s.topic, s.partition); block == nil {
			s.result <- sarama.ErrIncompleteResponse
		} else if block.Err != sarama.ErrNoError {
			s.result <- block.Err
		} else {
			s.result <- nil
		}
	}
}
