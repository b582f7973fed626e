package processors

import (
	"context"
	"errors"
	"math"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Matcher picks the errors that a handler, a catch or a failover is for.
type Matcher struct {
	distance func(error) (int, bool)
	mistake  error
}

// Is matches the errors for which [errors.Is] holds.
func Is(target error) Matcher {
	if target == nil {
		return Matcher{}
	}
	return Matcher{distance: func(err error) (int, bool) { return 0, errors.Is(err, target) }}
}

// As matches the errors for which [errors.As] holds.
func As[E error]() Matcher {
	return Matcher{distance: func(err error) (int, bool) { _, ok := errors.AsType[E](err); return 0, ok }}
}

// Exception matches the errors that Camel would have as a Java class or one that extends it. A
// send that fails is a java.io.IOException, and an error of Go code a java.lang.RuntimeException.
func Exception(class string) Matcher {
	return Matcher{func(err error) (int, bool) { return java.Distance(class, err) }, java.CheckClass(class)}
}

func checkMatchers(all []Matcher) error {
	var errs []error
	for _, m := range all {
		if errs = append(errs, m.mistake); m.distance == nil {
			errs = append(errs, errors.New("a Matcher must come from As, Exception, or Is with an error that is not nil"))
		}
	}
	return errors.Join(errs...)
}

// distance returns how closely the best of the matchers fits err. No matcher at all fits every
// error, and is the worst fit.
func distance(matchers []Matcher, err error) (best int, ok bool) {
	best, ok = math.MaxInt, len(matchers) == 0
	for _, m := range matchers {
		if d, fits := m.distance(err); fits {
			best, ok = min(best, d), true
		}
	}
	return best, ok
}

// ThrowException fails every exchange, with an error of a Java class and the given text. That text goes into
// the log, so keep personal data out of it.
func ThrowException(class string, message route.Expression) (route.Processor, error) {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		text, err := text(ctx, message, ex)
		if err != nil {
			return err
		}
		return java.Raise(class, errors.New(text))
	}), java.CheckClass(class)
}
