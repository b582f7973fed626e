package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

const (
	// A dead letter channel that has had nothing for resendQuiet counts as empty.
	resendQuiet = 3 * time.Second
	// resendPatience is how long its broker gets to answer.
	resendPatience = time.Minute
)

// DeadLetter tells the engine where the route's dead letters go, so that it can send them again.
func (s *Scope) DeadLetter(u URI) { s.route.deadLetter = u }

// ResendCopies puts the copies that a durable tap has set aside back in its spool, and counts them.
func (e *Engine) ResendCopies(ctx context.Context, who, tapID string) (int64, error) {
	e.mu.Lock()
	t, err := e.tap(tapID)
	e.mu.Unlock()
	if err != nil {
		return 0, err
	}
	name := t.accountant.Spool().Name
	if name == "" {
		return 0, invalid(errors.New("only a durable tap sets copies aside"))
	} else if err := e.record(ctx, who, Command{"resend", tapID, "the copies that are set aside"}); err != nil {
		return 0, err
	}
	parts, err := e.state.Lists(ctx, spool.Kind, name)
	if err != nil {
		return 0, err
	}
	return spool.Transfer(ctx, e.state, slices.DeleteFunc(parts, func(l state.Summary) bool { return l.Part != spool.Aside }), spool.NewPart(name))
}

// ResendDeadLetters reads a route's dead letter channel, or from if that is given, and counts the
// letters. Each goes through the route that gave it up again, from the first step. One that fails
// again is a new dead letter, which is left for the next time.
func (e *Engine) ResendDeadLetters(ctx context.Context, who, routeID, from string) (int64, error) {
	target, err := e.route(routeID)
	if err != nil {
		return 0, err
	}
	u := target.deadLetter
	if from != "" {
		u, err = ParseURI(from)
	} else if u.Scheme == "" {
		err = errors.New("the route has no dead letter channel; say where to read from")
	}
	job := &resending{target: target, start: time.Now()}
	var reader *runningRoute
	if err == nil {
		reader, err = e.reader(u, job)
	}
	if err != nil {
		return 0, invalid(err)
	} else if err := e.record(ctx, who, Command{"resend", routeID, "from " + reader.from.String()}); err != nil {
		return 0, err
	}
	err = job.read(ctx, reader)
	return job.sent.Load(), err
}

// reader returns a route that is not one of the engine's, and takes what u has to p.
func (e *Engine) reader(u URI, p Processor) (*runningRoute, error) {
	ep, err := e.resolve(u, nil)
	if err != nil {
		return nil, err
	} else if ep.from == nil {
		return nil, ep.uri.explain(errors.New("this scheme keeps nothing that could be read again"))
	}
	r := e.newRoute(Route{}, ep.uri)
	r.id = "resend." + r.channel()
	r.steps = r.scope.Sequence(Step{Name: "resend", Processor: p})
	if r.open(ep, "sakia."+r.id) != nil || ep.uri.Scheme != "kafka" { // elsewhere a new subscription would be empty
		err = r.open(ep, "")
	}
	return r, ep.uri.explain(err)
}

type resending struct {
	target      *runningRoute
	start       time.Time
	begun, sent atomic.Int64
}

func (job *resending) Process(ctx context.Context, ex *Exchange) error {
	if failedAt(ex).After(job.start) {
		<-ex.lane.closing.Done() // it is left, and so are all behind it
		return errAbandoned
	}
	to := job.target
	if named, err := to.scope.engine.route(Text(ex.Headers.Get(routeHeader))); err == nil {
		to = named
	}
	for _, h := range (&Failure{Err: errAbandoned}).headers() {
		ex.Headers.Delete(h.Name)
	}
	job.begun.Add(1)
	defer job.sent.Add(1)
	ex.Origin.Route = to.id
	return to.Process(ctx, ex)
}

func failedAt(letter *Exchange) time.Time {
	if written, ok := letter.Headers.Get("CamelFileLastModified").(int64); ok { // a file keeps no headers
		return time.UnixMilli(written)
	}
	failed, _ := time.Parse(time.RFC3339Nano, Text(letter.Headers.Get(failedAtHeader)))
	return failed
}

// read runs the reader until its source is quiet. It stands in for the Router, which takes no
// handler away once it has one.
func (job *resending) read(ctx context.Context, r *runningRoute) error {
	e, ready := r.scope.engine, make(chan struct{})
	in := &Intake{Scope: r.scope, out: make(chan *message.Message), whenReady: func() { close(ready) }}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(e.intake, stop)()
	e.activity.begin()
	defer e.activity.end()
	defer in.clear(in.subject(), false)

	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { in.read(ctx); close(in.out) })
	running.Go(func() {
		for msg := range in.out {
			running.Go(func() { _ = r.handle(msg) == nil && msg.Ack() || msg.Nack() })
		}
	})
	defer stop()
	select {
	case <-ready:
	case <-ctx.Done():
	case <-time.After(resendPatience):
		return fmt.Errorf("%s: %w within %v", r.from, ErrNoAnswer, resendPatience)
	}
	for before := int64(-1); before != job.sent.Load() || before != job.begun.Load(); {
		if before = job.sent.Load(); backoff.Sleep(ctx, resendQuiet) != nil {
			return fmt.Errorf("interrupted: %w", ctx.Err())
		}
	}
	return nil
}
