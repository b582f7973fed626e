package route

import (
	"errors"
	"strings"
)

// withheld takes the place of confidential text.
const withheld = "(withheld, since it may quote a message; the role operate sees it)"

// Confidential marks an error whose text may quote a message, for [Scope.Report]. The admin API keeps
// such text from viewers. The error of a step counts as confidential without this, unless it is a
// destination's fault.
func Confidential(err error) error { return confidentialError{err} }

type confidentialError struct{ error }

func (e confidentialError) Unwrap() error { return e.error }

// public returns the text of err, up to where it becomes confidential.
func public(err error) string {
	text := err.Error()
	if at := confidentialFrom(text, err); at < len(text) {
		return text[:at] + withheld
	}
	return text
}

func confidentialFrom(text string, err error) int {
	at := len(text)
	switch err := err.(type) { //nolint:errorlint // it visits each of the wrapped errors itself
	case nil:
	case confidentialError:
		at = max(strings.Index(text, err.Error()), 0)
	case *Failure:
		if at = confidentialFrom(text, err.Err); !err.Unavailable() {
			at = max(strings.Index(text, err.Err.Error()), 0)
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

// public returns the step's error for a viewer.
func (f *Failure) public() string {
	if !f.Unavailable() {
		return withheld
	}
	return brief(errors.New(public(f.Err)))
}
