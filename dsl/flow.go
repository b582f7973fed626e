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

// Step is a [Chain.Pipeline] with an ID, which its steps see as ${stepId}.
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

// Loop runs steps again and again, as o says. Its own Steps are not used.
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

// Threads runs steps for up to n exchanges of a lane at once. What they send has no order.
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

// Delay makes each exchange wait, and its lane with it. e gives a duration or milliseconds. If that
// is a constant above [route.LongestHold], a source's messages wait in the state layer instead, each
// from its own arrival.
func (c *Chain) Delay(e route.Expression) *Chain {
	d, err := fixedDuration(e)
	c.add("delay", func(b builder) (route.Processor, error) { return processors.Delay(b.value(e)), err })
	if d > route.LongestHold {
		c.last().wait = d
	}
	return c
}

// fixedDuration returns the duration that e always gives, or 0.
func fixedDuration(e route.Expression) (time.Duration, error) {
	v, _ := lang.ConstantOf(e)
	return processors.Duration(v)
}

// Throttle limits how many exchanges pass.
func (c *Chain) Throttle(o processors.Throttling) *Chain {
	return c.add("throttle", func(b builder) (route.Processor, error) {
		b.value(o.Max)
		b.check(o.Key)
		return processors.Throttle(o), nil
	})
}

// SampleEvery lets every nth exchange go on, and stops the others.
func (c *Chain) SampleEvery(n int) *Chain {
	return c.add("sample", func(builder) (route.Processor, error) { return processors.SampleEvery(n), atLeastOne(n) })
}

// SamplePeriod lets one exchange go on in each period, and stops the others.
func (c *Chain) SamplePeriod(period time.Duration) *Chain {
	return c.add("sample", func(builder) (route.Processor, error) { return processors.SamplePeriod(period), nil })
}

// Aggregate gathers a copy of each exchange in a group, which takes steps once it is complete. The
// exchange itself goes on. See [processors.Aggregate].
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

// Resequence keeps a copy of each exchange, which takes steps in the order that o gives. The exchange
// itself goes on.
func (c *Chain) Resequence(o processors.Resequencing, steps *Chain) *Chain {
	return c.add("resequence", func(b builder) (route.Processor, error) {
		b.value(o.By)
		return processors.Resequence(b.Scope, o, b.steps(steps))
	})
}

// IdempotentConsumer runs steps for the first exchange with each key. Then every exchange goes on. See
// [processors.IdempotentConsumer].
func (c *Chain) IdempotentConsumer(o processors.Idempotence, steps *Chain) *Chain {
	return c.add("idempotentConsumer", func(b builder) (route.Processor, error) {
		b.value(o.Key)
		return processors.IdempotentConsumer(b.Scope, o, b.steps(steps))
	})
}

// Monitor notes each exchange, which then goes on. What m finds goes through steps, as messages of
// their own. See package [monitor].
func (c *Chain) Monitor(m monitor.Monitor, steps *Chain) *Chain {
	if m == nil {
		return c.add("monitor", func(builder) (route.Processor, error) { return nil, errNil })
	}
	return c.add(m.Kind(), func(b builder) (route.Processor, error) { return m.Build(b.Scope, b.chain("alerts", steps, kindSteps)) })
}

// Saga runs steps as a part of a saga, whose participants are compensated in reverse if it fails. Give each action that
// can be undone a Saga of its own, within the one that covers them all. See [processors.Saga].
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
