package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/sakia-go/sakia/route/internal/errs"
)

// Name gives a route an ID, or if that is "" one made of its channel's name. The caller holds the lock.
func (g *Graph) Name(r *Route, id string) error {
	if other, taken := g.places[id]; taken {
		return fmt.Errorf("route ID %q is already used at %s", id, other)
	}
	r.ID = id
	for n := 1; r.ID == ""; n++ {
		name := numbered(cmp.Or(r.ChannelName(), "route"), n)
		if _, taken := g.places[name]; !taken {
			r.ID = name
		}
	}
	g.places[r.ID] = r.Place
	return nil
}

func numbered(name string, n int) string {
	if n > 1 {
		return fmt.Sprintf("%s-%d", name, n)
	}
	return name
}

// ChannelName returns the bare name of what the route reads: orders for amqp:queue:orders.
func (r *Route) ChannelName() string { return r.From.Path[strings.LastIndexByte(r.From.Path, ':')+1:] }

// Unique returns a name within the route that no earlier call has.
func (r *Route) Unique(name string) string {
	if r.names == nil {
		r.names = map[string]int{}
	}
	r.names[name]++
	return r.ID + "@" + numbered(name, r.names[name])
}

// Step finds ROUTE, which stands for its source, or ROUTE/STEP with the step's name or number.
func (g *Graph) Step(target string) (*Node, error) {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	r, err := errs.Find("route", target, g.Routes, func(r *Route) string { return r.ID })
	if err == nil {
		return r.Nodes[0], nil
	}
	for _, r := range g.Routes { // a route's ID and a step's name may each have a slash
		name, ok := strings.CutPrefix(target, r.ID+"/")
		if number, err := strconv.Atoi(name); ok && err == nil && number >= 0 && number < len(r.Nodes) {
			return r.Nodes[number], nil
		} else if ok {
			if i := slices.IndexFunc(r.Nodes, func(n *Node) bool { return strings.HasPrefix(n.Name+" ", "process ") }); i >= 0 && name == "process" {
				return r.Nodes[i], nil // a Go step answers to this without its function's name too
			}
			return errs.Find("step", name, r.Nodes, func(n *Node) string { return n.Name })
		}
	}
	return nil, err
}

// AddDetour makes n a detour, and returns the flag that all of that name share. The caller holds the lock.
func (g *Graph) AddDetour(n *Node, name string, on bool) *atomic.Bool {
	if n.Detour = name; g.detours[name] == nil {
		g.detours[name] = new(atomic.Bool)
		g.detours[name].Store(on)
	}
	return g.detours[name]
}

// Detour finds a detour's flag. The caller holds the lock.
func (g *Graph) Detour(name string) (*atomic.Bool, error) {
	_, err := errs.Find("detour", name, slices.Collect(maps.Keys(g.detours)), func(name string) string { return name })
	return g.detours[name], err
}

// Detours says of each whether it is on.
func (g *Graph) Detours() map[string]bool {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	all := map[string]bool{}
	for name, on := range g.detours {
		all[name] = on.Load()
	}
	return all
}
