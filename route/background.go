package route

import (
	"context"
	"time"
)

// Background has work run from the engine's start until its context ends, once all messages have
// finished. The engine waits for it to return. Outside a route's definition it does nothing.
func (s *Scope) Background(work func(context.Context)) {
	if s.route != nil {
		s.engine.background = append(s.engine.background, work)
	}
}

// Owes keeps [WithMaxIdle] from ending the engine for as long as owes reports that a step has yet to look
// at what had come by a time. The [WithShutdownTimeout] bounds that wait.
func (s *Scope) Owes(owes func(since time.Time) bool) {
	if s.route != nil {
		s.engine.debts = append(s.engine.debts, owes)
	}
}

// Emitter returns the function that takes exchanges which a step has made through steps, under the
// route's error handler, and returns once they are safe.
func (s *Scope) Emitter(name string, steps Processor) func(context.Context, []*Exchange) error {
	job, scope := s.later(steps)
	queue := scope.NewQueue(name, DefaultInFlight)
	job.Done = func(_ *Exchange, err error, abandoned bool) {
		if err != nil && !abandoned {
			scope.Logger().Warn(scope.qualify(name+": a result failed"), "error", err)
		}
	}
	return func(ctx context.Context, all []*Exchange) error {
		job, own := job, &receipt{}
		s.engine.produced.Add(int64(len(all)))
		for _, ex := range all {
			ex.enter(scope, s.route.channel(), name)
			ex.receipt, job.Exchange = own, ex
			if err := queue.Put(ctx, job); err != nil {
				return err
			}
		}
		return own.wait(ctx)
	}
}
