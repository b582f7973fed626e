package dsl

import (
	"context"
	"errors"
	"time"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/route"
)

// Pipeline runs steps as one step, such as one branch of a multicast.
func (c *Chain) Pipeline(steps *Chain) *Chain {
	c.add("pipeline", func(b builder) (route.Processor, error) { return b.steps(steps), nil }).leading().last().bare = true
	return c
}

// Step is a [Chain.Pipeline] with an ID, which the nested steps can read as ${stepId}.
func (c *Chain) Step(id string, steps *Chain) *Chain {
	const property = "CamelStepId"
	return c.add("step "+id, func(b builder) (route.Processor, error) {
		within := b.steps(steps)
		return Func(func(ctx context.Context, ex *route.Exchange) error {
			defer func(outer any) { ex.Properties()[property] = outer }(ex.Properties()[property])
			ex.Properties()[property] = id
			return within.Process(ctx, ex)
		}), nil
	})
}

// Loop runs steps repeatedly, either o.Times times or while o.While matches. o.Steps is ignored.
func (c *Chain) Loop(o processors.Loop, steps *Chain) *Chain {
	return c.add("loop", func(b builder) (route.Processor, error) {
		o := o
		if b.check(o.Times); (o.Times == nil) == (o.While == nil) {
			b.fail(errors.New("loop: give either Times or While"))
		}
		o.While, o.Steps = b.optional(o.While), b.steps(steps)
		return o, nil
	})
}

// Threads runs steps for up to n exchanges of a lane concurrently. Their sends may therefore be out of order.
func (c *Chain) Threads(n int, steps *Chain) *Chain {
	return c.add("threads", func(b builder) (route.Processor, error) {
		return route.Concurrently(max(n, 1), b.steps(steps)), atLeastOne(n)
	})
}

func atLeastOne(n int) error {
	if n < 1 {
		return errors.New("the number must be 1 or more")
	}
	return nil
}

// Delay delays each exchange, and with it the later messages of its lane. e gives a duration or a number of
// milliseconds.
//
// If e is a constant greater than [route.LongestHold], messages from a source wait in the state layer instead, and each
// message's delay counts from its own arrival. Such a delay must be a top-level step of the route.
func (c *Chain) Delay(e route.Expression) *Chain {
	d, err := fixedDuration(e)
	c.add("delay", func(b builder) (route.Processor, error) { return processors.Delay(b.value(e)), err })
	if d > route.LongestHold {
		c.last().wait = d
	}
	return c
}

// fixedDuration returns the duration that e gives if e is a constant, and 0 otherwise.
func fixedDuration(e route.Expression) (time.Duration, error) {
	v, _ := lang.ConstantOf(e)
	return processors.Duration(v)
}

// Throttle limits how many exchanges pass in a period, or are in progress at the same time.
func (c *Chain) Throttle(o processors.Throttling) *Chain {
	return c.add("throttle", func(b builder) (route.Processor, error) {
		b.value(o.Max)
		b.check(o.Key)
		return processors.Throttle(o), nil
	})
}

// SampleEvery passes every nth exchange, and stops the others.
func (c *Chain) SampleEvery(n int) *Chain {
	return c.add("sample", func(builder) (route.Processor, error) { return processors.SampleEvery(n), atLeastOne(n) })
}

// SamplePeriod passes one exchange in each period, and stops the others.
func (c *Chain) SamplePeriod(period time.Duration) *Chain {
	return c.add("sample", func(builder) (route.Processor, error) { return processors.SamplePeriod(period), nil })
}

// Aggregate adds a copy of each exchange to a group. When a group is complete, its combined message goes through steps.
// The original exchange continues with the next step. See [processors.Aggregate].
func (c *Chain) Aggregate(o processors.Aggregation, steps *Chain) *Chain {
	return c.add("aggregate", func(b builder) (route.Processor, error) {
		o := o
		b.check(o.Key, o.Size, o.Timeout)
		b.fail(o.Strategy.Check())
		o.When = b.optional(o.When)
		longest, err := fixedDuration(o.Timeout)
		b.fail(err)
		return processors.Aggregate(b.Scope, o, longest, b.steps(steps))
	})
}

// Resequence collects a copy of each exchange, and sends the copies through steps in the order that o defines. The
// original exchange continues with the next step.
func (c *Chain) Resequence(o processors.Resequencing, steps *Chain) *Chain {
	return c.add("resequence", func(b builder) (route.Processor, error) {
		b.value(o.By)
		return processors.Resequence(b.Scope, o, b.steps(steps))
	})
}

// IdempotentConsumer runs steps only for the first exchange with each key. Every exchange then continues with the next
// step. See [processors.IdempotentConsumer].
func (c *Chain) IdempotentConsumer(o processors.Idempotence, steps *Chain) *Chain {
	return c.add("idempotentConsumer", func(b builder) (route.Processor, error) {
		b.value(o.Key)
		return processors.IdempotentConsumer(b.Scope, o, b.steps(steps))
	})
}

// Monitor lets m observe each exchange, which then continues with the next step. The alerts that m raises go through
// steps as separate messages. See package [monitor].
func (c *Chain) Monitor(m monitor.Monitor, steps *Chain) *Chain {
	if m == nil {
		return c.add("monitor", func(builder) (route.Processor, error) { return nil, errNil })
	}
	return c.add(m.Kind(), func(b builder) (route.Processor, error) { return m.Build(b.Scope, b.chain("alerts", steps, kindSteps)) })
}

// Saga runs steps as a participant in a saga. If the saga fails, its participants are compensated in reverse order.
// Wrap each action that can be undone in its own Saga, and nest those in one Saga that covers them all. See
// [processors.Saga].
func (c *Chain) Saga(o processors.SagaOptions, steps *Chain) *Chain {
	return c.add("saga", func(b builder) (route.Processor, error) {
		for _, e := range o.Options {
			b.value(e)
		}
		return processors.Saga(b.Scope, o, b.steps(steps), func(role, uri string) route.Processor {
			return b.chain(role, Steps().At(b.place).To(uri), kindSteps)
		})
	})
}
