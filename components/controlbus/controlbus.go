// Package controlbus is the component for controlbus: URIs, with which a route starts and stops routes, and switches
// taps and detours on and off.
//
// Each command is recorded in the audit log under the sending route's name. It persists like a command from an
// operator. Start with [New].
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
	Command string `uri:"command,path" enum:"route,tap,detour" doc:"Kind of object to control."`
	RouteID string `uri:"routeId" doc:"ID of the route to control, or current for the route that sends the command."`
	ID      string `uri:"id" doc:"ID of the tap or detour to control."`
	Action  string `uri:"action" enum:"start,stop,resume,suspend,status" doc:"What to do. start and resume start a route or switch a tap or detour on. stop and suspend do the opposite. status sets the body to Started or Stopped."`
	Async   bool   `uri:"async" doc:"Has no effect: a command never waits for a route to finish its messages. Accepted for compatibility with Camel."`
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
		command := route.Command{Action: on, Target: cmp.Or(o.RouteID, o.ID)}
		if o.RouteID == "current" {
			command.Target = ex.RouteID()
		}
		if o.Action == "stop" || o.Action == "suspend" {
			command.Action = off
		}
		isOn, found := stateOf(s.Engine(), o.Command, command.Target)
		switch {
		case !found: // do not quote the ID, which may come from the message
			return route.Permanent(fmt.Errorf("there is no such %s", o.Command))
		case o.Action == "status":
			return ex.SetBody(map[bool]string{true: "Started", false: "Stopped"}[isOn])
		case isOn == (command.Action == on): // nothing to change; repeated commands would fill the audit log
			return nil
		}
		return s.Engine().Control(ctx, "route "+ex.RouteID(), command)
	}), nil
}

func stateOf(e *route.Engine, kind, id string) (on, found bool) {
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
