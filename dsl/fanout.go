package dsl

import (
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// FanOption configures a split, a multicast or a recipient list.
type FanOption func(*processors.Fanout)

// Combine merges the results with s into one exchange, which continues instead of the original.
func Combine(s processors.Strategy) FanOption { return func(o *processors.Fanout) { o.Strategy = s } }

// Parallel processes up to n parts or recipients concurrently, in no particular order.
func Parallel(n int) FanOption { return func(o *processors.Fanout) { o.Parallel = max(n, 0) } }

// StopOnError starts no further parts or recipients after one has failed.
func StopOnError() FanOption { return func(o *processors.Fanout) { o.StopOnError = true } }

// ShareUnitOfWork passes the whole message to the error handler when a part fails. Without it, a dead letter channel
// receives only the failed part.
func ShareUnitOfWork() FanOption { return func(o *processors.Fanout) { o.Whole = true } }

// Timeout leaves the parts or recipients that have not finished within d out of the result.
func Timeout(d time.Duration) FanOption { return func(o *processors.Fanout) { o.Timeout = d } }

func (b builder) fanout(options []FanOption) (o processors.Fanout) {
	apply(b, &o, options)
	b.fail(o.Strategy.Check())
	return o
}

// Parts is an expression for [Chain.Split], with the options of a [processors.Splitter].
type Parts struct {
	route.Expression
	Delimiter string
	Group     int
	Streaming bool
}

// Streaming makes a split read each part of e only when it is needed, so that it can split a file of any size.
func Streaming(e route.Expression) route.Expression { return Parts{Expression: e, Streaming: true} }

// Split sends each part of the value of e through steps, in order. Once every part is safe, the chain continues with
// the whole message. See [processors.Splitter] for what counts as a part.
func (c *Chain) Split(e route.Expression, steps *Chain, options ...FanOption) *Chain {
	p, ok := e.(Parts)
	if !ok {
		p.Expression = e
	}
	return c.add("split", func(b builder) (route.Processor, error) {
		if p.Streaming {
			route.Internal(private.Key).AcceptStreams(b.Scope)
		}
		return processors.Splitter{
			Parts: b.value(p.Expression), Steps: b.steps(steps), Fanout: b.fanout(options), Delimiter: p.Delimiter, Group: p.Group, Streaming: p.Streaming,
		}, nil
	}).leading()
}

// Acknowledge sends each message in an HL7, EDIFACT or X12 body through steps. The chain then continues with the ACK,
// CONTRL, 997 or 999 that accepts or rejects each message. See [processors.Acknowledge].
func (c *Chain) Acknowledge(steps *Chain) *Chain {
	return c.add("acknowledge", acknowledger("", steps))
}

// AcknowledgeWith is like [Chain.Acknowledge], but acknowledges X12 with the given transaction set, 997 or 999.
func (c *Chain) AcknowledgeWith(x12 string, steps *Chain) *Chain {
	return c.add("acknowledge", acknowledger(x12, steps))
}

func acknowledger(x12 string, steps *Chain) buildFunc {
	return func(b builder) (route.Processor, error) {
		route.Internal(private.Key).AcceptStreams(b.Scope)
		a := processors.Acknowledge{Steps: b.steps(steps), X12: x12}
		return a, a.Check()
	}
}

// Multicast sends a copy of the exchange to each step of branches. By default, the chain continues with the result of
// the last branch.
func (c *Chain) Multicast(branches *Chain, options ...FanOption) *Chain {
	return c.add("multicast", func(b builder) (route.Processor, error) {
		return processors.Multicast(b.fanout(options), b.branches(branches)...), nil
	}).leading()
}

// RecipientList is a [Chain.Multicast] to the endpoints that e gives. See [Addresses].
func (c *Chain) RecipientList(e route.Expression, options ...FanOption) *Chain {
	return c.add("recipientList", func(b builder) (route.Processor, error) {
		return processors.RecipientList(b.fanout(options), b.recipients(e)), nil
	}).leading()
}

// LoadBalance sends each exchange to the step of targets that the balancer picks, such as
// [processors.RoundRobin].
func (c *Chain) LoadBalance(balancer processors.Balancer, targets *Chain) *Chain {
	return c.add("loadBalance", func(b builder) (route.Processor, error) {
		built := b.branches(targets)
		if balancer == nil {
			return nil, errNil
		} else if built == nil {
			return nil, nil
		}
		return balancer(built)
	})
}
