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
	ShowAll        bool   `uri:"showAll" doc:"Show the body, the headers and the properties."`
	MaxChars       int    `uri:"maxChars" default:"10000" min:"1" doc:"Bytes of the body to show at most."`
	Multiline      bool   `uri:"multiline" doc:"Has no effect: an exchange is one record of the log."`
	ShowBodyType   bool   `uri:"showBodyType" doc:"Has no effect."`
	ShowPattern    bool   `uri:"showExchangePattern" doc:"Has no effect."`
	ShowStreams    bool   `uri:"showStreams" doc:"Has no effect."`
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
	if s.ShowProperties || s.ShowAll {
		attrs = append(attrs, slog.String("properties", route.Text(ex.Properties())))
	}
	if ex.Stream() == nil && (s.ShowBody || s.ShowAll) {
		body, _ := ex.Decoded() // or else the bytes
		attrs = append(attrs, slog.String("body", body[:min(len(body), s.MaxChars)]))
	}
	ex.Logger().LogAttrs(ctx, level, s.Name, attrs...)
	return nil
}
