package processors

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Idempotence configures an idempotent consumer.
type Idempotence struct {
	// Key gives what makes two messages the same.
	Key route.Expression
	// Repository names the keys, so that steps can share them. The default is the route's ID.
	Repository string
	// Memory, if not 0, keeps so many of the latest keys, in memory. Otherwise they are in the state
	// layer, each for Lifetime, which is 30 days by default.
	Memory   int
	Lifetime time.Duration
	// MarkOnly sends a repeat through the steps too. It has the property CamelDuplicateMessage either way.
	MarkOnly bool
	// KeepFailed remembers a message that has failed, and KeepPassed one that fails only after the steps.
	KeepFailed, KeepPassed bool
}

// IdempotentConsumer runs steps for the first exchange with each key. Then every exchange goes on.
//
// A key is remembered only once its message is safe. Until then the source of a repeat waits, and
// delivers it again if the first is abandoned.
func IdempotentConsumer(s *route.Scope, o Idempotence, steps route.Processor) (route.Processor, error) {
	keys, err := openKeys(s, keySpace{cmp.Or(o.Repository, s.RouteID()), o.Memory, cmp.Or(o.Lifetime, 30*24*time.Hour)})
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		key, err := text(ctx, o.Key, ex)
		if err != nil {
			return err
		} else if key == "" {
			return java.Raise(java.NoMessageID, errors.New("the message has no key"))
		}
		first, err := keys.begin(ctx, ex, key)
		if err != nil {
			return err
		}
		if !first {
			if ex.Properties()["CamelDuplicateMessage"] = true; !o.MarkOnly {
				return nil
			}
			return steps.Process(ctx, ex)
		}
		passed := false
		ex.WhenSafe(func(err error, release func(error)) {
			_, failed := errors.AsType[*route.Failure](err)
			if err == nil || failed && (o.KeepFailed || o.KeepPassed && passed) {
				keys.remember(key, release)
				return
			} else if failed {
				err = nil // the message has been dealt with, by its handler or by its source
			}
			keys.end(key, err)
			release(nil)
		})
		err = steps.Process(ctx, ex)
		passed = err == nil && ex.Failure() == nil
		return err
	}), err
}
