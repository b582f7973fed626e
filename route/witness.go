package route

import (
	"context"
	"errors"
	"slices"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// This file lets a shadow observe what messages do in an engine.

// A witness observes one message for a shadow. It sees each effect of the message, such as a send. In the live engine
// it records the effect and its reply. In a sandbox it simulates the effect with the recorded reply.
type witness = private.Witness[*Exchange]

// A watcher chooses the messages that get a witness.
type watcher interface {
	// Watches reports whether a route is watched. A call of an unwatched route counts as an effect.
	Watches(routeID string) bool
	// Witness returns a witness for a message that enters a route, or nil. entry is "" if the message enters at the
	// route's source. Otherwise it names steps that run asynchronously, such as those after an aggregate.
	Witness(routeID, entry string, ex *Exchange) witness
}

// Observe lets w observe the messages of the routes that it watches. Passing nil stops that.
func (internalAPI) Observe(e *Engine, w watcher) {
	if w == nil {
		e.watcher.Store(nil)
	} else {
		e.watcher.Store(&w)
	}
}

// witness returns a new witness for ex, or nil if ex has one already or is not being watched.
func (s *Scope) witness(ex *Exchange, entry string) witness {
	w := s.engine.watcher.Load()
	if w == nil || ex.witness != nil || !(*w).Watches(s.life.routeID) {
		return nil
	}
	return (*w).Witness(s.life.routeID, entry, ex)
}

// witnessed runs work with w as the witness of ex. w also observes what work registers with [Exchange.Afterwards].
func witnessed(ex *Exchange, w witness, work func() error) error {
	release, left := w.Hold(), len(ex.unit.after)
	defer func() {
		if ex.witness = nil; len(ex.unit.after) <= left {
			release()
			return
		}
		ex.finally(left, func() { ex.witness = nil; release() })
		ex.Afterwards(func(context.Context, *Exchange, error) { ex.witness = w })
	}()
	ex.witness = w
	err := work()
	w.Ended(ex, err)
	return err
}

// effect runs do. If ex has a witness, the witness decides whether to run or simulate it. Effects nested in do are not
// reported to the witness.
func (ex *Exchange) effect(e private.Effect, do func() error) error {
	w := ex.witness
	if w == nil {
		return do()
	}
	defer func() { ex.witness = w }()
	if ex.witness = nil; ex.scope != nil {
		e.Tap = ex.scope.Tap()
	}
	return w.Effect(ex, e, do)
}

// Effect wraps a step that may have side effects, such as a user's Go code. A sandbox never runs it.
func (internalAPI) Effect(s *Scope, name string, p Processor) Processor {
	guarded := ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		return ex.effect(private.Effect{Target: name, Step: name, Replies: true, Code: true}, func() error {
			if s.engine.sandbox {
				return nil
			}
			return p.Process(ctx, ex)
		})
	})
	return pickerFunc(func(_ context.Context, ex *Exchange) (Processor, error) {
		if ex.witness == nil && !s.engine.sandbox {
			return p, nil
		}
		return guarded, nil
	})
}

// Unseen is called in a sandbox instead of an expression or a strategy that may have side effects. It excludes the
// message from the shadow's comparison, and returns the error that ends the message.
func (i internalAPI) Unseen(name string, ex *Exchange) error {
	i.Excuse(ex, "", name+" is Go code that is not marked as pure")
	return errs.ErrAbandoned
}

// Excuse tells the witness of ex, if there is one, that the given tap's output cannot be compared. If tap is "", that
// applies to the whole message.
func (internalAPI) Excuse(ex *Exchange, tap, why string) {
	if ex.witness != nil {
		ex.witness.Excuse(tap, why)
	}
}

// replying lists the schemes whose sends change the message.
var replying = []string{"http", "https", "sql", "jdbc", "exec", "mllp", "direct", "controlbus"}

// effectOf describes a send as an effect. It returns false for a send that really runs in a sandbox: a validation, a
// transformation, or a call of a watched route.
func (s *sendStep) effectOf(ex *Exchange, last bool) (private.Effect, bool) {
	e := s.scope.engine
	if graph.OnlyComputes(s.uri.Scheme) {
		return private.Effect{}, false
	} else if id, ok := e.called.Get(s.uri.String()); ok && s.uri.Scheme == "direct" {
		if w := e.watcher.Load(); e.sandbox || w != nil && (*w).Watches(id) {
			return private.Effect{}, false
		}
	}
	effect := private.Effect{Target: s.uri.String(), Options: s.uri.Options, Step: "to " + s.uri.String()}
	if s.scope.computed && ex.at != nil { // the URI contains text from the message
		effect.Step = ex.at.Name
	}
	asks := ex.asks || slices.Contains(s.uri.Options, URIOption{Name: "exchangePattern", Value: "InOut"}) || s.uri.Scheme == "seda" && ex.ExpectsReply()
	effect.Replies = asks || slices.Contains(replying, s.uri.Scheme)
	effect.Last = last
	return effect, true
}

func (s *sendStep) runAs(ctx context.Context, ex *Exchange, e private.Effect, answer func(error)) error {
	return ex.effect(e, func() error { return s.run(ctx, ex, answer) })
}

// witnessedPoll reports a poll to the witness as a request with an empty message, whose reply is the polled message.
// The reply is marked as Stopped if there was no message.
func witnessedPoll(from URI, poll Poller) Poller {
	return func(ctx context.Context, ex *Exchange) (taken *Exchange, err error) {
		if ex.witness == nil {
			return poll(ctx, ex)
		}
		reply := &Exchange{scope: ex.scope, witness: ex.witness}
		err = reply.effect(private.Effect{Target: from.String(), Options: from.Options, Step: "pollEnrich", Replies: true}, func() (err error) {
			if taken, err = poll(ctx, ex); taken != nil {
				reply.Headers = taken.Headers
				reply.TakeBody(taken)
			}
			reply.Stopped = taken == nil
			return err
		})
		if ex.scope.engine.sandbox && !reply.Stopped && err == nil {
			taken = reply
		}
		return taken, err
	}
}

// An entryPoint is a place where a sandbox can start a message other than the route's source: steps that run
// asynchronously, after an aggregate or a spool.
type entryPoint struct {
	scope *Scope
	job   Job
}

// entry registers the job's steps as an entry point, and wraps them so that a watcher sees each message that enters
// them.
func (s *Scope) entry(name string, job Job) Processor {
	if s.planned() == nil {
		return job.Steps
	} else if s.engine.sandbox {
		s.engine.entries[[2]string{s.life.routeID, name}] = entryPoint{s, job}
	}
	return pickerFunc(func(_ context.Context, ex *Exchange) (Processor, error) {
		w := s.witness(ex, name)
		if w == nil {
			return job.Steps, nil
		}
		return ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
			return witnessed(ex, w, func() error { return job.Steps.Process(ctx, ex) })
		}), nil
	})
}

// tellStuck tells the witness of ex, if there is one, about a failure that is about to be retried indefinitely.
func (ex *Exchange) tellStuck(cause error) {
	if f, ok := errors.AsType[*Failure](cause); ex.witness != nil && ok && !f.Unavailable() {
		ex.witness.Stuck(ex, cause)
	} else if ex.witness != nil {
		ex.witness.Excuse("", "a destination of the live route was unavailable")
	}
}
