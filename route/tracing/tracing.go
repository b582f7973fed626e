// Package tracing traces an engine with OpenTelemetry.
//
// A message has a span in each route and for each send, and its context travels in the W3C headers
// traceparent and tracestate. A tap's copy starts a trace of its own, which links to the original's
// span. No span contains any of a message's content. Start with [With].
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/sakia-go/sakia/route"
)

// With returns the engine option that sends spans to provider.
func With(provider trace.TracerProvider) route.Option {
	tracer, w3c := provider.Tracer("github.com/sakia-go/sakia"), propagation.TraceContext{}
	return route.WithTracer(func(ctx context.Context, s route.Span, ex *route.Exchange, p route.Processor) error {
		// After a broker, a queue or a spool, ctx has no span, so the trace continues from the message's headers.
		called := trace.SpanContextFromContext(ctx).IsValid()
		if !called {
			ctx = w3c.Extract(ctx, carrier{ex})
		}
		name, options := describe(ctx, s, ex)
		ctx, span := tracer.Start(ctx, name, options...)
		defer span.End()
		if parent := ex.Headers.Get("traceparent"); called && parent != nil {
			defer ex.Headers.Set("traceparent", parent) // restore the caller's own span for its later steps
		}
		w3c.Inject(ctx, carrier{ex})
		err := p.Process(ctx, ex)
		if err != nil || s.Kind == route.RouteSpan && ex.Failure() != nil {
			span.SetStatus(codes.Error, "failed") // not the error's text, which may quote the message
		}
		return err
	})
}

func describe(ctx context.Context, s route.Span, ex *route.Exchange) (string, []trace.SpanStartOption) {
	switch s.Kind {
	case route.SendSpan:
		return "send " + s.Name, []trace.SpanStartOption{
			trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(attribute.String("messaging.destination.name", s.Name)),
		}
	case route.CopySpan:
		// An observer may lag by days, and must not stretch the original's trace.
		return "tap " + s.Name, []trace.SpanStartOption{
			trace.WithNewRoot(), trace.WithLinks(trace.LinkFromContext(ctx)), trace.WithAttributes(attribute.String("sakia.tap", s.Name)),
		}
	}
	kind := trace.SpanKindInternal
	if ex.RouteID() == "" {
		kind = trace.SpanKindConsumer
	}
	return "route " + s.Name, []trace.SpanStartOption{
		trace.WithSpanKind(kind),
		trace.WithAttributes(attribute.String("sakia.route", s.Name), attribute.String("messaging.destination.name", ex.Origin.Channel)),
	}
}

type carrier struct{ ex *route.Exchange }

func (c carrier) Get(name string) string { return route.Text(c.ex.Headers.Get(name)) }
func (c carrier) Set(name, value string) { c.ex.Headers.Set(name, value) }
func (carrier) Keys() []string           { return propagation.TraceContext{}.Fields() }
