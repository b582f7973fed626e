package dsl

import (
	"errors"
	"slices"
	"time"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// HandlerOption configures an error handler.
type HandlerOption func(*processors.ErrorHandler)

// Redeliver retries a failed step up to n times, and waits for delay before each retry. An error that a retry cannot
// fix is not retried: see [processors.Redelivery].
func Redeliver(n int, delay time.Duration) HandlerOption {
	return func(h *processors.ErrorHandler) { h.Redelivery.Max, h.Redelivery.Delay = n, delay }
}

// Backoff multiplies the delay of [Redeliver] by multiplier after each retry, up to longest.
func Backoff(multiplier float64, longest time.Duration) HandlerOption {
	return func(h *processors.ErrorHandler) { h.Redelivery.Multiplier, h.Redelivery.MaxDelay = multiplier, longest }
}

// UseOriginal makes the error handler use the message as it entered the route, instead of as it was when the step
// failed.
func UseOriginal() HandlerOption {
	return func(h *processors.ErrorHandler) { h.Restore = processors.OriginalMessage }
}

// A handler is an error handler that has not been built yet.
type handler struct {
	place, deadLetter string
	options           []HandlerOption
	none              bool
}

// DeadLetterChannel sends an exchange whose step has failed to uri, so that later messages of its lane can continue. It
// applies to the whole route, wherever it appears in the chain. Without it, a failed step is retried until it succeeds,
// and the lane waits.
func (c *Chain) DeadLetterChannel(uri string, options ...HandlerOption) *Chain {
	c.rules.handler = &handler{place: c.rule("DeadLetterChannel"), deadLetter: uri, options: options}
	if uri == "" {
		c.mistakes = append(c.mistakes, route.At(c.rules.handler.place, errors.New("the dead letter channel has no URI")))
	}
	return c
}

// ErrorHandler is like [Chain.DeadLetterChannel] without a dead letter endpoint. When the retries are exhausted, the
// error is returned to the route's caller.
func (c *Chain) ErrorHandler(options ...HandlerOption) *Chain {
	c.rules.handler = &handler{place: c.rule("ErrorHandler"), options: options}
	return c
}

// NoErrorHandler passes a step's error to the route's caller, or to its middleware. If neither handles the error, the
// message is routed again from the first step. For middleware, see also [Chain.AsHandler].
func (c *Chain) NoErrorHandler() *Chain {
	c.rules.handler = &handler{place: c.rule("NoErrorHandler"), none: true}
	return c
}

// Catch starts the steps that handle the errors that match on, or all errors if on is empty. Pass the chain to
// [Chain.Try] or [Chain.OnException].
func Catch(on ...processors.Matcher) *Chain { return &Chain{kind: kindCatch, on: on, place: caller(1)} }

// Finally starts the steps that a [Chain.Try] runs last, whether or not there was an error.
func Finally() *Chain { return &Chain{kind: kindFinally, place: caller(1)} }

// OnWhen limits a [Catch] to the exchanges that match cond.
func (c *Chain) OnWhen(cond route.Expression) *Chain {
	if c.when = cond; c.kind != kindCatch {
		c.mistakes = append(c.mistakes, route.At(caller(1), errors.New("OnWhen belongs on a Catch")))
	}
	return c
}

// ExceptionOption configures what [Chain.OnException] does.
type ExceptionOption func(*processors.OnException)

// Handled ends the routing without an error, after the clause's steps have run.
func Handled() ExceptionOption { return func(o *processors.OnException) { o.Handled = Constant(true) } }

// Continued resumes the route at the step after the one that failed.
func Continued() ExceptionOption {
	return func(o *processors.OnException) { o.Continued = Constant(true) }
}

// Retry retries the failed step as r describes, before the clause's steps run.
func Retry(r processors.Redelivery) ExceptionOption {
	return func(o *processors.OnException) { o.Redelivery = &r }
}

type clause struct {
	catch   *Chain
	options []ExceptionOption
}

// OnException handles the errors that catch matches. The exchange goes through catch's steps instead of to the dead
// letter channel. Unless [Handled] or [Continued] is given, the exchange still counts as failed afterwards.
func (c *Chain) OnException(catch *Chain, options ...ExceptionOption) *Chain {
	c.rule("OnException")
	c.rules.clauses = append(c.rules.clauses, clause{catch, options})
	return c
}

func (r rules) errorHandler(b builder) route.ErrorHandler {
	switch {
	case r.handler == nil && r.clauses == nil:
		return nil
	case r.handler != nil && r.handler.none:
		return route.NoErrorHandler()
	}
	h := &processors.ErrorHandler{}
	if r.handler != nil {
		apply(b.at(r.handler.place), h, r.handler.options)
		if r.handler.deadLetter != "" {
			to := b.at(r.handler.place).rule("dead letter")
			to.Scope = to.Within("to " + label(r.handler.deadLetter))
			u, _ := route.ParseURI(r.handler.deadLetter) // send reports an invalid URI
			to.DeadLetter(u)
			h.DeadLetter = route.Internal(private.Key).Counted(to.Step(to.send(r.handler.deadLetter, false)))
		}
	}
	for _, c := range r.clauses {
		if steps := b.rule("on exception").each(c.catch, kindCatch); c.catch != nil {
			h.Clauses = append(h.Clauses, c.build(b.at(c.catch.place), steps))
		}
	}
	if h.Restore != 0 || slices.ContainsFunc(h.Clauses, func(o processors.OnException) bool { return o.Restore != 0 }) {
		b.KeepOriginals()
	}
	return h
}

func (c clause) build(b builder, steps []route.Step) processors.OnException {
	o := processors.OnException{On: c.catch.on, When: b.optional(c.catch.when)}
	apply(b, &o, c.options)
	if o.Handled, o.Continued = b.optional(o.Handled), b.optional(o.Continued); steps != nil {
		o.Steps = b.Sequence(steps...)
	}
	if o.Redelivery != nil {
		own := *o.Redelivery
		own.While, o.Redelivery = b.optional(own.While), &own
	}
	b.fail(o.Check())
	return o
}

// Try runs steps, and passes an error from them to the first [Catch] that matches. The last clause may be a [Finally].
// See [processors.Try].
func (c *Chain) Try(steps *Chain, clauses ...*Chain) *Chain {
	c.add("doTry", func(b builder) (route.Processor, error) {
		tried := b.steps(steps)
		var catches []processors.Catch
		var finally route.Processor
		for i, clause := range clauses {
			if clause != nil && clause.kind == kindFinally && i == len(clauses)-1 {
				finally = b.chain("finally", clause, kindFinally)
			} else if steps := b.chain("catch", clause, kindCatch); clause != nil {
				catches = append(catches, processors.Catch{On: clause.on, When: b.at(clause.place).optional(clause.when), Steps: steps})
			}
		}
		return processors.Try(tried, catches, finally)
	}).last().bare = true
	return c
}

// Transacted runs the sql: statements in steps in one transaction. See [processors.Transacted].
func (c *Chain) Transacted(steps *Chain) *Chain {
	c.add("transacted", func(b builder) (route.Processor, error) {
		return processors.Transacted(b.steps(steps)), nil
	}).last().bare = true
	return c
}

// ThrowException fails every exchange with an error of the given Java class. message is a [Simple] template. A Go step
// can simply return its own error instead.
func (c *Chain) ThrowException(class, message string) *Chain {
	return c.add("throwException", func(b builder) (route.Processor, error) {
		text, err := lang.Simple(message)
		b.fail(err)
		return processors.ThrowException(class, text)
	})
}

// CircuitBreaker runs steps, and stops calling them for a while if they keep failing. The fallback, which may be nil,
// receives the exchanges that fail or that the open breaker rejects.
func (c *Chain) CircuitBreaker(o processors.Breaker, steps, fallback *Chain) *Chain {
	return c.add("circuitBreaker", func(b builder) (route.Processor, error) {
		guarded, instead := b.steps(steps), route.Processor(nil)
		if fallback != nil {
			instead = b.chain("fallback", fallback, kindSteps)
		}
		return processors.CircuitBreaker(o, guarded, instead)
	})
}
