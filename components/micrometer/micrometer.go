// Package micrometer is the component for micrometer:counter:NAME, which counts the messages that reach it in the
// engine's own metrics. Start with [New].
package micrometer

import (
	"context"
	"errors"
	"strings"

	"github.com/sakia-go/sakia/route"
)

type options struct {
	Type      string `uri:"metricsType,path" doc:"Type and name of the metric, as counter:NAME. NAME becomes the channel label of sakia_counted_total."`
	Name      string `uri:"metricsName" doc:"Name of the counter, if metricsType is just counter."`
	Increment int    `uri:"increment" default:"1" doc:"Amount that each message adds to the counter."`
}

// New returns the component for micrometer: URIs.
func New() route.Component {
	return route.NewComponent("micrometer", route.Endpoints[options]{To: newCounter})
}

func newCounter(s *route.Scope, o options) (route.Processor, error) {
	kind, name, _ := strings.Cut(o.Type, ":")
	if name += o.Name; kind != "counter" || name == "" {
		return nil, errors.New("write micrometer:counter:NAME; there are no timers or summaries, but each route's duration is measured")
	}
	counter := route.Counter{Name: "counted", Help: "Messages that have reached a micrometer: endpoint.", Channel: name}
	return route.ProcessorFunc(func(context.Context, *route.Exchange) error {
		s.Count(counter, int64(o.Increment))
		return nil
	}), nil
}
