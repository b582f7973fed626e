package dsl

import (
	"fmt"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// ID names the route. The name shows in logs, and is part of the default name of its Kafka consumer
// group or RabbitMQ queue, so keep it once the route has run. The default is the channel's name.
func (c *Chain) ID(id string) *Chain {
	c.setting("ID")
	c.id = id
	return c
}

// Observer makes the route read all of its channel without taking anything from other readers: as
// a Kafka consumer group of that name which starts at the oldest record, or through a RabbitMQ queue
// of that name.
func (c *Chain) Observer(subscription string) *Chain {
	c.setting("Observer")
	c.subscription = subscription
	return c
}

// Use wraps the route's handler in Watermill middleware. Middleware sees a step's error only if the
// route has [Chain.NoErrorHandler].
func (c *Chain) Use(middleware ...message.HandlerMiddleware) *Chain {
	c.setting("Use")
	c.middleware = append(c.middleware, middleware...)
	return c
}

// DeadLetterOption configures a dead letter channel.
type DeadLetterOption func(*processors.DeadLetter)

// Redeliver tries a failed step up to n more times, after delay each time, before giving up on it.
func Redeliver(n int, delay time.Duration) DeadLetterOption {
	return func(d *processors.DeadLetter) { d.Redeliveries, d.Delay = n, delay }
}

// DeadLetter sends an exchange whose step has failed to uri, and lets the lane go on. It covers the
// whole route, wherever it stands in the chain. Without it a failed step is retried until it passes,
// and its lane waits.
func (c *Chain) DeadLetter(uri string, options ...DeadLetterOption) *Chain {
	place := c.setting("DeadLetter")
	c.onError = func(s *route.Scope) (route.ErrorHandler, error) {
		to, err := send(s.At(place), uri, false)
		d := &processors.DeadLetter{To: to}
		for _, apply := range options {
			apply(d)
		}
		return d, route.At(place, err)
	}
	return c
}

// NoErrorHandler passes a step's error to the route's caller, or to its middleware. If that leaves
// it unhandled, the message is routed again from its first step.
func (c *Chain) NoErrorHandler() *Chain {
	c.setting("NoErrorHandler")
	c.onError = func(*route.Scope) (route.ErrorHandler, error) { return route.NoErrorHandler(), nil }
	return c
}

// setting notes the use of a method that only a route has, and returns its place.
func (c *Chain) setting(method string) string {
	place := c.here()
	if c.kind != kindRoute {
		c.mistakes = append(c.mistakes, route.At(place, fmt.Errorf("%s belongs on the route, not on nested steps", method)))
	}
	return place
}
