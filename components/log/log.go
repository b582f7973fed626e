// Package log is the component for log: URIs, which write an exchange to the engine's logger.
//
// As in Camel, the body is logged by default, so set showBody=false if it may contain personal data. Start with [New].
package log

import (
	"context"
	"log/slog"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

type sink struct {
	Name           string `uri:"loggerName,path" doc:"Text of the log line."`
	Level          string `uri:"level" enum:"TRACE,DEBUG,INFO,WARN,ERROR,OFF" default:"INFO" doc:"Level of the log line."`
	ShowBody       bool   `uri:"showBody" default:"true" doc:"Log the body."`
	ShowHeaders    bool   `uri:"showHeaders" doc:"Log the headers."`
	ShowProperties bool   `uri:"showProperties" doc:"Log the exchange properties."`
	AllProperties  bool   `uri:"showAllProperties" doc:"Log the exchange properties. It is the same as showProperties."`
	ShowVariables  bool   `uri:"showVariables" doc:"Log the variables."`
	ShowError      bool   `uri:"showException" doc:"Log the error that has been caught, if there is one."`
	ShowCaught     bool   `uri:"showCaughtException" doc:"Log the error that has been caught, if there is one. It is the same as showException."`
	ShowID         bool   `uri:"showExchangeId" doc:"Log the message's ID."`
	ShowAll        bool   `uri:"showAll" doc:"Log the body, the headers and the exchange properties."`
	MaxChars       int    `uri:"maxChars" default:"10000" min:"1" doc:"Maximum number of bytes of the body to log."`
	// These Camel options are accepted and ignored. An exchange is always one log record, in the logger's own format.
	Layout struct{} `inert:"multiline style plain marker skipBodyLineSeparator showBodyType showExchangePattern showStreams showCachedStreams showFiles showFuture showOut showRouteId showRouteGroup showStackTrace sourceLocationLoggerName logMask=false"`
}

// New returns the component for log: URIs.
func New() route.Component {
	return route.NewComponent("log", route.Endpoints[sink]{
		To: func(_ *route.Scope, s sink) (route.Processor, error) { return s, nil },
	})
}

func (s sink) Process(ctx context.Context, ex *route.Exchange) error {
	level := option.LogLevel(s.Level)
	if !ex.Logger().Enabled(ctx, level) {
		return nil
	}
	var attrs []slog.Attr
	if s.ShowHeaders || s.ShowAll {
		var headers []slog.Attr
		for _, h := range ex.Headers {
			headers = append(headers, slog.String(h.Name, route.Text(h.Value)))
		}
		attrs = append(attrs, slog.GroupAttrs("headers", headers...))
	}
	if s.ShowProperties || s.AllProperties || s.ShowAll {
		attrs = append(attrs, slog.String("properties", route.Text(ex.Properties())))
	}
	if s.ShowVariables {
		attrs = append(attrs, slog.String("variables", route.Text(ex.Variables())))
	}
	if caught, ok := ex.Property(route.CaughtProperty).(error); ok && (s.ShowError || s.ShowCaught) {
		attrs = append(attrs, slog.String("error", caught.Error()))
	}
	if s.ShowID {
		attrs = append(attrs, slog.String("id", ex.Origin.ID))
	}
	if ex.Stream() == nil && (s.ShowBody || s.ShowAll) {
		body, _ := ex.Decoded() // if decoding fails, this returns the raw bytes
		attrs = append(attrs, slog.String("body", body[:min(len(body), s.MaxChars)]))
	}
	ex.Logger().LogAttrs(ctx, level, s.Name, attrs...)
	return nil
}
