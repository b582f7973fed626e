package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/uri"
)

// Name returns the default ID for a route: the name of its channel, followed by a number if that ID is taken.
func Name(channel uri.URI, taken func(id string) bool) string {
	for n := 1; ; n++ {
		if name := numbered(cmp.Or(bareName(channel), "route"), n); !taken(name) {
			return name
		}
	}
}

func numbered(name string, n int) string {
	if n > 1 {
		return fmt.Sprintf("%s-%d", name, n)
	}
	return name
}

// ChannelName returns the bare name of what the route reads: orders for amqp:queue:orders.
func (r *Route) ChannelName() string { return bareName(r.From) }

func bareName(u uri.URI) string { return u.Path[strings.LastIndexByte(u.Path, ':')+1:] }

// Unique returns name prefixed with the route's ID, and numbered if an earlier call used the same name. For example,
// two calls return orders@aggregate and orders@aggregate-2.
func (r *Route) Unique(name string) string {
	if r.names == nil {
		r.names = map[string]int{}
	}
	r.names[name]++
	return r.ID + "@" + numbered(name, r.names[name])
}

// Step returns the step that target names. ROUTE names a route's source, and ROUTE/STEP names a step by its name or
// number. The caller holds the lock.
func (g *Graph) Step(target string) (*Node, error) {
	r, err := errs.Find("route", target, g.Routes, func(r *Route) string { return r.ID })
	if err == nil {
		return r.Nodes[0], nil
	}
	for _, r := range g.Routes { // both a route's ID and a step's name may contain a slash
		name, ok := strings.CutPrefix(target, r.ID+"/")
		if number, err := strconv.Atoi(name); ok && err == nil && number >= 0 && number < len(r.Nodes) {
			return r.Nodes[number], nil
		} else if ok {
			if i := slices.IndexFunc(r.Nodes, func(n *Node) bool { return strings.HasPrefix(n.Name+" ", "process ") }); i >= 0 && name == "process" {
				return r.Nodes[i], nil // "process" also matches a Go step that is named after its function
			}
			return errs.Find("step", name, r.Nodes, func(n *Node) string { return n.Name })
		}
	}
	return nil, err
}
