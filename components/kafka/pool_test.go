package kafka

import (
	"strconv"
	"testing"

	"github.com/sakia-go/sakia/route"
)

func TestAPoolForgetsTopicsOnlyWithTheirProducer(t *testing.T) {
	scope := route.NewEngine().Scope()
	p := newPool(func() *producer { return newProducer(scope, cluster{}, nil) })
	busy, idle := p.acquire("busy"), p.acquire("idle")
	idle.release()
	var middle *topic
	for n := range 3 * topicsPerProducer {
		each := p.acquire(strconv.Itoa(n))
		if each.release(); n == 3*topicsPerProducer/2 {
			middle = each
		}
	}
	if len(p.topics) > topicsPerProducer+1 || p.acquire("busy") != busy || busy.ctx.Err() != nil {
		t.Errorf("it has %d topics, or has lost the one that is in use", len(p.topics))
	}
	if p.acquire("idle").producer == idle.producer {
		t.Error("a topic starts its sequence numbers again under the same producer ID")
	}
	if p.closing.Wait(); middle.ctx.Err() == nil {
		t.Error("a producer with no topic has stayed open")
	}
	if err := p.Close(); err != nil || busy.ctx.Err() == nil {
		t.Errorf("Close() = %v, and has left a producer open", err)
	}
}
