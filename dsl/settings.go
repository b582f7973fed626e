package dsl

import (
	"fmt"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route"
)

// ID names the route. The name shows in logs, and is part of the default name of its Kafka consumer
// group or RabbitMQ queue, so keep it once the route has run. The default is the channel's name.
func (c *Chain) ID(id string) *Chain {
	c.setting("ID")
	c.id = id
	return c
}

// NoAutoStartup keeps the route from starting until the control bus starts it, as Camel's autoStartup: false does.
func (c *Chain) NoAutoStartup() *Chain {
	c.setting("Stopped")
	c.stopped = true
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

// setting notes the use of a method that only a route has.
func (c *Chain) setting(method string) {
	place := c.here()
	if c.kind != kindRoute {
		c.mistakes = append(c.mistakes, route.At(place, fmt.Errorf("%s belongs on the route, not on nested steps", method)))
	}
}
