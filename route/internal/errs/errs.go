// Package errs has the kinds of error that the engine tells apart, for package route and the packages below it.
package errs

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/option"
)

var (
	// ErrAbandoned ends work that the engine gives up at a shutdown or a rebalance. The message is left
	// unacknowledged, so it is no failure and no error handler sees it.
	ErrAbandoned = errors.New("abandoned before it finished")
	// ErrNoAnswer is the error of a wait for a server that has run out of time.
	ErrNoAnswer = errors.New("no answer")
	// ErrNotFound is the error of a command for something that is not there.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is the error of a command that is wrong in itself.
	ErrInvalid = errors.New("invalid")
)

// Within calls f with a time limit. If f fails for that limit, the error is [ErrNoAnswer], from the server named.
func Within(ctx context.Context, patience time.Duration, server string, f func(context.Context) error) error {
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := f(brief)
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w within %v", server, ErrNoAnswer, patience)
	}
	return err
}

// Permanent marks an error that lies in the message itself.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether [Permanent] has marked err.
func IsPermanent(err error) bool { return errors.As(err, new(permanentError)) }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Invalid returns [ErrInvalid] with the text of err.
func Invalid(err error) error { return refusal{err, ErrInvalid} }

// NotFound returns [ErrNotFound] with the text of err.
func NotFound(err error) error { return refusal{err, ErrNotFound} }

type refusal struct {
	error
	kind error
}

func (r refusal) Is(target error) bool { return target == r.kind }

// Find returns the one with a name, or else [ErrNotFound] with the nearest name.
func Find[T any](kind, name string, all []T, nameOf func(T) string) (found T, err error) {
	names := make([]string, len(all))
	for i, each := range all {
		if names[i] = nameOf(each); names[i] == name {
			return each, nil
		}
	}
	return found, NotFound(option.Unknown(kind, name, names))
}

// Brief returns as much of an error's text as fits in a header or a status.
func Brief(err error) string {
	const longest = 1024
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}

// Frozen returns the text that err has now, for another goroutine, since a step's failure changes with each try.
func Frozen(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(Brief(err))
}

// Map applies f to each of the errors joined in err, so that each keeps a line of its own.
func Map(err error, f func(error) error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if err == nil {
		return nil
	} else if !ok {
		return f(err)
	}
	var errs []error
	for _, each := range joined.Unwrap() {
		errs = append(errs, Map(each, f))
	}
	return errors.Join(errs...)
}

// Withheld takes the place of confidential text.
const Withheld = "(withheld, since it may quote a message; the role operate sees it)"

// Confidential marks an error whose text may quote a message.
func Confidential(err error) error { return confidentialError{err} }

// A stepError is the failure of a step. Its cause is confidential, unless that is the fault of a destination.
type stepError interface {
	Unwrap() error
	Unavailable() bool
}

type confidentialError struct{ error }

func (e confidentialError) Unwrap() error { return e.error }

// Public returns the text of err, up to where it becomes confidential.
func Public(err error) string {
	text := err.Error()
	if at := confidentialFrom(text, err); at < len(text) {
		return text[:at] + Withheld
	}
	return text
}

func confidentialFrom(text string, err error) int {
	at := len(text)
	switch err := err.(type) { //nolint:errorlint // it visits each of the wrapped errors itself
	case nil:
	case confidentialError:
		at = max(strings.Index(text, err.Error()), 0)
	case stepError:
		if at = confidentialFrom(text, err.Unwrap()); !err.Unavailable() {
			at = max(strings.Index(text, err.Unwrap().Error()), 0)
		}
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			at = min(at, confidentialFrom(text, each))
		}
	default:
		at = confidentialFrom(text, errors.Unwrap(err))
	}
	return at
}

// ErrStreamed is raised as a panic, since the methods that read a body have no error to return, and
// an empty body in its place could be sent on.
var ErrStreamed = errors.New("the message is above the size limit, so only a streaming split can read it")

// Guarded runs f, and returns a panic in it as an error.
func Guarded(f func() error) (err error) {
	defer CatchPanic(&err)
	return f()
}

// CatchPanic turns a panic into an error, when it is deferred.
func CatchPanic(err *error) {
	if v := recover(); v == ErrStreamed { //nolint:errorlint // it is never wrapped
		*err = Permanent(ErrStreamed)
	} else if v != nil {
		*err = Permanent(&Panic{v, fmt.Errorf("panic%s: %w", panicSite(), Confidential(fmt.Errorf("%v", v)))})
	}
}

// Panic is the error of code that has panicked.
type Panic struct {
	Value any
	error
}

// Unwrap returns the text, with its place.
func (p *Panic) Unwrap() error { return p.error }

// panicSite finds the code that panicked, from within the deferred function that recovers.
func panicSite() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime") {
			return fmt.Sprintf(" at %s:%d", frame.File, frame.Line)
		}
	}
	return ""
}
