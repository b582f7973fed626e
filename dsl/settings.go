package dsl

import (
	"errors"
	"fmt"
	"slices"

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

// Use wraps the route's handler in Watermill middleware, and leaves failures to the route: a step that fails is retried
// alone, or goes to the route's error handler. Retry, PoisonQueue, Recoverer and the like therefore see no error, and no
// middleware sees produced messages. For those use [Chain.AsHandler].
func (c *Chain) Use(middleware ...message.HandlerMiddleware) *Chain {
	return c.use(c.setting("Use"), middleware)
}

// AsHandler runs the route as a stock Watermill handler within this middleware, any from [Chain.Use], and that of a Router
// which it is mounted on.
//
// Middleware gets one message of a lane at a time. It gets a step's own error or panic, unless an error handler of the route
// has dealt with that. If it passes the error on, or calls the handler again, the whole route runs again, and so repeats
// what earlier steps have sent. A send to Kafka, RabbitMQ or a Watermill Publisher that ends the route, or a branch or a
// split that does, is a produced message: it is made after the middleware has returned.
func (c *Chain) AsHandler(middleware ...message.HandlerMiddleware) *Chain {
	c.asHandler = true
	return c.use(c.setting("AsHandler"), middleware)
}

func (c *Chain) use(place string, middleware []message.HandlerMiddleware) *Chain {
	if slices.ContainsFunc(middleware, func(m message.HandlerMiddleware) bool { return m == nil }) {
		c.mistakes = append(c.mistakes, route.At(place, errors.New("a middleware is nil")))
	}
	c.middleware = append(c.middleware, middleware...)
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
