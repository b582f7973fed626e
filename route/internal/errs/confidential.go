package errs

import (
	"errors"
	"strings"
)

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
