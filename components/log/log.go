// Package log is the component for log: URIs, which write an exchange to the engine's logger.
//
// As in Camel, it shows the body unless told not to, so keep it away from personal data. Start
// with [New].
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
	ShowBody       bool   `uri:"showBody" default:"true" doc:"Show the body."`
	ShowHeaders    bool   `uri:"showHeaders" doc:"Show the headers."`
	ShowProperties bool   `uri:"showProperties" doc:"Show the properties."`
	AllProperties  bool   `uri:"showAllProperties" doc:"The same."`
	ShowVariables  bool   `uri:"showVariables" doc:"Show the variables."`
	ShowError      bool   `uri:"showException" doc:"Show the error that has been caught."`
	ShowCaught     bool   `uri:"showCaughtException" doc:"The same."`
	ShowID         bool   `uri:"showExchangeId" doc:"Show the message's ID."`
	ShowAll        bool   `uri:"showAll" doc:"Show the body, the headers and the properties."`
	MaxChars       int    `uri:"maxChars" default:"10000" min:"1" doc:"Bytes of the body to show at most."`
	// An exchange is one record of the log, in the logger's own layout.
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
		body, _ := ex.Decoded() // or else the bytes
		attrs = append(attrs, slog.String("body", body[:min(len(body), s.MaxChars)]))
	}
	ex.Logger().LogAttrs(ctx, level, s.Name, attrs...)
	return nil
}
