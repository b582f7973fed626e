// Package timer is the component for timer: URIs, which start an exchange with a null body at regular intervals. A tick
// never starts while the previous one is running. Start with [New].
package timer

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

type source struct {
	Name        string        `uri:"timerName,path" doc:"Name of the timer."`
	Delay       delay         `uri:"delay" default:"1000" of:"duration" doc:"Time to wait before the first tick. A negative value, such as -1, fires all ticks without waiting and ignores period."`
	Period      time.Duration `uri:"period" default:"1000" doc:"Time between ticks."`
	RepeatCount int           `uri:"repeatCount" doc:"Number of ticks to fire. The default, 0, means no limit."`
	FixedRate   bool          `uri:"fixedRate" doc:"Fire at a fixed rate measured from the first tick, and catch up on ticks that are late."`
	Metadata    bool          `uri:"includeMetadata" doc:"Also set the headers CamelTimerFiredTime and CamelMessageTimestamp, and the property CamelTimerPeriod."`
	Tuning      struct{}      `inert:"daemon synchronous"`
}

// A delay may be negative, as in Camel.
type delay time.Duration

func (d *delay) UnmarshalText(text []byte) error {
	amount, negative := strings.CutPrefix(string(text), "-")
	wait, err := option.Duration(amount)
	if *d = delay(wait); negative {
		*d = -1
	}
	return err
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
	if s.Delay < 0 {
		s.Period = 0
	}
	due := time.Now().Add(time.Duration(s.Delay))
	for n := 1; n <= s.RepeatCount || s.RepeatCount == 0; n, due = n+1, due.Add(s.Period) {
		if err := backoff.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		ex := route.NewExchange(nil)
		now := time.Now()
		ex.Origin.ID, ex.Origin.Position = s.Name+"/"+strconv.Itoa(n), route.Text(now.UTC())
		properties := ex.Properties()
		properties["CamelTimerName"], properties["CamelTimerCounter"], properties["CamelTimerFiredTime"] = s.Name, n, now
		if s.Metadata {
			properties["CamelTimerPeriod"] = int(s.Period.Milliseconds())
			ex.Headers = route.Headers{{Name: "CamelTimerFiredTime", Value: now}, {Name: "CamelMessageTimestamp", Value: now.UnixMilli()}}
		}
		if err := lane.Deliver(ctx, ex, func() {}); err != nil {
			return err
		} else if !s.FixedRate {
			due = time.Now()
		}
	}
	return nil
}
