package processors

import (
	"context"
	"errors"
	"math"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Matcher selects the errors that an error handler, a catch or a failover applies to.
type Matcher struct {
	distance func(error) (int, bool)
	mistake  error
}

// Is matches an error if [errors.Is] reports that it is target.
func Is(target error) Matcher {
	if target == nil {
		return Matcher{}
	}
	return Matcher{distance: func(err error) (int, bool) { return 0, errors.Is(err, target) }}
}

// As matches an error if [errors.As] finds an E in it.
func As[E error]() Matcher {
	return Matcher{distance: func(err error) (int, bool) { _, ok := errors.AsType[E](err); return 0, ok }}
}

// Exception matches the errors that Camel would raise as the given Java class or one of its subclasses. A failed send
// is a java.io.IOException, and an error from Go code is a java.lang.RuntimeException.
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

// distance returns how closely the best of the matchers fits err, where 0 is an exact match. An empty list matches
// every error, at the greatest possible distance.
func distance(matchers []Matcher, err error) (best int, ok bool) {
	best, ok = math.MaxInt, len(matchers) == 0
	for _, m := range matchers {
		if d, fits := m.distance(err); fits {
			best, ok = min(best, d), true
		}
	}
	return best, ok
}

// ThrowException fails every exchange with an error of the given Java class and message. The message is logged, so keep
// personal data out of it.
func ThrowException(class string, message route.Expression) (route.Processor, error) {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		text, err := text(ctx, message, ex)
		if err != nil {
			return err
		}
		return java.Raise(class, errors.New(text))
	}), java.CheckClass(class)
}
