package java

import (
	"errors"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

type (
	evaluation  struct{ error }
	undecodable struct{ error }
)

func (e evaluation) Unwrap() error  { return e.error }
func (e undecodable) Unwrap() error { return e.error }

// Evaluation marks err as the permanent failure of an expression. A redelivery policy still retries it, because the
// next attempt may see different headers.
func Evaluation(err error) error { return route.Permanent(evaluation{err}) }

// Undecodable marks a permanent error as coming from a step that unmarshals. Whatever its class, such an error is not
// redelivered, because the next attempt would read the same bytes. Other errors are returned unchanged.
func Undecodable(err error) error {
	if !route.IsPermanent(err) {
		return err
	}
	return undecodable{err}
}

// Lasts reports whether redelivering after err is pointless.
//
// That is true of most permanent errors, but not of a panic, a failed expression or an [Exception]. Those are marked
// permanent only so that Sakia does not retry them indefinitely. Routes from Camel expect a redelivery policy to apply
// to them. Lasts is always true for an error marked by [Undecodable].
func Lasts(err error) bool {
	return errors.As(err, new(undecodable)) || route.IsPermanent(err) &&
		!errors.As(err, new(*Exception)) && !errors.As(err, new(evaluation)) && !route.Internal(private.Key).Panicked(err)
}
