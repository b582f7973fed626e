package runner

import (
	"context"
	"log/slog"
	"os"

	"github.com/sakia-go/sakia/route"
)

// traces returns the engine option for tracing, which is on if OpenTelemetry's variables name a collector.
func traces(ctx context.Context, logger *slog.Logger) (_ route.Option, flush func(), err error) {
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") == "" && os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		return route.WithTracer(nil), func() {}, nil
	}
	return exportTraces(ctx, logger)
}
