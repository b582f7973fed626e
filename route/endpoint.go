package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/edition"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// An endpoint is a URI whose options have been validated against its component.
type endpoint struct {
	Component
	uri     URI // includes the path, even if it was given as an option
	options any
}

func (s *Scope) resolve(u URI, later func(URIOption) bool) (endpoint, error) {
	e := s.engine
	c, ok := e.components[u.Scheme]
	if !ok {
		return endpoint{}, explain(u, cmp.Or(edition.LacksScheme(u.Scheme), option.Unknown("scheme", u.Scheme, slices.Collect(maps.Keys(e.components)))))
	}
	options, path, err := c.options.Decode(u, s.Default, later)
	if c.standsFor != nil {
		_, _, err = c.standsFor.options.Decode(u, s.Default, later)
	}
	u.Path = path
	return endpoint{c, u, options}, explain(u, err)
}

// pattern returns the value of the option exchangePattern, unless the component handles that option itself.
func (ep endpoint) pattern() string { return ep.Component.options.Pattern(ep.uri) }

// explain prefixes each of the errors joined in err with the URI.
func explain(u URI, err error) error {
	if err == nil {
		return nil
	}
	label := strings.ReplaceAll(u.String(), "\n", " ") // an SQL statement may span lines, but an error must not
	return errs.Map(err, func(err error) error { return fmt.Errorf("%s: %w", label, err) })
}

// Label returns u in a form that is safe to log. It includes the path even if that was given as an option.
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

// Poller validates u for polling, and returns a function that creates the [Poller] for a completed URI. See
// [Scope.Dynamic] for the meaning of later and of the result.
func (s *Scope) Poller(u URI, later func(URIOption) bool) (func(URI) (Poller, error), error) {
	ep, err := s.resolve(u, later)
	if err == nil && ep.poll == nil {
		err = explain(ep.uri, errors.New("this scheme cannot be polled"))
	} else if err == nil && !s.engine.sandbox {
		_, err = ep.poll(s, ep.options)
	}
	s.noteIrreversible("takes a message from another channel")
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

// noSuchEndpoint returns the error to use instead of a component's own, which could quote text from the message.
func noSuchEndpoint(u URI) error {
	return Permanent(fmt.Errorf("%w: the message gives a name or value that %s: does not accept", ErrNoSuchEndpoint, u.Scheme))
}

var (
	// ErrNoSuchEndpoint is returned when a destination that was computed from a message is not valid.
	ErrNoSuchEndpoint = errors.New("no such endpoint")
	// ErrNoAnswer is returned when a send exceeds the timeout given to [Catch].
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
		if s.computed { // the URI contains text from a message
			span.Name = ep.uri.Scheme + ":"
		}
		sink = s.Traced(span, sink)
	} else if pattern := ep.pattern(); pattern != "" { // the pattern matters only to a route of this engine
		sink = Internal(private.Key).WithPattern(pattern, sink)
	}
	step := &sendStep{scope: s, uri: ep.uri, name: ep.uri.Canonical(), sink: sink, local: ep.bind != nil, toBroker: published || queued}
	step.sender, _ = sink.(Sender)
	return step, nil
}

// DeliveredAtHeader is set on a message that a route forwards to a deadline monitor after delivering it. It contains
// the time of that delivery, since the message's other timestamps are still those of the original.
const DeliveredAtHeader = "sakia_delivered_at"

// A sendStep is the step that sends to one endpoint. It wraps the component's sink.
type sendStep struct {
	scope  *Scope
	uri    URI
	name   string
	sink   Processor
	sender Sender // the sink, if it implements Sender
	local  bool   // the endpoint leads to a route of this engine
	// toBroker means that the sink could serve as a Watermill handler's Publisher.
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
	if n := s.scope.node; n != nil && n.MakesReceipts.Load() && ex.scope.Tap() == "" { // a tap's copy already has the time when it was tapped
		ex.Headers.Set(DeliveredAtHeader, Text(ex.scope.Now().UTC()))
		defer ex.Headers.Delete(DeliveredAtHeader)
		answer = nil
	}
	switch timeout := ex.policy.timeout; {
	case timeout != 0 && !s.local:
		return classify(errs.Within(ctx, timeout, s.uri.String(), func(ctx context.Context) error { return s.sink.Process(ctx, ex) }))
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

// queue is like [Sender.Send] for any sink. If the sink is not a Sender, it sends synchronously.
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

// classify marks the error of a send as "destination unavailable", unless it is permanent or the failure of a nested
// step.
func classify(err error) error {
	if err == nil || IsPermanent(err) || errors.As(err, new(*Failure)) {
		return err
	}
	return unavailableError{err}
}

// Dynamic validates a destination that is completed for each message, as far as that is possible in advance. It checks
// the scheme, the names of the options, and the values of the options for which later returns false. It returns a
// function that opens a completed URI, and that is safe to call while the engine runs.
func (s *Scope) Dynamic(u URI, later func(URIOption) bool) (func(URI) (Processor, error), error) {
	ep, err := s.resolve(u, later)
	if err == nil && ep.to == nil {
		err = explain(ep.uri, errNotADestination)
	}
	s.noteSend(u, nil, false)
	return s.computedTo, err
}

// computedTo is like [Scope.To] for a URI that is computed from a message while the engine runs.
func (s *Scope) computedTo(u URI) (Processor, error) {
	p, err := (&Scope{engine: s.engine, side: s.side, computed: true}).To(u)
	if err != nil {
		return nil, noSuchEndpoint(u)
	}
	return p, nil
}
