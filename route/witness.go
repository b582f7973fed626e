package route

import (
	"context"
	"errors"
	"slices"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// This file lets a shadow see what messages do in an engine.

type witness = private.Witness[*Exchange]

// A watcher chooses the messages that get a witness.
type watcher interface {
	// Watches reports whether a route is watched. A call of any other is an effect.
	Watches(routeID string) bool
	// Witness returns one for a message that enters a route, or nil. entry is "" for the route's source, and else names steps
	// that messages reach later and apart, as after an aggregate.
	Witness(routeID, entry string, ex *Exchange) witness
}

// Observe has w see the messages of its routes. Nil ends that.
func (internalAPI) Observe(e *Engine, w watcher) {
	if w == nil {
		e.watcher.Store(nil)
	} else {
		e.watcher.Store(&w)
	}
}

// witness returns a new one, if ex is to have it.
func (s *Scope) witness(ex *Exchange, entry string) witness {
	w := s.engine.watcher.Load()
	if w == nil || ex.witness != nil || !(*w).Watches(s.life.routeID) {
		return nil
	}
	return (*w).Witness(s.life.routeID, entry, ex)
}

// witnessed shows w the work, and what that leaves for the end of its unit.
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

// effect runs do, or has the witness of ex stand in for it. The witness does not see into it.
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

// Effect runs a step that reaches outside the message, such as a team's own Go code. A sandbox never runs it.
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

// Unseen stands in for an expression or a strategy that may have side effects. It excuses the message, and returns the error that ends it.
func (i internalAPI) Unseen(name string, ex *Exchange) error {
	i.Excuse(ex, "", name+" is Go code that is not marked as pure")
	return errs.ErrAbandoned
}

// Excuse is that of a witness, if ex has a witness.
func (internalAPI) Excuse(ex *Exchange, tap, why string) {
	if ex.witness != nil {
		ex.witness.Excuse(tap, why)
	}
}

// replying are the schemes whose sends change the message.
var replying = []string{"http", "https", "sql", "jdbc", "exec", "mllp", "direct", "controlbus"}

// effectOf describes a send. It reports false for one that a witness follows: a check, a transformation, or the call of
// a route that is watched.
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
	if s.scope.computed && ex.at != nil { // its URI has text from the message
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

// witnessedPoll shows a witness the message that is taken, as the reply to an empty one. Stopped stands for none.
func witnessedPoll(from URI, poll Poller) Poller {
	return func(patience context.Context, ex *Exchange) (taken *Exchange, err error) {
		if ex.witness == nil {
			return poll(patience, ex)
		}
		reply := &Exchange{scope: ex.scope, witness: ex.witness}
		err = reply.effect(private.Effect{Target: from.String(), Options: from.Options, Step: "pollEnrich", Replies: true}, func() (err error) {
			if taken, err = poll(patience, ex); taken != nil {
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

// An entryPoint is steps that a route's messages reach later and apart from the step that has kept them.
type entryPoint struct {
	scope *Scope
	job   Job
}

// entry returns steps such that a watcher sees each message that begins them.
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

// tellStuck gives a witness the failure that is about to be retried, perhaps for ever.
func (ex *Exchange) tellStuck(cause error) {
	if f, ok := errors.AsType[*Failure](cause); ex.witness != nil && ok && !f.Unavailable() {
		ex.witness.Stuck(ex, cause)
	} else if ex.witness != nil {
		ex.witness.Excuse("", "a destination of the live route was unavailable")
	}
}
