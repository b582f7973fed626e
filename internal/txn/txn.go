// Package txn connects the step that begins a transaction with the components that take part in it.
//
// A [Unit] is carried in the context, so it reaches the routes that the step calls directly, but not routes behind a
// queue. Start with [Begin].
package txn

import (
	"context"
	"sync"

	"github.com/sakia-go/sakia/route"
)

// Resource is one database's transaction within a [Unit].
type Resource interface {
	Commit() error
	Rollback()
}

// Unit is one attempt at a transaction. It may span several databases.
type Unit struct {
	// Context lasts as long as the unit. The context of a step inside the unit may end sooner.
	Context context.Context

	tap string // the ID of the tap whose copy is being routed, or "" on the main flow

	mu        sync.Mutex
	keys      map[any]Resource
	resources []Resource // in the order in which they joined
	doomed    bool
	ended     bool
}

type contextKey struct{}

// Begin returns a unit, and the context for the steps in it. The caller must call [Unit.End].
func Begin(ctx context.Context, ex *route.Exchange) (context.Context, *Unit) {
	u := &Unit{Context: ctx, tap: tapOf(ex), keys: map[any]Resource{}}
	return context.WithValue(ctx, contextKey{}, u), u
}

// Of returns the unit that a step runs in, or nil. A tap's copy never takes part in the main flow's unit.
func Of(ctx context.Context, ex *route.Exchange) *Unit {
	if u, ok := ctx.Value(contextKey{}).(*Unit); ok && u.tap == tapOf(ex) {
		return u
	}
	return nil
}

func tapOf(ex *route.Exchange) string {
	if ex.Scope() == nil {
		return ""
	}
	return ex.Scope().Tap()
}

// Use calls work with the unit's resource for key, and calls open to create that resource on first use. Calls from
// parallel branches run one at a time. Use returns an error if the unit has already ended.
func Use[K comparable, R Resource](u *Unit, key K, open func() (R, error), work func(R) error) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ended {
		return context.Canceled
	}
	if u.keys[key] == nil {
		r, err := open()
		if err != nil {
			return err
		}
		u.keys[key], u.resources = r, append(u.resources, r)
	}
	return work(u.keys[key].(R))
}

// Doom marks the unit for rollback, even if its steps succeed.
func (u *Unit) Doom() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.doomed = true
}

// End commits the resources one after another, or rolls them back. If a commit fails, the remaining resources are
// rolled back.
func (u *Unit) End(commit bool) (err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.ended = true
	for _, r := range u.resources {
		if commit && !u.doomed && err == nil {
			err = r.Commit()
		} else {
			r.Rollback()
		}
	}
	return err
}
