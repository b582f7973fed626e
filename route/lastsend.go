package route

import (
	"context"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// Sender is a sink that can queue a message and answer later. When its send is the last thing that happens to a
// message, no goroutine waits for that answer. Its Process is [Exchange.AwaitSend].
type Sender interface {
	Processor
	// Send queues ex behind what was sent before, and does not keep it. Unless it fails, it calls answer once, on
	// any goroutine. After ctx has ended it need not, and must not send the message any more. answer never waits.
	Send(ctx context.Context, ex *Exchange, answer func(error)) error
}

// AwaitSend gives ex to a sender, and waits for the result as [Exchange.Await] does.
func (ex *Exchange) AwaitSend(ctx context.Context, to Sender) error {
	result := make(chan error, 1)
	if err := to.Send(ctx, ex, func(err error) { result <- err }); err != nil {
		return err
	}
	return ex.Await(ctx, result)
}

// A picker is a step that only chooses another, or none, and has nothing to do after it.
type picker interface {
	Pick(context.Context, *Exchange, private.Access) (Processor, error)
}

type pickerFunc func(context.Context, *Exchange) (Processor, error)

func (f pickerFunc) Pick(ctx context.Context, ex *Exchange, _ private.Access) (Processor, error) {
	return f(ctx, ex)
}

func (f pickerFunc) Process(ctx context.Context, ex *Exchange) error { return runLast(ctx, ex, f, nil) }

// runLast runs p. If answer is not nil, nothing follows p, so its last send may be left unanswered. Only the steps
// named here pass answer on, since any other may look at the result.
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

// A lastSend is what the calls that led to an unanswered send would have kept on their stack.
type lastSend struct {
	ctx   context.Context
	ex    *Exchange
	frame frame
	steps *Sequence // whose last step it is
	// routes are those that the message is in, whose durations end with the answer.
	routes []entry
	first  [1]entry
}

type entry struct {
	route *runningRoute
	at    time.Time
	visit flow.Visit
}

// launch runs work as the exchange's unit of work, for a relay.
func (ex *Exchange) launch(ctx context.Context, work func() error) (flow.Unanswered, error) {
	if err := ex.complete(ctx, work); ex.unanswered == nil {
		return nil, err
	}
	return ex.unanswered, nil
}

func (s *lastSend) Turn() *flow.Turn { return s.frame.turn }

// Resume gives a failure to the policy that was in force at the send. The exchange has not changed since.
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
