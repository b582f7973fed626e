package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// An endpoint is a URI whose options have been checked against its component.
type endpoint struct {
	Component
	uri     URI // with the path, wherever that was given
	options any
}

func (s *Scope) resolve(u URI, later func(URIOption) bool) (endpoint, error) {
	e := s.engine
	c, ok := e.components[u.Scheme]
	if !ok {
		return endpoint{}, explain(u, option.Unknown("scheme", u.Scheme, slices.Collect(maps.Keys(e.components))))
	}
	options, path, err := c.options.Decode(u, s.Default, later)
	if c.standsFor != nil {
		_, _, err = c.standsFor.options.Decode(u, s.Default, later)
	}
	u.Path = path
	return endpoint{c, u, options}, explain(u, err)
}

// pattern returns the option exchangePattern, unless the component deals with that itself.
func (ep endpoint) pattern() string { return ep.Component.options.Pattern(ep.uri) }

// explain puts the URI before each of the errors in err.
func explain(u URI, err error) error {
	if err == nil {
		return nil
	}
	label := strings.ReplaceAll(u.String(), "\n", " ") // a statement may have several lines, and a mistake has one
	return errs.Map(err, func(err error) error { return fmt.Errorf("%s: %w", label, err) })
}

// Label returns u as logs may show it, with its path even if that was given as an option.
func (s *Scope) Label(u URI) string {
	if ep, _ := s.resolve(u, nil); ep.uri.Path != "" {
		u = ep.uri
	}
	return u.String()
}

// From returns the source that reads u, for a component that wraps another.
func (s *Scope) From(u URI) (Source, error) {
	ep, err := s.resolve(u, nil)
	if err != nil {
		return nil, err
	}
	if ep.from == nil {
		return nil, explain(ep.uri, errors.New("this scheme reads nothing from outside the process"))
	}
	source, err := ep.from(s, ep.options)
	s.route.noteReads(source)
	s.route.Channel = ep.uri
	return source, explain(ep.uri, err)
}

// Poller returns what takes single messages from u. later is as for [Scope.Dynamic], which also
// explains the result.
func (s *Scope) Poller(u URI, later func(URIOption) bool) (func(URI) (Poller, error), error) {
	ep, err := s.resolve(u, later)
	if err == nil && ep.poll == nil {
		err = explain(ep.uri, errors.New("this scheme cannot be polled"))
	} else if err == nil && !s.engine.sandbox {
		_, err = ep.poll(s, ep.options)
	}
	s.outlives("takes a message from another channel")
	running := &Scope{engine: s.engine, side: s.side}
	return func(u URI) (Poller, error) {
		ep, err := running.resolve(u, nil)
		if err != nil || ep.poll == nil {
			return nil, noSuchEndpoint(u)
		} else if s.engine.sandbox {
			return witnessedPoll(ep.uri, func(context.Context, *Exchange) (*Exchange, error) { return nil, nil }), nil
		}
		poll, err := ep.poll(running, ep.options)
		return witnessedPoll(ep.uri, poll), err
	}, err
}

// noSuchEndpoint takes the place of a component's own error, which could quote text from the message.
func noSuchEndpoint(u URI) error {
	return Permanent(fmt.Errorf("%w: the message gives a name or value that %s: does not accept", ErrNoSuchEndpoint, u.Scheme))
}

var (
	// ErrNoSuchEndpoint is the error of a destination that was computed, and is not valid.
	ErrNoSuchEndpoint = errors.New("no such endpoint")
	// ErrNoAnswer is the error of a send that has outlasted the patience of [Catch].
	ErrNoAnswer = errs.ErrNoAnswer
)

var errNotADestination = errors.New("this scheme can start a route, but nothing can be sent to it")

// To returns the step that sends to u. It connects to nothing until it has a message.
func (s *Scope) To(u URI) (Processor, error) {
	ep, err := s.resolve(u, nil)
	if err != nil {
		return nil, err
	}
	if ep.to == nil {
		return nil, explain(ep.uri, errNotADestination)
	}
	sink := Processor(nowhere)
	if !s.engine.sandbox || graph.OnlyComputes(ep.uri.Scheme) || ep.uri.Scheme == "direct" {
		if sink, err = ep.to(s, ep.options); err != nil {
			return nil, explain(ep.uri, err)
		}
	}
	_, published := sink.(watermillSink)
	_, queued := sink.(Sender)
	if s.noteSend(ep.uri, sink, ep.bind != nil); ep.bind == nil {
		span := Span{SendSpan, ep.uri.String()}
		if s.computed { // the name holds text from a message
			span.Name = ep.uri.Scheme + ":"
		}
		sink = s.Traced(span, sink)
	} else if pattern := ep.pattern(); pattern != "" { // only a route of this engine can tell the difference
		sink = Internal(private.Key).WithPattern(pattern, sink)
	}
	step := &sendStep{scope: s, uri: ep.uri, name: ep.uri.Canonical(), sink: sink, local: ep.bind != nil, toBroker: published || queued}
	step.sender, _ = sink.(Sender)
	return step, nil
}

