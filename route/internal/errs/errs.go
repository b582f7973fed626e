// Package errs defines the kinds of error that the engine distinguishes, for package route and the packages below it.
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
	// ErrAbandoned ends work that the engine abandons at a shutdown or a rebalance. The message is left unacknowledged,
	// so this is not a failure and no error handler sees it.
	ErrAbandoned = errors.New("abandoned before it finished")
	// ErrNoAnswer is returned when a wait for a server times out.
	ErrNoAnswer = errors.New("no answer")
	// ErrNotFound is returned for a command whose target does not exist.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is returned for a malformed command.
	ErrInvalid = errors.New("invalid")
)

// Within calls f with a timeout. If f fails because the timeout expired, the error wraps [ErrNoAnswer] and names the
// server.
func Within(ctx context.Context, timeout time.Duration, server string, f func(context.Context) error) error {
	brief, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := f(brief)
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w within %v", server, ErrNoAnswer, timeout)
	}
	return err
}

// Permanent marks an error as caused by the message itself, so that retrying cannot fix it.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether [Permanent] has marked err.
func IsPermanent(err error) bool { return errors.As(err, new(permanentError)) }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Invalid returns an error with the text of err that matches [ErrInvalid].
func Invalid(err error) error { return refusal{err, ErrInvalid} }

// NotFound returns an error with the text of err that matches [ErrNotFound].
func NotFound(err error) error { return refusal{err, ErrNotFound} }

type refusal struct {
	error
	kind error
}

func (r refusal) Is(target error) bool { return target == r.kind }

// Find returns the element of all that has the given name. If there is none, it returns [ErrNotFound] with a suggestion
// of the closest name.
func Find[T any](kind, name string, all []T, nameOf func(T) string) (found T, err error) {
	names := make([]string, len(all))
	for i, each := range all {
		if names[i] = nameOf(each); names[i] == name {
			return each, nil
		}
	}
	return found, NotFound(option.Unknown(kind, name, names))
}

// Brief returns an error's text, truncated to fit in a header or a status.
func Brief(err error) string {
	const longest = 1024
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}

// Frozen returns a snapshot of err's text that is safe to pass to another goroutine. A step's failure is modified by
// each attempt, so it cannot be passed itself.
func Frozen(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(Brief(err))
}

// Map applies f separately to each of the errors joined in err, so that each remains on its own line.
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

// Withheld is shown instead of confidential text.
const Withheld = "(withheld, since it may quote a message; the role operate sees it)"

// Confidential marks an error whose text may quote a message.
func Confidential(err error) error { return confidentialError{err} }

// A stepError is the failure of a step. Its cause is confidential, unless the cause is an unavailable destination.
type stepError interface {
	Unwrap() error
	Unavailable() bool
}

type confidentialError struct{ error }

func (e confidentialError) Unwrap() error { return e.error }

// Public returns the text of err, with everything from the first confidential part onwards replaced by [Withheld].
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

// ErrStreamed is raised as a panic when a step reads a streamed body. The methods that read a body cannot return an
// error, and if they returned an empty body instead, the route might send it on.
var ErrStreamed = errors.New("the message is above the size limit, so only a streaming split can read it")

// Guarded runs f, and returns a panic in it as an error.
func Guarded(f func() error) (err error) {
	defer CatchPanic(&err)
	return f()
}

// CatchPanic recovers from a panic and stores it in err as a permanent error. It must be deferred directly.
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

// Unwrap returns an error that describes the panic and its location.
func (p *Panic) Unwrap() error { return p.error }

// panicSite returns the file and line of the code that panicked. It must be called from the deferred function that
// recovers.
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
