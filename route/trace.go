package route

import (
	"context"
	"strings"
)

// SpanKind says what a [Span] covers.
type SpanKind int

// A span covers a message's passage through a route, a send that leaves the process, or a copy on its tap's lane.
const (
	RouteSpan SpanKind = iota
	SendSpan
	CopySpan
)

// Span describes a piece of work for a [Tracer].
type Span struct {
	Kind SpanKind
	// Name is the route's ID, the endpoint, or the tap's ID.
	Name string
}

// Tracer runs p on ex as a span of a trace. Package tracing provides a Tracer for OpenTelemetry.
type Tracer func(ctx context.Context, span Span, ex *Exchange, p Processor) error

// WithTracer makes the engine trace its routes, sends and copies.
func WithTracer(t Tracer) Option { return func(e *Engine) { e.tracer = t } }

// Traced returns p within a span, or just p if the engine has no tracer.
func (s *Scope) Traced(span Span, p Processor) Processor {
	tracer := s.engine.tracer
	if tracer == nil {
		return p
	}
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error { return tracer(ctx, span, ex, p) })
}

// Follower is called as an exchange enters a step. It returns a function that is called when the exchange has left the
// step. Neither function may keep the exchange.
type Follower func(step string, ex *Exchange) (left func(error))

// WithFollower makes the engine call f for every step of every message, for debugging.
func WithFollower(f Follower) Option { return func(e *Engine) { e.follower = f } }

// try runs a step and reports it to f. Of a tap's internal steps, only the send is reported.
func (f Follower) try(ctx context.Context, step Step, ex *Exchange) error {
	if f == nil || step.node == nil && !strings.HasPrefix(step.Name, "to ") {
		return Try(ctx, step.Processor, ex)
	}
	left := f(step.Name, ex)
	err := Try(ctx, step.Processor, ex)
	left(err)
	return err
}
