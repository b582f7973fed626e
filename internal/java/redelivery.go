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

// Evaluation marks the error of an expression. It is the message's fault, but the next try may see other headers.
func Evaluation(err error) error { return route.Permanent(evaluation{err}) }

// Undecodable marks the error of a step that unmarshals. Whatever its class, the next try would get the same bytes.
func Undecodable(err error) error {
	if !route.IsPermanent(err) {
		return err
	}
	return undecodable{err}
}

// Lasts reports whether a redelivery would be in vain. Some errors are permanent only in that nothing should wait for them
// to pass: a panic, an expression, and what Camel's own steps throw. Routes from Camel count on the redelivery of those.
func Lasts(err error) bool {
	return errors.As(err, new(undecodable)) || route.IsPermanent(err) &&
		!errors.As(err, new(*Exception)) && !errors.As(err, new(evaluation)) && !route.Internal(private.Key).Panicked(err)
}
