package route

import (
	"cmp"
	"context"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// Step is a processor with the name that logs and dead letters give it.
type Step struct {
	Name string
	Processor
	node *node // nil for one that is not in the route's diagram
}

// Sequence runs steps one after another. It is where the engine keeps order and handles failures,
// so a pattern with steps of its own runs them as a Sequence.
//
// The messages behind follow a Sequence as it goes. A pattern therefore runs one as the last thing
// it does, or uses [Each] to run several exchanges through it.
type Sequence struct {
	route    string
	steps    []Step
	order    flow.Steps
	follower Follower
}

// Process takes ex through the steps, until one fails or stops it.
func (s *Sequence) Process(ctx context.Context, ex *Exchange) error { return s.run(ctx, ex, nil) }

// run is Process with the answer of [runLast].
func (s *Sequence) run(ctx context.Context, ex *Exchange, answer func(error)) error {
	if ex.asks && len(s.steps) > 0 && s.steps[0].node != nil { // these are a route's or an interceptor's own steps
		ex.asks = false
		defer func() { ex.asks = true }()
	}
	outer := ex.turn
	t := outer.Begin(&s.order)
	if t != outer {
		ex.turn = t
		defer func() {
			if ex.turn = outer; ex.unanswered == nil {
				t.End()
			}
		}()
	}
	for i, step := range s.steps {
		if err := cmp.Or(t.Enter(ctx, i), ctx.Err()); err != nil {
			limit := timelimit.Of(ctx)
			if !limit.Expired() {
				return err
			} else if !limit.Strict { // it fails only a step that it interrupts, so this one gets a new one
				var cancel context.CancelFunc
				ctx, cancel = limit.Renew(limit.Lift(ctx))
				defer cancel()
				if err := t.Enter(ctx, i); err != nil {
					return err
				}
			}
		}
		if step.node != nil {
			step.node.enter(ctx, ex)
		}
		noted := ex.noteStep(step)
		if err := s.try(ctx, ex, i, answer); err == nil {
			ex.notePass(noted, nil)
		} else if err = s.fail(ctx, ex, step, noted, err); err != nil {
			return err
		}
		if ex.Stopped {
			break
		}
	}
	return nil
}

func (s *Sequence) try(ctx context.Context, ex *Exchange, step int, answer func(error)) (err error) {
	if answer == nil || step < len(s.steps)-1 || s.follower != nil {
		return s.follower.try(ctx, s.steps[step], ex)
	}
	defer errs.CatchPanic(&err)
	if err = runLast(ctx, ex, s.steps[step].Processor, answer); ex.unanswered != nil && ex.unanswered.steps == nil {
		ex.unanswered.steps = s
	}
	return err
}

// Try runs p, and returns a panic in it as an error.
func Try(ctx context.Context, p Processor, ex *Exchange) (err error) {
	defer errs.CatchPanic(&err)
	return p.Process(ctx, ex)
}

// Alone runs p while the exchange keeps its turn, for a pattern that may have more to send
// afterwards. The sends within are not pipelined.
func Alone(ctx context.Context, ex *Exchange, p Processor) error {
	defer func(t *flow.Turn) { ex.turn = t }(ex.turn)
	ex.turn = nil
	return Try(ctx, p, ex)
}

// Concurrently returns p such that up to n messages of a lane are in it at once. What p does has no
// order; the messages are in order again at the next step.
func Concurrently(n int, p Processor) Processor {
	slots := make(chan struct{}, n)
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return ctx.Err()
		}
		ex.turn.Pass(false)
		return Alone(ctx, ex, p)
	})
}

// Each runs the exchanges that next returns, until it returns nil, as parts of the step that parent
// is in. They keep their order, and one starts when the one before it has ended or waits for a
// broker, so next is never called twice at once but run may be. Each returns when all have ended.
func Each(ctx context.Context, parent *Exchange, next func() *Exchange, run func(*Exchange)) {
	each(ctx, parent, func() Job { return Job{Exchange: next()} }, func(part Job, own *flow.Turn, _ func(error)) (flow.Unanswered, error) {
		part.Exchange.turn = own
		run(part.Exchange)
		return nil, nil
	})
}

func each(ctx context.Context, parent *Exchange, next func() Job, work func(Job, *flow.Turn, func(error)) (flow.Unanswered, error)) {
	t := parent.turn
	r := flow.Relay[Job]{
		Context: ctx, Line: t.InnerLine(), Whole: cmp.Or(t, &flow.Turn{}), Work: work,
		Window: &flow.Window{MaxCount: DefaultInFlight, MaxBytes: flow.LaneBytes},
		Next: func() (Job, int, bool) {
			if part := next(); part.Exchange != nil {
				return part, part.Exchange.Size(), true
			}
			t.Pass(false)
			return Job{}, 0, false
		},
		Done: func(part Job, err error) {
			if part.Done != nil {
				part.Done(part.Exchange, err, Abandoned(ctx, err))
			}
		},
	}
	if parent.lane != nil {
		r.Window.MaxCount = parent.lane.Window.MaxCount // so that inFlight=1 holds for parts too
	}
	r.Run()
	r.Wait()
}
