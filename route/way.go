package route

import (
	"strings"

	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route/internal/errs"
)

// This file records the steps that a message passes through, called its way, for the trails of taps that have business
// keys. An engine with no such tap records nothing.

// FollowWays declares that a step will call [internalAPI.Follow].
func (internalAPI) FollowWays(s *Scope) { s.onCommit(func() { s.engine.followsWays.Store(true) }) }

// Follow starts to collect the steps that ex has passed and will pass, for the trail record r. It adds the message's
// origin to r.
func (internalAPI) Follow(s *Scope, ex *Exchange, r trail.Record) *trail.Journey {
	r.Source, r.Position, r.Peer, r.Route, r.Resends = ex.Origin.Channel, ex.Origin.Position, ex.Origin.Peer, ex.Origin.Route, ex.resends
	return ex.way.Follow(s.Now(), r)
}

// beginWay starts recording the steps of a message that enters its first route.
func (r *runningRoute) beginWay(ex *Exchange) {
	if !r.scope.engine.followsWays.Load() || ex.way.Begun() || ex.scope == nil || ex.scope.Tap() != "" {
		return
	}
	source := r.Channel.String()
	if strings.Contains(source, ",") { // the route reads several topics
		source = r.Channel.Scheme + ":"
	}
	ex.way = trail.Begin(ex.scope.Now(), source)
}

// Answered records the receiver's response to the current send of ex. answer must be a status code, and must not quote
// the message.
func (internalAPI) Answered(ex *Exchange, answer string) { ex.way.Answer = answer }

// noteStep records that ex enters a step. It omits a route's first step, admit, and its taps, which write their own
// records.
func (ex *Exchange) noteStep(step Step) *trail.Step {
	if n := step.node; n == nil || !ex.way.Begun() || n.Number == 0 || n.Tap != "" {
		return nil
	}
	ex.way.Answer = ""
	return ex.way.Note(ex.scope.Now(), trail.Event{Route: step.node.route.ID, Step: step.Name})
}

// notePass records that a step succeeded. f is the failure of its earlier attempts, or nil.
func (ex *Exchange) notePass(step *trail.Step, f *Failure) {
	if step == nil {
		return
	}
	result := trail.Result{Outcome: trail.Passed}
	if ex.Stopped {
		result.Outcome = trail.Stopped
	}
	if f != nil {
		result.Attempts, result.Error = f.Attempts, f.publicError()
	}
	step.End(result)
}

func (f *Failure) noteFailure(ex *Exchange) {
	if f.noted != nil {
		f.noted.End(trail.Result{Outcome: trail.Failed, Attempts: f.Attempts, Answer: ex.way.Answer, Error: f.publicError()})
		ex.way.Answer = ""
	}
}

// publicError returns the error's text if a destination was unavailable. Otherwise it returns "", since any other error
// may quote the message.
func (f *Failure) publicError() string {
	const longest = 200
	if !f.Unavailable() {
		return ""
	}
	text := strings.TrimSuffix(errs.Public(f.Err), errs.Withheld)
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}

// noteSend records the destination that received ex.
func (s *sendStep) noteSend(ex *Exchange) {
	e := trail.Event{Route: ex.RouteID(), To: s.uri.String(), Result: trail.Result{Outcome: trail.Passed, Answer: ex.way.Answer}}
	if s.scope.computed && !s.toBroker { // a path or a file's name may have come from the message
		host, _, _ := strings.Cut(e.To, "/")
		if e.To = s.uri.Scheme + ":…"; s.scope.PathKind(s.uri.Scheme) == URLPath {
			e.To = host + "/…"
		}
	}
	if ex.way.Answer = ""; ex.failure != nil {
		e.Letter = ex.letterID()
	}
	ex.way.Note(ex.scope.Now(), e)
}
