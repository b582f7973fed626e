package route

import (
	"context"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// Sender is a sink that can queue a message and report the result asynchronously. When such a send is the last thing
// that happens to a message, no goroutine waits for the result. Its Process method should call [Exchange.AwaitSend].
type Sender interface {
	Processor
	// Send queues ex behind the messages sent before it, and must not keep ex. If Send returns nil, it must later call
	// answer exactly once with the result, on any goroutine. Once ctx is done it need not call answer, and must not
	// send the message. answer never blocks.
	Send(ctx context.Context, ex *Exchange, answer func(error)) error
}

// AwaitSend passes ex to a sender, and waits for the result as [Exchange.Await] does.
func (ex *Exchange) AwaitSend(ctx context.Context, to Sender) error {
	result := make(chan error, 1)
	if err := to.Send(ctx, ex, func(err error) { result <- err }); err != nil {
		return err
	}
	return ex.Await(ctx, result)
}

// A picker is a step that only selects another processor to run, or none, and has nothing to do afterwards.
type picker interface {
	Pick(context.Context, *Exchange, private.Access) (Processor, error)
}

type pickerFunc func(context.Context, *Exchange) (Processor, error)

func (f pickerFunc) Pick(ctx context.Context, ex *Exchange, _ private.Access) (Processor, error) {
	return f(ctx, ex)
}

func (f pickerFunc) Process(ctx context.Context, ex *Exchange) error { return runLast(ctx, ex, f, nil) }

// runLast runs p. A non-nil answer means that nothing follows p, so runLast may return before p's last send is
// acknowledged. It then sets ex.unanswered, and answer receives the result later. Only the kinds of step listed here
// pass answer on, since any other step may depend on the result.
func runLast(ctx context.Context, ex *Exchange, p Processor, answer func(error)) error {
	switch p := p.(type) {
	case *Sequence:
		return p.run(ctx, ex, answer)
	case *entrance:
		return p.process(ctx, ex, arrival{headers: slices.Clone(ex.Headers)}, answer)
	case *sendStep:
		return p.run(ctx, ex, answer)
	case picker:
		next, err := p.Pick(ctx, ex, private.Key)
		if next == nil || err != nil {
			return err
		}
		return runLast(ctx, ex, next, answer)
	}
	return p.Process(ctx, ex)
}

// A lastSend is the saved state of a message whose last send is not yet acknowledged. It contains what the calls that
// led to the send would have kept on their stack had they waited.
type lastSend struct {
	ctx   context.Context
	ex    *Exchange
	frame frame
	steps *Sequence // the sequence that ends in this send
	// routes lists the routes that the message is in. Their durations are recorded when the result arrives.
	routes []entry
	first  [1]entry
}

type entry struct {
	route *runningRoute
	at    time.Time
	visit flow.Visit
}

// launch runs work as the exchange's unit of work, and returns its result in the form that a flow.Relay expects.
func (ex *Exchange) launch(ctx context.Context, work func() error) (flow.Unanswered, error) {
	if err := ex.complete(ctx, work); ex.unanswered == nil {
		return nil, err
	}
	return ex.unanswered, nil
}

func (s *lastSend) Turn() *flow.Turn { return s.frame.turn }

// Resume finishes the message with the result of its last send. It passes a failure to the error policy that applied at
// the send. The exchange has not changed since then.
func (s *lastSend) Resume(err error) error {
	ex, outer := s.ex, s.ex.frame
	defer func() {
		for _, e := range s.routes {
			e.route.visits.Leave(e.visit)
		}
	}()
	if ex.unanswered, err = nil, classify(err); err != nil && s.steps != nil {
		ex.frame = s.frame
		err = errs.Guarded(func() error { return s.steps.fail(s.ctx, ex, s.steps.steps[len(s.steps.steps)-1], nil, err) })
		ex.frame = outer
	}
	for _, e := range s.routes {
		e.route.Duration.Observe(time.Since(e.at))
	}
	return ex.runAfterwards(s.ctx, err)
}
