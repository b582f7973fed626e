package processors

import (
	"cmp"
	"context"
	"errors"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Catch is a clause that tells a [Try] how to handle certain errors.
type Catch struct {
	// On selects the errors, and an empty On selects all errors. When, if set, must also match.
	On    []Matcher
	When  route.Expression
	Steps route.Processor
}

// Try runs steps, and passes any failure to the first catch that matches. It then runs finally, whether or not the
// steps failed, unless the exchange has been stopped or abandoned. finally may be nil.
//
// The route's error handler does not apply inside the steps, the catches or finally. If a failure is not caught and the
// message came from a source, the error handler receives that failure afterwards.
func Try(steps route.Processor, catches []Catch, finally route.Processor) (route.Processor, error) {
	var errs []error
	for _, c := range catches {
		errs = append(errs, checkMatchers(c.On))
	}
	guarded := route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		err := steps.Process(ctx, ex)
		if err == nil || route.Abandoned(ctx, err) {
			return err
		}
		ex.Properties()[route.CaughtProperty] = route.Cause(err)
		for _, c := range catches {
			if _, fits := distance(c.On, route.Cause(err)); fits {
				if match, whenErr := matches(ctx, c.When, ex, true); match {
					return c.Steps.Process(ctx, ex)
				} else if whenErr != nil {
					return whenErr
				}
			}
		}
		return err
	})
	all := guarded
	if finally != nil {
		all = func(ctx context.Context, ex *route.Exchange) error {
			err := route.Alone(ctx, ex, guarded)
			if route.Abandoned(ctx, err) || ex.Stopped {
				return err
			}
			return cmp.Or(err, finally.Process(ctx, ex))
		}
	}
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		return route.Internal(private.Key).MarkHandled(route.Catch(ctx, ex, 0, all))
	}), errors.Join(errs...)
}

func caught(p route.Processor) route.ProcessorFunc {
	return func(ctx context.Context, ex *route.Exchange) error { return route.Catch(ctx, ex, 0, p) }
}
