// Package timer is the component for timer: URIs, which start an exchange with a null body at
// intervals. A tick is never started while the one before it runs. Start with [New].
package timer

import (
	"context"
	"strconv"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

type source struct {
	Name        string        `uri:"timerName,path" doc:"Name of the timer."`
	Delay       time.Duration `uri:"delay" default:"1000" doc:"Wait before the first tick."`
	Period      time.Duration `uri:"period" default:"1000" doc:"Wait between ticks."`
	RepeatCount int           `uri:"repeatCount" doc:"How many ticks there are. The default, 0, is no limit."`
}

// New returns the component for timer: URIs. An exchange has the properties CamelTimerName,
// CamelTimerCounter, which starts at 1, and CamelTimerFiredTime.
func New() route.Component {
	return route.NewComponent("timer", route.Endpoints[source]{
		From: func(_ *route.Scope, s source) (route.Source, error) { return s, nil },
	})
}

func (s source) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	lane := in.Lane(s.Name, s.Name, 1)
	defer lane.Close(in.Context())
	for n, wait := 1, s.Delay; n <= s.RepeatCount || s.RepeatCount == 0; n, wait = n+1, s.Period {
		if err := backoff.Sleep(ctx, wait); err != nil {
			return err
		}
		ex := route.NewExchange(nil)
		now := time.Now()
		ex.Origin.ID, ex.Origin.Position = s.Name+"/"+strconv.Itoa(n), route.Text(now.UTC())
		properties := ex.Properties()
		properties["CamelTimerName"], properties["CamelTimerCounter"], properties["CamelTimerFiredTime"] = s.Name, n, now
		if err := lane.Deliver(ctx, ex, func() {}); err != nil {
			return err
		}
	}
	return nil
}
