package kafka

import (
	"context"
	"errors"
	"sync"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

// A producer sends records to one cluster. Each [topic] assigns records to partitions, each [partition] batches them,
// and each [link] combines the batches for one broker into one request.
//
// It is built on sarama's broker requests rather than on sarama's producer, which Watermill's Publisher wraps. Sarama's
// producer can break the order of records in two ways. It fails a whole batch because of one large record while later
// batches succeed. And when a partition has no leader, it abandons a batch that may have been written.
type producer struct {
	scope   *route.Scope
	cluster cluster
	config  *sarama.Config
	ctx     context.Context
	cancel  context.CancelFunc

	connecting sync.Mutex
	client     sarama.Client
	id         int64 // the producer ID, by which the broker discards duplicate batches

	topics int // how many of the pool's topics use this producer; guarded by the pool's lock

	mu      sync.Mutex
	links   map[*sarama.Broker]*link
	running sync.WaitGroup
}

func newProducer(s *route.Scope, o cluster, config *sarama.Config) *producer {
	p := &producer{scope: s, cluster: o, config: config, links: map[*sarama.Broker]*link{}}
	p.ctx, p.cancel = context.WithCancel(s.Context())
	return p
}

// connect returns the client and the producer ID. It obtains both on the first call.
func (p *producer) connect() (sarama.Client, int64, error) {
	p.connecting.Lock()
	defer p.connecting.Unlock()
	if p.client != nil {
		return p.client, p.id, nil
	}
	client, err := connect(p.ctx, p.cluster, p.config)
	if err != nil {
		return nil, 0, err
	}
	if p.id, err = newProducerID(client); err != nil {
		_ = client.Close()
		return nil, 0, err
	}
	p.client = client
	return client, p.id, nil
}

func newProducerID(client sarama.Client) (int64, error) {
	broker := client.LeastLoadedBroker()
	if broker == nil {
		return 0, sarama.ErrOutOfBrokers
	}
	response, err := broker.InitProducerID(&sarama.InitProducerIDRequest{Version: 4, ProducerID: -1, ProducerEpoch: -1})
	if err != nil {
		return 0, err
	}
	if response.Err != sarama.ErrNoError {
		return 0, response.Err
	}
	return response.ProducerID, nil
}

// spawn runs f in a goroutine, unless the producer has closed. A producer's goroutines exist only while they have work.
func (p *producer) spawn(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() == nil {
		p.running.Go(f)
	}
}

// Close abandons any unsent records.
func (p *producer) Close() error {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.running.Wait()
	if p.client == nil {
		return nil
	}
	if err := p.client.Close(); !errors.Is(err, sarama.ErrClosedClient) {
		return err
	}
	return nil
}
