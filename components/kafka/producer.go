package kafka

import (
	"context"
	"errors"
	"sync"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/route"
)

// A producer sends records to one cluster: each [topic] picks their partitions, each [partition]
// batches them, and each [link] puts the batches for one broker into one request.
//
// It stands on sarama's broker calls, not on its producer, which is what Watermill's Publisher
// wraps. That one fails a whole batch for one large record while later batches go through, and
// when a partition has no leader it gives up a batch that may have been written. Both break order.
type producer struct {
	scope   *route.Scope
	cluster cluster
	config  *sarama.Config
	ctx     context.Context
	cancel  context.CancelFunc

	connecting sync.Mutex
	client     sarama.Client
	id         int64 // the broker drops a batch that it has already had under this ID

	topics int // that it has in its pool, whose lock guards this

	mu      sync.Mutex
	links   map[*sarama.Broker]*link
	running sync.WaitGroup
}

func newProducer(s *route.Scope, o cluster, config *sarama.Config) *producer {
	p := &producer{scope: s, cluster: o, config: config, links: map[*sarama.Broker]*link{}}
	p.ctx, p.cancel = context.WithCancel(s.Context())
	return p
}

// connect returns the client and the producer ID, and gets them the first time.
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

// spawn runs f until the producer closes. Its goroutines exist only while they have work.
func (p *producer) spawn(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() == nil {
		p.running.Go(f)
	}
}

// Close gives up whatever is unsent.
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
