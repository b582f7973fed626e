//go:build !sakia_core

package runner

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema/avro"
	"github.com/sakia-go/sakia/route/tracing"
)

// avroContainers returns the engine option that lets steps read Avro container files.
func avroContainers() route.Option { return route.WithSchemas(avro.Containers{}) }

// exportTraces returns the engine option that sends traces to the collector which OpenTelemetry's variables name.
func exportTraces(ctx context.Context, logger *slog.Logger) (_ route.Option, flush func(), err error) {
	exporter, err := otlptracehttp.New(ctx)
	var service *resource.Resource
	if err == nil {
		service, err = resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "sakia")), resource.WithFromEnv())
	}
	if err != nil {
		return nil, nil, fmt.Errorf("OpenTelemetry: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("traces", "problem", err) }))
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	return tracing.With(provider), func() {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		if err := provider.Shutdown(last); err != nil {
			otel.Handle(err)
		}
	}, nil
}
