package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/backoff"
)

const (
	// A dead letter channel that has had nothing for resendQuiet counts as empty.
	resendQuiet = 3 * time.Second
	// resendPatience is how long its broker gets to answer, and a letter to get through its route.
	resendPatience = time.Minute
)

// DeadLetter tells the engine where the route's dead letters go, so that it can send them again.
func (s *Scope) DeadLetter(u URI) { s.route.deadLetter = u }

func (e *Engine) resendLetters(r Resend) (Command, func(context.Context) (Resent, error), error) {
	target, err := e.route(r.Route)
	if err != nil {
		return Command{}, nil, err
	}
	u := target.deadLetter
	if r.From != "" {
		u, err = ParseURI(r.From)
	} else if u.Scheme == "" {
		err = errors.New("the route has no dead letter channel; say where to read from")
	}
	job := &resending{Resend: r, target: target, start: time.Now()}
	if err == nil {
		job.reader, err = e.reader(u, job)
	}
	if err != nil {
		return Command{}, nil, invalid(err)
	}
	return Command{"resend", r.Route, "from " + job.reader.from.String()}, job.run, nil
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

// A resending is one reading of a dead letter channel.
type resending struct {
	Resend
	target, reader *runningRoute
	start          time.Time

	begun, routed        atomic.Int64
	passed, failed, bare atomic.Int64
	refusal              atomic.Pointer[error] // why a letter cannot be sent
}

func (job *resending) Process(ctx context.Context, ex *Exchange) error {
	if at := failedAt(ex); at.After(job.start) {
		if time.Until(at) > time.Second {
			job.refusal.CompareAndSwap(nil, new(fmt.Errorf("letter %s and those behind it are left, since it is dated %s, which is still to come here", ex.Origin.ID, Text(at))))
		}
		return job.leave(ex)
	}
	e, letter := job.target.scope.engine, ex.Copy()
	// A file's envelope lies beside it, so that an operator can mend the file.
	content, err := e.openEnvelope(ex, job.reader.from.Scheme == "file")
	id := Text(ex.Headers.Get(routeHeader))
	switch {
	case err == nil:
		id = letter.restore(content)
	case errors.Is(err, errNoEnvelope) || job.WithoutHeaders:
		letter.Headers = slices.DeleteFunc(letter.Headers, func(h Header) bool { return slices.Contains(letterHeaderNames, h.Name) })
	default:
		job.refusal.CompareAndSwap(nil, new(fmt.Errorf("letter %s and those behind it are left, since %w; "+
			"give this instance the key that wrote them, or resend with --without-headers", ex.Origin.ID, err)))
		return job.leave(ex)
	}
	to := job.target
	if named, err := e.route(id); err == nil {
		to = named
	}
	job.begun.Add(1)
	defer job.routed.Add(1)
	letter.turn, letter.resends, letter.Origin.Route = ex.turn, letter.resends+1, to.id
	return Complete(ctx, letter, ProcessorFunc(func(ctx context.Context, letter *Exchange) error {
		job.count(letter, content == nil)
		return to.process(ctx, letter, letter.Copy().arrival())
	}))
}

// leave keeps a letter in its channel, with all that are behind it.
func (job *resending) leave(ex *Exchange) error {
	<-ex.lane.closing.Done()
	return errAbandoned
}

// count notes the outcome of a letter once all that follows from it is safe.
func (job *resending) count(letter *Exchange, bare bool) {
	holds := letter.receipt
	letter.WhenSafe(func(err error, release func(error)) {
		defer release(nil)
		switch {
		case holds.givenUp.Load():
			job.failed.Add(1)
		case err == nil:
			job.passed.Add(1)
		default: // it stays in the channel, or is tried again
			return
		}
		if bare {
			job.bare.Add(1)
		}
	})
}

func failedAt(letter *Exchange) time.Time {
	failed, err := time.Parse(time.RFC3339Nano, Text(letter.Headers.Get(failedAtHeader)))
	if written, ok := letter.Headers.Get("CamelFileLastModified").(int64); ok && err != nil {
		return time.UnixMilli(written)
	}
	return failed
}

// run reads until the source is quiet. It stands in for the Router, which takes no handler away once it
// has one.
func (job *resending) run(ctx context.Context) (Resent, error) {
	r, ready := job.reader, make(chan struct{})
	e := r.scope.engine
	in := &Intake{Scope: r.scope, out: make(chan *message.Message), whenReady: func() { close(ready) }, resending: true}
	ctx, stop := context.WithCancel(ctx)
	defer context.AfterFunc(e.intake, stop)()
	e.activity.begin()
	defer e.activity.end()
	defer in.clear(in.subject(), false)
	var running sync.WaitGroup
	running.Go(func() { in.read(ctx); close(in.out) })
	running.Go(func() {
		for msg := range in.out {
			running.Go(func() { _ = r.handle(msg) == nil && msg.Ack() || msg.Nack() })
		}
	})
	err := job.awaitEnd(ctx, ready)
	if stop(); err != nil {
		for l := range r.openLanes() {
			l.lane.abandon() // or a letter whose destination is down would keep its lane from closing
		}
	}
	running.Wait()
	if refusal := job.refusal.Load(); refusal != nil {
		err = cmp.Or(err, *refusal)
	}
	result := Resent{Passed: job.passed.Load(), Failed: job.failed.Load(), WithoutHeaders: job.bare.Load()}
	if left := job.begun.Load() - result.Passed - result.Failed; left > 0 && err == nil {
		err = fmt.Errorf("%d have not finished, and stay in %s", left, r.from)
	}
	return result, err
}

func (job *resending) awaitEnd(ctx context.Context, ready <-chan struct{}) error {
	r, e := job.reader, job.reader.scope.engine
	select {
	case <-ready:
	case <-ctx.Done():
	case <-time.After(resendPatience):
		return fmt.Errorf("%s: %w within %v: %s", r.from, ErrNoAnswer, resendPatience, e.health.cause(r.subject()))
	}
	for moved := time.Now(); ; {
		routed := job.routed.Load()
		if backoff.Sleep(ctx, resendQuiet) != nil {
			return fmt.Errorf("interrupted: %w", ctx.Err())
		}
		for l := range r.openLanes() {
			if stuck, ok := e.jams.on(l.lane); ok && time.Since(stuck.Since) > resendQuiet {
				return fmt.Errorf("message %s keeps failing, so it and those behind it stay in %s: %s", stuck.Message, r.from, stuck.Error)
			}
		}
		switch {
		case r.gate.source.Load() == sourceFailing:
			return fmt.Errorf("%s: %s", r.from, e.health.cause(r.subject()))
		case job.routed.Load() != routed:
			moved = time.Now()
		case job.begun.Load() == routed:
			return nil
		case time.Since(moved) > resendPatience:
			return fmt.Errorf("no letter has got through in %v, so the rest stay in %s; see /healthz", resendPatience, r.from)
		}
	}
}
