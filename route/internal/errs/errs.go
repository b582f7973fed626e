// Package errs has the kinds of error that the engine tells apart, for package route and the packages below it.
package errs

import (
	"errors"
	"strings"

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
