// Package cron is the component for cron: URIs, which start an exchange with a null body on a schedule.
//
// A scheduled time is skipped if it passes while the previous exchange is running or while the engine is down. Start
// with [New].
package cron

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no time zone database

	"github.com/robfig/cron/v3"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Name     string `uri:"name,path" doc:"Name of the schedule."`
	Schedule string `uri:"schedule" doc:"Cron expression: five fields as in Unix, or six that start with the second as in Quartz. A + stands for a space."`
	Zone     string `uri:"timeZone" default:"Local" doc:"Time zone of the schedule, such as Europe/Madrid."`
}

type source struct {
	name     string
	schedule cron.Schedule
	zone     *time.Location
}

// New returns the component for cron: URIs.
func New() route.Component {
	return route.NewComponent("cron", route.Endpoints[options]{From: newSource})
}

var weekday = regexp.MustCompile(`(^|[,-])\d+`)

func newSource(_ *route.Scope, o options) (route.Source, error) {
	fields := strings.Fields(strings.ReplaceAll(o.Schedule, "+", " "))
	if len(fields) == 7 && fields[6] == "*" { // the year
		fields = fields[:6]
	}
	switch len(fields) {
	case 5:
		fields = append([]string{"0"}, fields...)
	case 6: // Quartz counts the weekdays from 1 for Sunday, and Unix from 0
		fields[5] = weekday.ReplaceAllStringFunc(fields[5], func(text string) string {
			digits := strings.TrimLeft(text, ",-")
			n, _ := strconv.Atoi(digits)
			return text[:len(text)-len(digits)] + strconv.Itoa(n-1)
		})
	default:
		return nil, errors.New("schedule needs five fields or six, such as 0+30+6+?+*+MON-FRI")
	}
	schedule, err := cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf("schedule: %w; L, W and # are not supported", err)
	} else if schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("schedule: that time never comes")
	}
	zone, err := time.LoadLocation(o.Zone)
	return source{o.Name, schedule, zone}, err
}

// next returns the next scheduled time. It handles daylight saving changes as Unix cron does. A job with a fixed time
// of day runs once: at the moment of the change if its time is skipped, and at the first occurrence if its time is
// repeated. A job that runs every hour simply follows the clock.
func (s source) next(now time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if spec, ok := s.schedule.(*cron.SpecSchedule); !ok || spec.Hour&everyHour == everyHour {
		return s.schedule.Next(now)
	}
	// wall returns the wall-clock reading of t as a UTC time, which has no daylight saving changes.
	wall := func(t time.Time) time.Time {
		_, offset := t.Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second)
	}
	shown := wall(now)
	if start, _ := now.ZoneBounds(); !start.IsZero() && wall(start.Add(-time.Nanosecond)).After(shown) {
		shown = wall(start.Add(-time.Nanosecond)) // the clocks went back; skip the times that have already occurred
	}
	due := s.schedule.Next(shown)
	for at := now; ; {
		_, end := at.ZoneBounds()
		if at = at.Add(max(due.Sub(wall(at)), 0)); end.IsZero() || at.Before(end) {
			return at
		}
		at = end
	}
}

func (s source) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	lane := in.Lane(s.name, s.name, 1)
	defer lane.Close(in.Context())
	for {
		due := s.next(time.Now().In(s.zone))
		// Sleep a minute at a time. One long sleep would miss an adjustment of the system clock or a suspend of the
		// machine.
		for time.Now().Before(due) {
			if err := backoff.Sleep(ctx, min(time.Until(due), time.Minute)); err != nil {
				return err
			}
		}
		ex, done := route.NewExchange(nil), make(chan struct{})
		ex.Origin.Position = route.Text(due.UTC())
		ex.Origin.ID, ex.Properties()["CamelTimerFiredTime"] = s.name+"/"+ex.Origin.Position, due
		if err := lane.Deliver(ctx, ex, func() { close(done) }); err != nil {
			return err
		}
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}
