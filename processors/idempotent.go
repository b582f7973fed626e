package processors

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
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
	route.Internal(private.Key).Keeps(s)
	keys, err := openKeys(s, keySpace{cmp.Or(o.Repository, s.RouteID()), o.Memory, cmp.Or(o.Lifetime, 30*24*time.Hour)})
	c := &idempotent{Idempotence: o, keys: keys, steps: steps}
	// As two steps, the lookups are pipelined, and the messages are in order again after them.
	const name = "idempotentConsumer"
	both := s.Sequence(route.Step{Name: name, Processor: route.ProcessorFunc(c.lookUp)}, route.Step{Name: name, Processor: route.ProcessorFunc(c.run)})
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		return both.Process(context.WithValue(ctx, c, &sighting{}), ex)
	}), err
}

type idempotent struct {
	Idempotence
	keys  *seenKeys
	steps route.Processor
}

// A sighting is what the two steps know of one exchange. Its context carries it.
type sighting struct{ first, passed bool }

func (c *idempotent) lookUp(ctx context.Context, ex *route.Exchange) error {
	key, err := text(ctx, c.Key, ex)
	if err != nil {
		return err
	} else if key == "" {
		return java.Raise(java.NoMessageID, errors.New("the message has no key"))
	}
	s := ctx.Value(c).(*sighting)
	if s.first, err = c.keys.begin(ctx, ex, key); err != nil || !s.first {
		return err
	}
	ex.WhenSafe(func(err error, release func(error)) {
		_, failed := errors.AsType[*route.Failure](err)
		if err == nil || failed && (c.KeepFailed || c.KeepPassed && s.passed) {
			c.keys.remember(key, release)
			return
		} else if failed {
			err = nil // the message has been dealt with, by its handler or by its source
		}
		c.keys.end(key, err)
		release(nil)
	})
	return nil
}

func (c *idempotent) run(ctx context.Context, ex *route.Exchange) error {
	s := ctx.Value(c).(*sighting)
	if !s.first {
		if ex.Properties()["CamelDuplicateMessage"] = true; !c.MarkOnly {
			return nil
		}
	}
	err := c.steps.Process(ctx, ex)
	s.passed = err == nil && ex.Failure() == nil
	return err
}
