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
	node *node // nil if the step is not in the route's diagram
}

// Sequence runs steps one after another. The engine keeps order and handles failures in Sequence, so a pattern must run
// its nested steps as a Sequence.
//
// While a message is in a Sequence, later messages of its lane may follow it in. A pattern must therefore run a
// Sequence as the last thing it does, or use [Each] to run several exchanges through it.
type Sequence struct {
	route    string
	steps    []Step
	order    flow.Steps
	follower Follower
}

// Process runs ex through the steps, until a step fails or stops the exchange.
func (s *Sequence) Process(ctx context.Context, ex *Exchange) error { return s.run(ctx, ex, nil) }

// run implements Process. See [runLast] for the meaning of answer.
func (s *Sequence) run(ctx context.Context, ex *Exchange, answer func(error)) error {
	if ex.asks && len(s.steps) > 0 && s.steps[0].node != nil { // a route's or an interceptor's own steps do not inherit asks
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
			} else if !limit.Strict { // a limit fails only a step that it interrupts, so give this step a new limit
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

// Alone runs p without letting the next message of the lane into the current step. It is for a pattern that may have
// more to send afterwards. The sends within p are not pipelined.
func Alone(ctx context.Context, ex *Exchange, p Processor) error {
	defer func(t *flow.Turn) { ex.turn = t }(ex.turn)
	ex.turn = nil
	return Try(ctx, p, ex)
}

// Concurrently returns a processor that runs p for up to n messages of a lane concurrently. The effects of p are not
// ordered, but the messages are back in order at the next step.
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

// Each calls run for every exchange that next returns, until next returns nil. The exchanges run as parts of parent's
// current step, and keep their order. Each part starts when the one before it has finished or is waiting for a broker.
// So next is never called concurrently, but run may be. Each returns when all parts have finished.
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
		r.Window.MaxCount = parent.lane.Window.MaxCount // so that inFlight=1 applies to parts too
	}
	r.Run()
	r.Wait()
}
