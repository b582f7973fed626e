package route

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// errAbandoned ends work that the engine gives up at a shutdown or a rebalance. The message is left
// unacknowledged, so it is no failure and no error handler sees it.
var errAbandoned = errors.New("abandoned before it finished")

// Abandoned reports whether err only means that the engine gave the work up.
func Abandoned(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, errAbandoned))
}

// Permanent marks an error that lies in the message itself, such as its size, and that no retry
// will mend. A blocking tap counts such a copy as failed instead of waiting.
func Permanent(err error) error { return permanentError{err} }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// unavailableError is a send that failed for a reason outside the message.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// Failure is the error of one step.
type Failure struct {
	// Route and Step name the place.
	Route, Step string
	// Attempts counts how often the step has run.
	Attempts int
	// Err is the step's latest error.
	Err error

	step    Processor
	turn    *turn        // the exchange's, at the step
	handler ErrorHandler // the one that has had its chance
}

func (f *Failure) Error() string { return fmt.Sprintf("route %s: %s: %v", f.Route, f.Step, f.Err) }

// Unwrap returns the step's error.
func (f *Failure) Unwrap() error { return f.Err }

// Unavailable reports whether the step was a send that failed for a reason outside the message.
func (f *Failure) Unavailable() bool { return errors.As(f.Err, new(unavailableError)) }

// Retry runs the failed step again. It returns nil, or f brought up to date.
func (f *Failure) Retry(ctx context.Context, ex *Exchange) error {
	defer func(h ErrorHandler) { ex.onError = h }(ex.onError)
	ex.onError = f.handler
	f.Attempts++
	if err := Try(ctx, f.step, ex); err != nil {
		f.Err = err
		return f
	}
	return nil
}

// Divert makes ex the dead letter of this failure: brokers get the failure in its headers, and
// expressions see it as Camel's exception property.
func (f *Failure) Divert(ex *Exchange) {
	ex.failure, ex.flaw = f, nil
	ex.Properties()["CamelExceptionCaught"] = f.Err
}

// ErrorHeader carries the text of a dead letter's error.
const ErrorHeader = "sakia_error"

func (f *Failure) headers() Headers {
	if f == nil {
		return nil
	}
	const longest = 1024
	text := f.Err.Error()
	return Headers{
		{"sakia_failed_route", f.Route},
		{"sakia_failed_step", f.Step},
		{"sakia_attempts", strconv.Itoa(f.Attempts)},
		{ErrorHeader, strings.ToValidUTF8(text[:min(len(text), longest)], "")},
	}
}

// ErrorHandler decides what becomes of an exchange whose step has failed. If Handle returns nil the
// route goes on with the next step, unless the exchange has been stopped. The engine compares
// handlers, so use a pointer or another comparable type.
type ErrorHandler interface {
	Handle(ctx context.Context, ex *Exchange, f *Failure) error
}

// NoErrorHandler passes every error up: to the route's caller, or to Watermill's middleware.
func NoErrorHandler() ErrorHandler { return passUp{} }

type passUp struct {
	// handling is set while a handler runs. Routes that it calls then bring no handler of their own,
	// or a dead letter route that fails would be sent to itself.
	handling bool
}

func (passUp) Handle(_ context.Context, _ *Exchange, f *Failure) error { return f }

// retryInPlace is the handler of a route that has none and no caller to tell.
type retryInPlace struct{}

func (retryInPlace) Handle(ctx context.Context, ex *Exchange, f *Failure) error {
	return Persist(ctx, ex, f, func() error { return f.Retry(ctx, ex) })
}

// fail gives a step's error to the handler in force. The innermost step gets it first, so that only
// that one is retried.
func (s *Sequence) fail(ctx context.Context, ex *Exchange, step Step, err error) error {
	if Abandoned(ctx, err) {
		return err
	}
	handler, t := ex.onError, ex.turn
	f := &Failure{Route: s.route, Step: step.Name, Attempts: 1, Err: err, step: step, turn: t, handler: handler}
	if inner, ok := errors.AsType[*Failure](err); ok {
		if inner.handler == handler {
			return err
		}
		f.Route, f.Step, f.Err = inner.Route, inner.Step, inner.Err
	}
	if handler == nil {
		return f
	}
	defer func() { ex.onError, ex.turn = handler, t }()
	ex.onError, ex.turn = passUp{handling: true}, nil
	return handler.Handle(ctx, ex, f)
}
