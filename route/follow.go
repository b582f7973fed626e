package route

import (
	"context"
	"strings"
)

// Follower is called as an exchange enters a step, and returns what is called once it has left. The
// exchange is only lent to both.
type Follower func(step string, ex *Exchange) (left func(error))

// WithFollower shows f every step of every message, for debugging.
func WithFollower(f Follower) Option { return func(e *Engine) { e.follower = f } }

// try runs a step. Of those that a tap has for itself, only the send is shown.
func (f Follower) try(ctx context.Context, step Step, ex *Exchange) error {
	if f == nil || step.node == nil && !strings.HasPrefix(step.Name, "to ") {
		return Try(ctx, step.Processor, ex)
	}
	left := f(step.Name, ex)
	err := Try(ctx, step.Processor, ex)
	left(err)
	return err
}
