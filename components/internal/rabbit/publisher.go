package rabbit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

// An outgoing is a message that waits to be sent or confirmed.
type outgoing struct {
	amqp.Publishing
	sink     *sink
	ctx      context.Context
	answer   func(error)
	returned bool
	resent   bool // it has already been sent again after the broker returned it
}

// A publisher sends to one exchange in order, with many unconfirmed messages in flight. If its channel closes, it sends
// the unconfirmed messages again on a new channel, before any newer ones.
type publisher struct {
	*connection
	exchange string
	wake     chan struct{}
	// suspects is how many of the next messages are sent one at a time, to find the one that the broker rejected.
	suspects int

	mu          sync.Mutex
	queue       []*outgoing
	unconfirmed []*outgoing
	// stale is set when the broker returns a message for a queue that the sink declares, which means that the queue has
	// been deleted. Sending pauses until every message in flight is confirmed. The returned messages, which are
	// collected in bounced, are then sent first.
	stale   bool
	bounced []*outgoing
}

func (p *publisher) enqueue(m *outgoing) {
	p.mu.Lock()
	p.queue = append(p.queue, m)
	p.mu.Unlock()
	p.signal()
}

func (p *publisher) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *publisher) run() {
	var delay backoff.Delay
	for p.ctx.Err() == nil {
		p.mu.Lock()
		idle := len(p.queue) == 0
		p.mu.Unlock()
		if idle {
			select {
			case <-p.wake:
			case <-p.ctx.Done():
			}
			continue
		}
		conn, err := p.open()
		if err == nil {
			err = p.session(conn, func() { delay = backoff.Delay{} })
		}
		if !p.requeue(err) {
			_ = delay.Wait(p.ctx)
		}
	}
}

// requeue moves the unconfirmed messages to the front of the queue after their channel has closed with the error cause.
// It reports whether one of those messages caused the error, in which case no backoff is needed.
func (p *publisher) requeue(cause error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	lost := p.unconfirmed
	p.unconfirmed = nil
	defer p.rewind()
	switch {
	case isRefusal(cause) && len(lost) == 1:
		if isCode(cause, amqp.PreconditionFailed) || isCode(cause, amqp.ContentTooLarge) {
			cause = route.Permanent(cause)
		}
		lost[0].answer(cause)
		return true
	case isRefusal(cause):
		p.suspects = len(lost)
	}
	for _, m := range lost {
		m.returned = false
	}
	p.queue = append(lost, p.queue...)
	return isRefusal(cause) && len(lost) > 0
}

// rewind puts the bounced messages in front of the queue.
func (p *publisher) rewind() {
	p.queue, p.bounced, p.stale = append(p.bounced, p.queue...), nil, false
}

// session publishes on one channel until the channel closes, and returns the reason.
func (p *publisher) session(conn *amqp.Connection, working func()) error {
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	if err := ch.Confirm(false); err != nil {
		return err
	}
	// These channels are unbuffered to preserve the broker's order, in which a return precedes its confirmation.
	returns, confirms := ch.NotifyReturn(make(chan amqp.Return)), ch.NotifyPublish(make(chan amqp.Confirmation))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		p.listen(returns, confirms)
	}()

	ensured := map[string]error{}
	for err == nil {
		m, stale := p.next(ended, func() {
			// A failed declaration fails the messages that were waiting. It is attempted again for later messages.
			for id, err := range ensured {
				if err != nil {
					delete(ensured, id)
				}
			}
		})
		if m == nil {
			break
		}
		if stale {
			clear(ensured)
		}
		refusal, known := ensured[m.sink.id]
		if !known {
			refusal = m.sink.ensure(conn, m.sink.queueType)
			ensured[m.sink.id] = refusal
		}
		if refusal != nil && !isRefusal(refusal) {
			break
		}
		if refusal == nil {
			refusal = fit(&m.Publishing, conn.Config.FrameSize)
		}
		if p.dequeue(m, refusal) {
			working()
			err = ch.Publish(p.exchange, m.sink.RoutingKeys[0], true, false, m.Publishing)
		}
	}
	_ = ch.Close()
	<-ended
	if reason := <-closed; reason != nil {
		return reason
	}
	return err
}

