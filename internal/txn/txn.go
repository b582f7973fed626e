// Package txn joins the step that begins a transaction with the components that take part in it.
//
// A [Unit] travels in the context, so it reaches the routes that the step calls, and no queue's. Start with [Begin].
package txn

import (
	"context"
	"sync"

	"github.com/sakia-go/sakia/route"
)

// Resource is one database's part of a unit.
type Resource interface {
	Commit() error
	Rollback()
}

// Unit is one try of a transaction.
type Unit struct {
	// Context lasts as long as the unit, where that of a step within may end sooner.
	Context context.Context

	tap string // whose copy it is for, or "" on the main flow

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

// Of returns the unit that a step runs in, or nil. A tap's copy is never in that of the main flow.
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

// Use calls work with the unit's resource for key, which open makes the first time. Parallel branches take turns.
// A branch that has outlived the unit gets an error.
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

// Doom has the unit rolled back although its steps pass.
func (u *Unit) Doom() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.doomed = true
}

// End commits the resources in turn, or rolls them back. After a commit that fails, the rest are rolled back.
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
