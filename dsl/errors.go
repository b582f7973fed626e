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

// Redeliver tries a failed step up to n more times, after delay each time, before giving up on it. An error
// that no try can mend is given up at once: see [processors.Redelivery].
func Redeliver(n int, delay time.Duration) HandlerOption {
	return func(h *processors.ErrorHandler) { h.Redelivery.Max, h.Redelivery.Delay = n, delay }
}

// Backoff makes each wait of [Redeliver] so many times the last, up to longest.
func Backoff(multiplier float64, longest time.Duration) HandlerOption {
	return func(h *processors.ErrorHandler) { h.Redelivery.Multiplier, h.Redelivery.MaxDelay = multiplier, longest }
}

// UseOriginal gives up the message as it entered the route, and not as it was when its step failed.
func UseOriginal() HandlerOption {
	return func(h *processors.ErrorHandler) { h.Restore = processors.OriginalMessage }
}

// A handler is an error handler that has not been built yet.
type handler struct {
	place, deadLetter string
	options           []HandlerOption
	none              bool
}

// DeadLetterChannel sends an exchange whose step has failed to uri, and lets the lane go on. It covers the
// whole route, wherever it stands in the chain. Without it a failed step is retried until it passes,
// and its lane waits.
func (c *Chain) DeadLetterChannel(uri string, options ...HandlerOption) *Chain {
	c.rules.handler = &handler{place: c.rule("DeadLetter"), deadLetter: uri, options: options}
	if uri == "" {
		c.mistakes = append(c.mistakes, route.At(c.rules.handler.place, errors.New("the dead letter channel has no URI")))
	}
	return c
}

// ErrorHandler is [Chain.DeadLetterChannel] with no endpoint: after the redeliveries a caller gets the error.
func (c *Chain) ErrorHandler(options ...HandlerOption) *Chain {
	c.rules.handler = &handler{place: c.rule("ErrorHandler"), options: options}
	return c
}

// NoErrorHandler passes a step's error to the route's caller, or to its middleware. If that leaves
// it unhandled, the message is routed again from its first step. For middleware see also [Chain.AsHandler].
func (c *Chain) NoErrorHandler() *Chain {
	c.rules.handler = &handler{place: c.rule("NoErrorHandler"), none: true}
	return c
}

// Catch starts the steps for the errors that match, or for all. [Chain.Try] and [Chain.OnException] take it.
func Catch(on ...processors.Matcher) *Chain { return &Chain{kind: kindCatch, on: on, place: caller(1)} }

// Finally starts the steps that a [Chain.Try] runs last, failed or not.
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

// Handled ends the routing without an error, after the steps.
func Handled() ExceptionOption { return func(o *processors.OnException) { o.Handled = Constant(true) } }

// Continued goes on with the step after the one that failed.
func Continued() ExceptionOption {
	return func(o *processors.OnException) { o.Continued = Constant(true) }
}

// Retry tries the failed step again first.
func Retry(r processors.Redelivery) ExceptionOption {
	return func(o *processors.OnException) { o.Redelivery = &r }
}

type clause struct {
	catch   *Chain
	options []ExceptionOption
}

// OnException sends an exchange whose error catch picks through its steps, in the place of the dead
// letter channel. With neither [Handled] nor [Continued] the failure then stands.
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
			u, _ := route.ParseURI(r.handler.deadLetter) // send reports any mistake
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

// Try runs steps, and gives their failure to the first [Catch] that fits. A [Finally] may come last.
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

// Transacted commits the sql: statements of steps together or not at all. See [processors.Transacted].
func (c *Chain) Transacted(steps *Chain) *Chain {
	c.add("transacted", func(b builder) (route.Processor, error) {
		return processors.Transacted(b.steps(steps)), nil
	}).last().bare = true
	return c
}

// ThrowException fails every exchange with an error of a Java class, whose text is a [Simple] template. Go code
// can as well return an error of its own.
func (c *Chain) ThrowException(class, message string) *Chain {
	return c.add("throwException", func(b builder) (route.Processor, error) {
		text, err := lang.Simple(message)
		b.fail(err)
		return processors.ThrowException(class, text)
	})
}

// CircuitBreaker stops calling steps that keep failing, for a while. The fallback, which may be nil,
// gets the exchanges that fail or are turned away.
func (c *Chain) CircuitBreaker(o processors.Breaker, steps, fallback *Chain) *Chain {
	return c.add("circuitBreaker", func(b builder) (route.Processor, error) {
		guarded, instead := b.steps(steps), route.Processor(nil)
		if fallback != nil {
			instead = b.chain("fallback", fallback, kindSteps)
		}
		return processors.CircuitBreaker(o, guarded, instead)
	})
}
