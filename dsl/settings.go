package dsl

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route"
)

// ID names the route. The ID appears in logs, and is part of the default name of the route's Kafka consumer group or
// RabbitMQ queue, so do not change it once the route has run. The default is the name of the source channel.
func (c *Chain) ID(id string) *Chain {
	c.setting("ID")
	c.id = id
	return c
}

// NoAutoStartup keeps the route from starting until the control bus starts it, as Camel's autoStartup: false does.
func (c *Chain) NoAutoStartup() *Chain {
	c.setting("NoAutoStartup")
	c.stopped = true
	return c
}

// Observer makes the route receive every message of its channel without taking messages away from other consumers. On
// Kafka, the route reads as the consumer group named subscription, starting at the oldest record. On RabbitMQ, it reads
// through a queue of that name.
func (c *Chain) Observer(subscription string) *Chain {
	c.setting("Observer")
	c.subscription = subscription
	return c
}

// Use wraps the route's handler in Watermill middleware. The route still handles its own failures: a failed step is
// retried on its own, or goes to the route's error handler. Middleware such as Retry, PoisonQueue and Recoverer
// therefore sees no errors, and no middleware sees produced messages. If you need either, use [Chain.AsHandler].
func (c *Chain) Use(middleware ...message.HandlerMiddleware) *Chain {
	return c.use(c.setting("Use"), middleware)
}

// AsHandler runs the route as an ordinary Watermill handler. The handler is wrapped in the given middleware, in any
// middleware from [Chain.Use], and in the middleware of the Router on which the route is mounted.
//
// Middleware receives the messages of a lane one at a time. It sees a step's error or panic, unless one of the route's
// error handlers has handled it. If middleware returns the error or calls the handler again, the whole route runs
// again, and repeats the sends of earlier steps.
//
// A final send to Kafka, RabbitMQ or a Watermill Publisher becomes a produced message, which is published after the
// middleware has returned. A send is final if it is the last step of the route, or of a branch or split that ends the
// route.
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

// setting records an error unless c is a route. It returns the source location of the call.
func (c *Chain) setting(method string) string {
	place := c.here()
	if c.kind != kindRoute {
		c.mistakes = append(c.mistakes, route.At(place, fmt.Errorf("%s belongs on the route, not on nested steps", method)))
	}
	return place
}
