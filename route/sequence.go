package route

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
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
	follower Follower
}

// Process takes ex through the steps, until one fails or stops it.
func (s *Sequence) Process(ctx context.Context, ex *Exchange) error {
	outer := ex.turn
	t := outer.begin(s)
	if t != outer {
		ex.turn = t
		defer func() { ex.turn = outer; t.end() }()
	}
	for i, step := range s.steps {
		if err := cmp.Or(t.enter(ctx, i), ctx.Err()); err != nil {
			// A time limit fails only a step that it interrupts. This one has not begun, so it gets a new one.
			limit := limitOf(ctx)
			if !limit.expired() {
				return err
			}
			ctx = limit.lift(ctx)
			if err := cmp.Or(t.enter(ctx, i), ctx.Err()); err != nil {
				return err
			}
			var cancel context.CancelFunc
			ctx, cancel = limit.renew(ctx)
			defer cancel()
		}
		if step.node != nil {
			step.node.enter(ctx, ex)
		}
		if err := s.follower.try(ctx, step, ex); err != nil {
			if err = s.fail(ctx, ex, step, err); err != nil {
				return err
			}
		}
		if ex.Stopped {
			break
		}
	}
	return nil
}

// Try runs p, and returns a panic in it as an error.
func Try(ctx context.Context, p Processor, ex *Exchange) (err error) {
	defer catchPanic(&err)
	return p.Process(ctx, ex)
}

// guarded is [Try] for code that is not a step.
func guarded(f func() error) (err error) {
	defer catchPanic(&err)
	return f()
}

// catchPanic turns a panic into an error, when it is deferred.
func catchPanic(err *error) {
	if v := recover(); v == errStreamed { //nolint:errorlint // it is never wrapped
		*err = Permanent(errStreamed)
	} else if v != nil {
		*err = Permanent(fmt.Errorf("panic%s: %w", panicSite(), Confidential(fmt.Errorf("%v", v))))
	}
}

// panicSite finds the code that panicked, from within the deferred function that recovers.
func panicSite() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime") {
			return fmt.Sprintf(" at %s:%d", frame.File, frame.Line)
		}
	}
	return ""
}

// Alone runs p while the exchange keeps its turn, for a pattern that may have more to send
// afterwards. The sends within are not pipelined.
func Alone(ctx context.Context, ex *Exchange, p Processor) error {
	defer func(t *turn) { ex.turn = t }(ex.turn)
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
		ex.turn.pass(false)
		return Alone(ctx, ex, p)
	})
}

// Each runs the exchanges that next returns, until it returns nil, as parts of the step that parent
// is in. They keep their order, and one starts when the one before it has ended or waits for a
// broker, so next is never called twice at once but run may be. Each returns when all have ended.
func Each(ctx context.Context, parent *Exchange, next func() *Exchange, run func(*Exchange)) {
	t := parent.turn
	r := relay{
		line: t.innerLine(), window: &window{maxCount: DefaultInFlight, maxBytes: laneBytes},
		next: func() (*Exchange, func(*Exchange)) {
			part := next()
			if part == nil {
				t.pass(false)
			}
			return part, run
		},
	}
	if parent.lane != nil {
		r.window.maxCount = parent.lane.window.maxCount // so that inFlight=1 holds for parts too
	}
	r.running = new(sync.WaitGroup)
	r.run(ctx)
	r.running.Wait()
}

// A relay takes exchanges through a line with as few goroutines as it can: one runs exchange after
// exchange, and hands over to a new one only when its exchange waits for a broker.
type relay struct {
	line    *line
	window  *window
	running *sync.WaitGroup
	next    func() (*Exchange, func(*Exchange))
}

func (r *relay) run(ctx context.Context) {
	for relieved := false; !relieved; {
		ex, work := r.next()
		if ex == nil {
			return
		}
		// When ctx has ended, work still runs: it fails at once, and accounts for the exchange.
		size, working := ex.Size(), true
		admitted := r.window.admit(ctx, nil, size) == nil
		t := r.line.join(&turn{makeWay: func() {
			if relieved = working; relieved {
				r.running.Go(func() { r.run(ctx) })
			}
		}})
		ex.turn = t
		work(ex)
		working = false
		t.end()
		if admitted {
			r.window.leave(size)
		}
	}
}
