package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/route/internal/envelope"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/redrive"
)

// DeadLetter tells the engine where the route's dead letters go, so that it can send them again.
func (s *Scope) DeadLetter(u URI) { s.route.DeadLetter = u }

func (e *Engine) resendLetters(r Resend) (Command, func(context.Context) (Resent, error), error) {
	target, err := e.route(r.Route)
	if err != nil {
		return Command{}, nil, err
	}
	u := target.DeadLetter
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
		return Command{}, nil, errs.Invalid(err)
	}
	return Command{Action: "resend", Target: r.Route, Value: "from " + job.reader.From.String()}, job.run, nil
}

// reader returns a route that is not one of the engine's, and takes what u has to p.
func (e *Engine) reader(u URI, p Processor) (*runningRoute, error) {
	ep, err := e.resolve(u, nil)
	if err != nil {
		return nil, err
	} else if ep.from == nil {
		return nil, explain(ep.uri, errors.New("this scheme keeps nothing that could be read again"))
	}
	r := e.newRoute(Route{}, ep.uri)
	r.ID = "resend." + r.ChannelName()
	r.steps = r.scope.Sequence(Step{Name: "resend", Processor: p})
	if r.open(ep, "sakia."+r.ID) != nil || ep.uri.Scheme != "kafka" { // elsewhere a new subscription would be empty
		err = r.open(ep, "")
	}
	return r, explain(ep.uri, err)
}

// A resending is one reading of a dead letter channel.
type resending struct {
	Resend
	target, reader *runningRoute
	start          time.Time
	redrive.Progress
}

func (job *resending) Process(ctx context.Context, ex *Exchange) error {
	if at := failedAt(ex); at.After(job.start) {
		if time.Until(at) > time.Second {
			job.Refuse(fmt.Errorf("letter %s and those behind it are left, since it is dated %s, which is still to come here", ex.Origin.ID, Text(at)))
		}
		return job.leave(ex)
	}
	e, letter := job.target.scope.engine, ex.Copy()
	// A file's envelope lies beside it, so that an operator can mend the file.
	content, err := e.openEnvelope(ex, job.reader.From.Scheme == "file")
	id := Text(ex.Headers.Get(routeHeader))
	switch {
	case err == nil:
		id = letter.restore(content)
	case errors.Is(err, envelope.ErrNone) || job.WithoutHeaders:
		letter.Headers = slices.DeleteFunc(letter.Headers, func(h Header) bool { return slices.Contains(letterHeaderNames, h.Name) })
	default:
		job.Refuse(fmt.Errorf("letter %s and those behind it are left, since %w; "+
			"give this instance the key that wrote them, or resend with --without-headers", ex.Origin.ID, err))
		return job.leave(ex)
	}
	to := job.target
	if named, err := e.route(id); err == nil {
		to = named
	}
	job.Begun.Add(1)
	defer job.Routed.Add(1)
	letter.turn, letter.resends, letter.Origin.Route = ex.turn, letter.resends+1, to.ID
	return Complete(ctx, letter, ProcessorFunc(func(ctx context.Context, letter *Exchange) error {
		holds := letter.receipt
		letter.WhenSafe(func(err error, release func(error)) { job.Settle(holds.GivenUp(), content == nil, err); release(nil) })
		return to.process(ctx, letter, letter.Copy().arrival(), nil)
	}))
}

// leave keeps a letter in its channel, with all that are behind it.
func (job *resending) leave(ex *Exchange) error {
	<-ex.lane.Closing.Done()
	return errs.ErrAbandoned
}

func failedAt(letter *Exchange) time.Time {
	failed, err := time.Parse(time.RFC3339Nano, Text(letter.Headers.Get(failedAtHeader)))
	if written, ok := letter.Headers.Get("CamelFileLastModified").(int64); ok && err != nil {
		return time.UnixMilli(written)
	}
	return failed
}

// run reads until the source is quiet.
func (job *resending) run(ctx context.Context) (Resent, error) {
	r, ready := job.reader, make(chan struct{})
	e := r.scope.engine
	in := &Intake{Scope: r.scope, whenReady: func() { close(ready) }, resending: true}
	ctx, stop := context.WithCancel(ctx)
	defer context.AfterFunc(e.host.Intake, stop)()
	e.host.Activity.Begin()
	defer e.host.Activity.End()
	defer in.side.Clear(in.route.Subject(), false)
	var running sync.WaitGroup
	running.Go(func() { in.read(ctx) })
	err := job.AwaitEnd(ctx, e.host, &r.Route, ready, e.stuck.On)
	if stop(); err != nil {
		for l := range r.OpenLanes() {
			l.Abandon() // or a letter whose destination is down would keep its lane from closing
		}
	}
	running.Wait()
	return job.Result(&r.Route, err)
}
