package route

import (
	"cmp"
	"context"
	"slices"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// A unit is a unit of work, as in Camel: the routing of a source's message, of a part of a split, or of a job in a
// queue.
type unit struct {
	original *Exchange     // never modified
	route    *runningRoute // the first route that it entered
	after    []func(context.Context, *Exchange, error)
}

// Complete runs p on ex as a separate unit of work, and then runs the functions that were registered with
// [Exchange.Afterwards] meanwhile. A pattern uses it for the exchanges that it creates.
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

// Afterwards registers f to be called with the result when the exchange's unit of work ends. Functions run in reverse
// order of registration, like deferred calls. A panic in f fails the unit of work.
func (ex *Exchange) Afterwards(f func(context.Context, *Exchange, error)) {
	ex.unit.after = append(ex.unit.after, f)
}

// finally is like [Exchange.Afterwards], but inserts f at index since. So f runs after every function that was
// registered once the list had that length.
func (ex *Exchange) finally(since int, f func()) {
	ex.unit.after = slices.Insert(ex.unit.after, since, func(context.Context, *Exchange, error) { f() })
}

// KeepOriginals declares that a step will call [Exchange.Original].
func (s *Scope) KeepOriginals() { s.engine.keepsOriginals.Store(true) }

// Original returns a copy of the exchange as it was when its unit of work began. If no step has called
// [Scope.KeepOriginals], it returns a copy of the current exchange instead.
func (ex *Exchange) Original() *Exchange {
	if ex.unit.original == nil {
		return ex.Copy()
	}
	return ex.unit.original.Copy()
}

// RestoreOriginal resets the body of ex to that of [Exchange.Original], and also the headers if headers is true. A dead
// letter that has been restored is resent through the first route that the original entered.
func (ex *Exchange) RestoreOriginal(headers bool) {
	original := ex.Original()
	if ex.TakeBody(original); headers {
		ex.TakeHeaders(original)
	}
	if ex.failure != nil && ex.unit.original != nil && ex.unit.route != nil && ex.unit.route != ex.route {
		ex.failure.letter.reenters, ex.failure.letter.arrival = ex.unit.route.ID, ex.unit.original.arrival()
	}
}