// next waits for a message that may be sent, and returns it without removing it from the queue. It calls idle when the
// queue is empty, and returns nil once the channel has closed. If stale is true, the caller must declare the queues
// again.
func (p *publisher) next(ended <-chan struct{}, idle func()) (m *outgoing, stale bool) {
	for {
		p.mu.Lock()
		if p.stale && len(p.unconfirmed) == 0 {
			p.rewind()
			stale = true
		}
		for len(p.queue) > 0 && p.queue[0].ctx.Err() != nil { // abandoned
			p.queue[0], p.queue = nil, p.queue[1:]
		}
		waiting := len(p.queue) > 0
		if waiting && (p.suspects == 0 && !p.stale || len(p.unconfirmed) == 0) {
			defer p.mu.Unlock()
			return p.queue[0], stale
		}
		p.mu.Unlock()
		if !waiting {
			idle()
		}
		select {
		case <-p.wake:
		case <-ended:
			return nil, false
		}
	}
}

// dequeue removes m from the queue. If refusal is not nil, m fails with it. Otherwise m joins the unconfirmed messages,
// and dequeue returns true to have it sent.
func (p *publisher) dequeue(m *outgoing, refusal error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue[0], p.queue = nil, p.queue[1:]
	if refusal != nil {
		m.answer(refusal)
		return false
	}
	p.unconfirmed = append(p.unconfirmed, m)
	return true
}

var (
	errUnroutable = errors.New("no queue is bound to take the message")
	errNacked     = errors.New("the broker did not take the message; its queue may be full")
)

// listen reports each message's result, until the channel closes. The client delivers confirmations in the order of
// publishing. On closing, it closes returns first and then blocks for 5 s on each unread confirmation, so listen drains
// both Go channels.
func (p *publisher) listen(returns <-chan amqp.Return, confirms <-chan amqp.Confirmation) {
	for returns != nil || confirms != nil {
		select {
		case r, ok := <-returns:
			if ok {
				p.markReturned(&r)
			} else {
				returns = nil
			}
		case c, ok := <-confirms:
			if !ok {
				confirms = nil
			} else if returns != nil { // otherwise a return may have been missed, so the message is sent again
				p.confirm(c.Ack)
			}
		}
	}
}

func (p *publisher) confirm(taken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.unconfirmed[0]
	p.unconfirmed[0], p.unconfirmed = nil, p.unconfirmed[1:]
	switch {
	case m.returned && m.sink.declaresQueue() && !m.resent:
		m.returned, m.resent = false, true
		p.bounced = append(p.bounced, m)
	case m.returned:
		m.answer(errUnroutable)
	case !taken:
		m.answer(errNacked)
	default:
		m.answer(nil)
	}
	if p.suspects > 0 || p.stale {
		p.suspects = max(p.suspects-1, 0)
		p.signal()
	}
}

// markReturned marks the message that the broker has returned. A return has no delivery tag, so it is matched to the
// oldest unconfirmed message with the same content. Identical messages are interchangeable.
func (p *publisher) markReturned(r *amqp.Return) {
	p.mu.Lock()
	defer p.mu.Unlock()
	candidates := slices.DeleteFunc(slices.Clone(p.unconfirmed), func(m *outgoing) bool {
		return m.returned || m.sink.RoutingKeys[0] != r.RoutingKey || !bytes.Equal(m.Body, r.Body)
	})
	// The broker may re-encode a header. If no candidate matches exactly, all candidates are marked.
	if i := slices.IndexFunc(candidates, func(m *outgoing) bool {
		return m.MessageId == r.MessageId && m.CorrelationId == r.CorrelationId && fmt.Sprint(m.Headers) == fmt.Sprint(r.Headers)
	}); i >= 0 {
		candidates = candidates[i : i+1]
	}
	for _, m := range candidates {
		m.returned, p.stale = true, p.stale || m.sink.declaresQueue()
	}
}