// DeliveredAtHeader is on what a route sends towards a deadline monitor after it has delivered the message.
// It has the time of that delivery, since the message's other times are still the original's.
const DeliveredAtHeader = "sakia_delivered_at"

type sendStep struct {
	scope  *Scope
	uri    URI
	name   string
	sink   Processor
	sender Sender // the sink, if it is one
	local  bool   // it leads to a route of this engine
	// toBroker says that it could be a Watermill handler's Publisher.
	toBroker  bool
	hadLetter atomic.Bool
}

func (s *sendStep) Process(ctx context.Context, ex *Exchange) error { return s.run(ctx, ex, nil) }

func (s *sendStep) run(ctx context.Context, ex *Exchange, answer func(error)) error {
	if ex.sentTo = s.name; ex.scope == nil {
		ex.scope = s.scope
	}
	if ex.witness != nil {
		if effect, ok := s.effectOf(ex, answer != nil); ok {
			return s.runAs(ctx, ex, effect, answer)
		}
	}
	if ex.failure != nil && !s.local && !s.scope.computed && ex.scope.Tap() == "" && !s.hadLetter.Swap(true) {
		s.scope.engine.letterChannels.Store(s.scope.engine.endpointItem(s.uri, catalogue.SomeLetters), nil)
	}
	if !ex.way.Begun() || s.local {
		return s.send(ctx, ex, answer)
	} else if ex.way.Followed() {
		answer = nil
	}
	err := s.send(ctx, ex, answer)
	if err == nil && ex.unanswered == nil {
		s.noteSend(ex)
	}
	return err
}

func (s *sendStep) send(ctx context.Context, ex *Exchange, answer func(error)) error {
	if n := s.scope.node; n != nil && n.MakesReceipts.Load() && ex.scope.Tap() == "" { // a copy has the time when it was tapped
		ex.Headers.Set(DeliveredAtHeader, Text(ex.scope.Now().UTC()))
		defer ex.Headers.Delete(DeliveredAtHeader)
		answer = nil
	}
	switch patience := ex.policy.patience; {
	case patience != 0 && !s.local:
		return classify(errs.Within(ctx, patience, s.uri.String(), func(ctx context.Context) error { return s.sink.Process(ctx, ex) }))
	case answer != nil && s.sender != nil && len(ex.unit.after) == 0 && ctx.Err() == nil:
		if err := s.sender.Send(ctx, ex, answer); err != nil {
			return classify(err)
		}
		ex.unanswered = &lastSend{ctx: ctx, ex: ex, frame: ex.frame}
		ex.unanswered.routes = ex.unanswered.first[:0]
		return nil
	}
	return classify(runLast(ctx, ex, s.sink, answer))
}

// queue is [Sender.Send] for any sink.
func (s *sendStep) queue(ctx context.Context, ex *Exchange, answer func(error)) error {
	if s.sender != nil {
		return s.sender.Send(ctx, ex, answer)
	}
	err := Try(ctx, s.sink, ex)
	if err == nil {
		answer(nil)
	}
	return err
}

// classify marks the error of a send as the destination's fault, unless it is known to be another's.
func classify(err error) error {
	if err == nil || IsPermanent(err) || errors.As(err, new(*Failure)) {
		return err
	}
	return unavailableError{err}
}

// Dynamic checks what can be checked of a destination that is completed for each message: its
// scheme, the names of its options, and the values of those for which later is false. It returns
// the function that opens the completed URIs, which is safe to call while the engine runs.
func (s *Scope) Dynamic(u URI, later func(URIOption) bool) (func(URI) (Processor, error), error) {
	ep, err := s.resolve(u, later)
	if err == nil && ep.to == nil {
		err = explain(ep.uri, errNotADestination)
	}
	s.noteSend(u, nil, false)
	return s.computedTo, err
}

// computedTo is [Scope.To] for a URI that a message has given, while the engine runs.
func (s *Scope) computedTo(u URI) (Processor, error) {
	p, err := (&Scope{engine: s.engine, side: s.side, computed: true}).To(u)
	if err != nil {
		return nil, noSuchEndpoint(u)
	}
	return p, nil
}
