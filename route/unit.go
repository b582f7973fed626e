package route

import (
	"cmp"
	"context"
	"slices"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// A unit is one piece of work: the routing of a source's message, of a part of a split, or of a job
// in a queue.
type unit struct {
	original *Exchange     // nothing changes it
	route    *runningRoute // the first that it has entered
	after    []func(context.Context, *Exchange, error)
}

// Complete runs p on ex as a unit of work of its own, and then what [Exchange.Afterwards] was given
// meanwhile. A pattern uses it for the exchanges that it makes.
func Complete(ctx context.Context, ex *Exchange, p Processor) error {
	ctx = timelimit.WithoutFailing(ctx)
	return ex.complete(ctx, func() error { return p.Process(ctx, ex) })
}

func (ex *Exchange) complete(ctx context.Context, work func() error) error {
	if ex.unit = (unit{}); ex.scope != nil && ex.scope.engine.keepsOriginals.Load() {
		ex.unit.original = ex.Copy()
	}
	return ex.runAfterwards(ctx, errs.Guarded(work))
}

func (ex *Exchange) runAfterwards(ctx context.Context, err error) error {
	for len(ex.unit.after) > 0 {
		last := len(ex.unit.after) - 1
		f := ex.unit.after[last]
		ex.unit.after = ex.unit.after[:last]
		err = cmp.Or(err, errs.Guarded(func() error { f(ctx, ex, err); return nil }))
	}
	return err
}

// Afterwards has f called with the result when the exchange's unit of work ends, before those that
// were given earlier. A panic in f fails the unit.
func (ex *Exchange) Afterwards(f func(context.Context, *Exchange, error)) {
	ex.unit.after = append(ex.unit.after, f)
}

// finally has f called after all that has been given to [Exchange.Afterwards] since there were so many.
func (ex *Exchange) finally(since int, f func()) {
	ex.unit.after = slices.Insert(ex.unit.after, since, func(context.Context, *Exchange, error) { f() })
}

// KeepOriginals says that a step will call [Exchange.Original].
func (s *Scope) KeepOriginals() { s.engine.keepsOriginals.Store(true) }

// Original returns a copy of the exchange as it was when its unit of work began. Unless some step
// has asked for those with [Scope.KeepOriginals], it is a copy of the exchange as it is.
func (ex *Exchange) Original() *Exchange {
	if ex.unit.original == nil {
		return ex.Copy()
	}
	return ex.unit.original.Copy()
}

// RestoreOriginal gives ex the body of [Exchange.Original], and if asked its headers. A dead letter that
// has been restored is sent again through the route that the original entered first.
func (ex *Exchange) RestoreOriginal(headers bool) {
	original := ex.Original()
	if ex.TakeBody(original); headers {
		ex.TakeHeaders(original)
	}
	if ex.failure != nil && ex.unit.original != nil && ex.unit.route != nil && ex.unit.route != ex.route {
		ex.failure.letter.reenters, ex.failure.letter.arrival = ex.unit.route.ID, ex.unit.original.arrival()
	}
}
