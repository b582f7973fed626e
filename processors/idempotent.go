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
	// Key gives the value that identifies a message. Messages with the same key are duplicates.
	Key route.Expression
	// Repository names the set of keys. Steps with the same repository share their keys. The default is the route's ID.
	Repository string
	// Memory, if not 0, is how many of the most recently used keys are kept in memory. If it is 0, the keys are stored
	// in the state layer instead, each for Lifetime, which is 30 days by default.
	Memory   int
	Lifetime time.Duration
	// MarkOnly sends duplicates through the steps too. With or without it, a duplicate gets the property
	// CamelDuplicateMessage.
	MarkOnly bool
	// KeepFailed stores the key even if the message fails. KeepPassed stores the key if the message passes the steps
	// and fails later.
	KeepFailed, KeepPassed bool
}

// IdempotentConsumer runs steps only for the first exchange with each key. Every exchange, duplicate or not, then
// continues to the next step.
//
// A key is stored only once its message is safe. A duplicate that arrives before then is not acknowledged until the key
// is stored, so its source redelivers it if the first message is abandoned.
func IdempotentConsumer(s *route.Scope, o Idempotence, steps route.Processor) (route.Processor, error) {
	route.Internal(private.Key).Keeps(s)
	keys, err := openKeys(s, keySpace{cmp.Or(o.Repository, s.RouteID()), o.Memory, cmp.Or(o.Lifetime, 30*24*time.Hour)})
	c := &idempotent{Idempotence: o, keys: keys, steps: steps}
	// The lookup is a step of its own so that lookups are pipelined. The sequence restores the messages' order before
	// the second step.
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

// A sighting carries the state of one exchange between the lookup, the steps and the storing of its key. It is stored
// in the context. first means that the key is new, and passed means that the steps succeeded.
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
			err = nil // the error handler or the source has dealt with the failure, so duplicates need not fail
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
