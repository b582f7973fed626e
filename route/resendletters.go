package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/redrive"
)

// DeadLetter tells the engine where the route's dead letters go, so that it can send them again.
func (s *Scope) DeadLetter(u URI) { s.route.DeadLetter = u }

func (e *Engine) resendLetters(who string, r Resend) (Command, func(context.Context) (Resent, error), error) {
	target, err := e.findRoute(r.Route)
	if err != nil {
		return Command{}, nil, err
	}
	u := target.DeadLetter
	if r.From != "" {
		u, err = ParseURI(r.From)
	} else if u.Scheme == "" {
		err = errors.New("the route has no dead letter channel; say where to read from")
	}
	job := &resending{Resend: r, who: who, target: target, start: time.Now()}
	if err == nil {
		job.reader, err = e.reader(u, job)
	}
	if err != nil {
		return Command{}, nil, errs.Invalid(err)
	}
	return Command{Action: "resend", Target: r.Route, Value: "from " + job.reader.From.String()}, job.run, nil
}

// reader returns a temporary route that passes the messages of u to p. The route is not added to the engine.
func (e *Engine) reader(u URI, p Processor) (*runningRoute, error) {
	ep, err := e.Scope().resolve(u, nil)
	if err != nil {
		return nil, err
	} else if ep.from == nil {
		return nil, explain(ep.uri, errors.New("this scheme stores no messages, so they cannot be read back"))
	}
	r := e.newReader(ep)
	r.steps = r.scope.Sequence(Step{Name: "resend", Processor: p})
	if r.open(ep, "sakia."+r.ID) != nil || ep.uri.Scheme != "kafka" { // only in Kafka does a new subscription see existing messages
		err = r.open(ep, "")
	}
	return r, explain(ep.uri, err)
}

func (e *Engine) newReader(ep endpoint) *runningRoute {
	r := e.looseRoute(Route{}, ep)
	r.ID = "resend." + r.ChannelName()
	r.plan.Store(nil) // no change will commit this route
	r.entrance.plan.Store(nil)
	return r
}

// A resending is the state of one pass over a dead letter channel.
type resending struct {
	Resend
	who            string
	target, reader *runningRoute
	start          time.Time
	redrive.Progress
}

func (job *resending) Process(ctx context.Context, ex *Exchange) error {
	if at := failedAt(ex); at.After(job.start) {
		if time.Until(at) > time.Second {
			job.Refuse(fmt.Errorf("dead letter %s and all later ones were not resent, since it is dated %s, which is in the future by this instance's clock", ex.Origin.ID, Text(at)))
		}
		return job.leave(ex)
	}
	e := job.target.scope.engine
	if handled, err := job.isHandled(ctx, ex); handled || err != nil {
		job.Skipped.Add(1)
		return err
	}
	letter, err := internalAPI{}.Revive(e, ex, job.WithoutHeaders)
	if err != nil {
		job.Refuse(fmt.Errorf("dead letter %s and all later ones were not resent, since %w; "+
			"give this instance the key that wrote them, or resend with --without-headers", ex.Origin.ID, err))
		return job.leave(ex)
	}
	to := job.target
	if named, err := e.findRoute(letter.Route); err == nil {
		to = named
	}
	job.Begun.Add(1)
	defer job.Routed.Add(1)
	letter.turn, letter.Origin.Route = ex.turn, to.ID
	return Complete(ctx, letter.Exchange, ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		holds := ex.receipt
		ex.WhenSafe(func(err error, release func(error)) { job.Settle(holds.GivenUp(), letter.Bare, err); release(nil) })
		return to.entrance.process(ctx, ex, ex.Copy().arrival(), nil)
	}))
}

// isHandled reports whether sakia dlq has already handled a dead letter, or holds it in the state layer.
func (job *resending) isHandled(ctx context.Context, ex *Exchange) (bool, error) {
	store, id := job.target.scope.engine.host.State, internalAPI{}.LetterID(ex)
	if store == nil || id == "" {
		return false, nil
	}
	histories, err := letters.Histories(ctx, store, id)
	return histories[id] != nil, err
}

// LetterID returns the ID of a dead letter that has been read from its channel, or "" if it has none.
func (internalAPI) LetterID(ex *Exchange) string {
	return letters.ID(Text(ex.Headers.Get(letters.IDHeader)), ex.Origin.Position, Text(ex.Headers.Get(FileNameHeader)))
}

// leave keeps a dead letter and all later ones in their channel, by blocking until the lane closes.
func (job *resending) leave(ex *Exchange) error {
	<-ex.lane.Closing.Done()
	return errs.ErrAbandoned
}

const fileModifiedHeader = "CamelFileLastModified"

func failedAt(letter *Exchange) time.Time {
	failed, err := time.Parse(time.RFC3339Nano, Text(letter.Headers.Get(letters.FailedAtHeader)))
	if written, ok := letter.Headers.Get(fileModifiedHeader).(int64); ok && err != nil {
		return time.UnixMilli(written)
	}
	return failed
}

// run reads the channel until it delivers nothing more. It then resends the channel's open dead letters that are held
// in the state layer.
func (job *resending) run(ctx context.Context) (Resent, error) {
	e := job.reader.scope.engine
	err := e.read(ctx, job.reader, &job.Progress)
	var held []letters.Ref
	if err == nil && e.host.State != nil {
		held, err = letters.Held(ctx, e.host.State, e.channelName(job.reader.From))
	}
	for i := 0; i < len(held) && err == nil; i++ {
		err = job.sendHeld(ctx, held[i])
	}
	return job.Result(&job.reader.Route, err)
}

func (job *resending) sendHeld(ctx context.Context, letter letters.Ref) error {
	e := job.reader.scope.engine
	histories, err := letters.Histories(ctx, e.host.State, letter.ID)
	if err != nil || histories[letter.ID].Last().Action != letters.Open {
		return err
	}
	mark, err := e.sendHeld(ctx, job.target, letters.Order{Ref: letter, Who: job.who, WithoutHeaders: job.WithoutHeaders})
	if err != nil || mark.Action == letters.Open {
		return cmp.Or(err, fmt.Errorf("dead letter %s and all later ones were not resent, since %s", letter.ID, mark.Detail))
	}
	job.Begun.Add(1)
	job.Settle(mark.Action == letters.FailedAgain, false, nil)
	return nil
}

// read runs a route from [Engine.reader] until its source delivers nothing more.
func (e *Engine) read(ctx context.Context, r *runningRoute, progress *redrive.Progress) error {
	ready := make(chan struct{})
	in := &Intake{Scope: r.scope, entrance: r.entrance, tried: func() {}, whenReady: func() { close(ready) }, resending: true}
	ctx, stop := context.WithCancel(ctx)
	defer context.AfterFunc(e.host.Intake, stop)()
	e.host.Activity.Begin()
	defer e.host.Activity.End()
	defer in.side.Clear(in.route.Subject(), false)
	var running sync.WaitGroup
	running.Go(func() { in.read(ctx) })
	err := progress.AwaitEnd(ctx, e.host, &r.Route, ready, e.stuck.On)
	if stop(); err != nil && !errors.Is(context.Cause(ctx), errEnough) {
		for l := range r.OpenLanes() {
			l.Abandon() // otherwise a dead letter whose destination is down would keep its lane from closing
		}
	}
	running.Wait()
	return err
}

// errEnough is the cancellation cause that ends a read without abandoning the messages in flight.
var errEnough = errors.New("enough has been read")
