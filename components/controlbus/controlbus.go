// Package controlbus is the component for controlbus: URIs, with which a route starts and stops
// routes, and switches taps and detours.
//
// An order is entered in the audit log under the route's name, and lasts as any other does. Start
// with [New].
package controlbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sakia-go/sakia/route"
)

type options struct {
	Command string `uri:"command,path" enum:"route,tap,detour" doc:"What is controlled."`
	RouteID string `uri:"routeId" doc:"The route, or current for the one that sends."`
	ID      string `uri:"id" doc:"The tap or the detour."`
	Action  string `uri:"action" enum:"start,stop,resume,suspend,status" doc:"For a tap or a detour, start is on and stop is off. status makes the body Started or Stopped."`
	Async   bool   `uri:"async" doc:"Has no effect: an order never waits for a route to finish its messages."`
}

// New returns the component for controlbus: URIs.
func New() route.Component {
	return route.NewComponent("controlbus", route.Endpoints[options]{To: newSink})
}

func newSink(s *route.Scope, o options) (route.Processor, error) {
	if o.Action == "" || cmp.Or(o.RouteID, o.ID) == "" {
		return nil, errors.New("give an action, and a routeId or an id")
	}
	on, off := route.StartRoute, route.StopRoute
	switch o.Command {
	case "tap":
		on, off = route.EnableTap, route.DisableTap
	case "detour":
		on, off = route.DetourOn, route.DetourOff
	}
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		order := route.Command{Action: on, Target: cmp.Or(o.RouteID, o.ID)}
		if o.RouteID == "current" {
			order.Target = ex.RouteID()
		}
		if o.Action == "stop" || o.Action == "suspend" {
			order.Action = off
		}
		isOn, found := look(s.Engine(), o.Command, order.Target)
		switch {
		case !found: // its name may come from the message
			return route.Permanent(fmt.Errorf("there is no such %s", o.Command))
		case o.Action == "status":
			return ex.SetBody(map[bool]string{true: "Started", false: "Stopped"}[isOn])
		case isOn == (order.Action == on): // or a route that repeats itself would fill the audit log
			return nil
		}
		return s.Engine().Control(ctx, "route "+ex.RouteID(), order)
	}), nil
}

func look(e *route.Engine, kind, id string) (on, found bool) {
	switch kind {
	case "route":
		routes := e.Routes()
		i := slices.IndexFunc(routes, func(r route.RouteStatus) bool { return r.ID == id })
		return i >= 0 && routes[i].Started(), i >= 0
	case "tap":
		taps := e.Taps()
		i := slices.IndexFunc(taps, func(t route.TapStatus) bool { return t.ID == id })
		return i >= 0 && taps[i].Enabled, i >= 0
	}
	on, found = e.Detours()[id]
	return on, found
}
