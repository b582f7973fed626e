//go:build sakia_core

package runner

import (
	"context"
	"log/slog"

	"github.com/sakia-go/sakia/internal/edition"
	"github.com/sakia-go/sakia/route"
)

func avroContainers() route.Option { return route.WithSchemas() }

func exportTraces(context.Context, *slog.Logger) (route.Option, func(), error) {
	return nil, nil, edition.Lacks("exporting traces to OTEL_EXPORTER_OTLP_ENDPOINT")
}
