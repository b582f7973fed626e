package graph

import (
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Feeds reports whether r reads the messages that s sends.
func (s Send) Feeds(r *Route) bool {
	if s.ReadBy != nil {
		return s.ReadBy(r)
	}
	return !s.Computed && s.URI.Scheme == r.Channel.Scheme && s.URI.Scheme != "stream" && filepath.Clean(s.URI.Path) == filepath.Clean(r.Channel.Path)
}

// Put adds a route, or replaces the version that has the same ID. sameSource means that both versions read the same
// endpoint. The caller holds the lock.
func (g *Graph) Put(r *Route, sameSource bool) {
	if !sameSource {
		g.noteTransactions(r.Post, r.HasTransactions)
	}
	if g.byID[r.ID] == nil {
		r.Number, g.Routes = len(g.Routes), append(g.Routes, nil)
	}
	if g.Routes[r.Number], g.byID[r.ID], g.links = r, r, nil; !sameSource {
		g.readers = nil
	}
}

// Delete removes a route, and returns the function that puts it back. The caller holds the lock.
func (g *Graph) Delete(r *Route) (undo func()) {
	set := func(routes []*Route) {
		g.Routes, g.links, g.readers = routes, nil, nil
		for i := r.Number; i < len(routes); i++ {
			routes[i].Number = i
		}
	}
	delete(g.byID, r.ID)
	g.noteTransactions(r.Post, false)
	set(slices.Delete(g.Routes, r.Number, r.Number+1))
	return func() {
		g.byID[r.ID] = r
		g.noteTransactions(r.Post, r.HasTransactions)
		set(slices.Insert(g.Routes, r.Number, r))
	}
}

// Readers yields the routes that read the messages that s sends. The result is cached until some route's source
// changes, so that a new version of one route can be checked without scanning all the others. The caller holds the
// lock.
func (g *Graph) Readers(s Send) iter.Seq[*Route] {
	key := s.URI.Encode()
	posts, known := g.readers[key]
	if !known && !s.Computed {
		for _, r := range g.Routes {
			if s.Feeds(r) {
				posts = append(posts, r.Post)
			}
		}
		if g.readers == nil {
			g.readers = map[string][]*Post{}
		}
		g.readers[key] = posts
	}
	return func(yield func(*Route) bool) {
		for _, p := range posts {
			if s.Computed || !yield(g.Routes[p.Number]) {
				return
			}
		}
	}
}

// downstream returns the routes that the sends of the given steps can reach, each with the endpoints on the path to it.
func (g *Graph) downstream(steps []*Node) map[*Route][]string {
	reached := map[*Route][]string{}
	var todo []*Route
	follow := func(steps []*Node, way []string) {
		for _, n := range steps {
			for _, s := range n.Sends {
				for r := range g.Readers(s) {
					if reached[r] == nil {
						reached[r], todo = append(slices.Clip(way), s.URI.String()), append(todo, r)
					}
				}
			}
		}
	}
	for follow(steps, nil); len(todo) > 0; todo = todo[1:] {
		follow(todo[0].Nodes, reached[todo[0]])
	}
	return reached
}

// Affected returns the changed routes that are in the graph, and every route that the changed routes can reach, ordered
// by number. The caller holds the lock.
func (g *Graph) Affected(changed []*Route) []*Route {
	var steps []*Node
	var all []*Route
	for _, r := range changed {
		if steps = append(steps, r.Nodes...); g.byID[r.ID] == r {
			all = append(all, r)
		}
	}
	all = slices.AppendSeq(all, maps.Keys(g.downstream(steps)))
	slices.SortFunc(all, func(a, b *Route) int { return a.Number - b.Number })
	return slices.Compact(all)
}

// Taps yields the taps that the routes define. The caller holds the lock.
func (g *Graph) Taps() iter.Seq[*Tap] {
	return func(yield func(*Tap) bool) {
		for _, r := range g.Routes {
			for _, t := range r.Taps {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// A link is one send of a step, seen from the route that reads it.
type link struct {
	from *Node
	uri  string
}

// linksTo returns the sends whose messages r reads.
func (g *Graph) linksTo(r *Route) []link {
	links, known := g.links[r]
	if known {
		return links
	}
	for _, other := range g.Routes {
		for _, n := range other.Nodes {
			for _, s := range n.Sends {
				if s.Feeds(r) {
					links = append(links, link{n, s.URI.String()})
				}
			}
		}
	}
	if g.links == nil {
		g.links = map[*Route][]link{}
	}
	g.links[r] = links
	return links
}

// upstream returns the steps whose sends can reach a route, each with the endpoints on the path from it. It does not
// follow the steps in except.
func (g *Graph) upstream(to *Route, except map[*Node]bool) map[*Node][]string {
	ways, reached := map[*Node][]string{}, map[*Route][]string{to: nil}
	for todo := []*Route{to}; len(todo) > 0; todo = todo[1:] {
		for _, l := range g.linksTo(todo[0]) {
			if except[l.from] || ways[l.from] != nil {
				continue
			}
			ways[l.from] = append([]string{l.uri}, reached[todo[0]]...)
			if _, seen := reached[l.from.Route]; !seen {
				reached[l.from.Route], todo = ways[l.from], append(todo, l.from.Route)
			}
		}
	}
	return ways
}

// Loop returns an error if the tap's copies can come back to it. The caller holds the lock.
func (g *Graph) Loop(t *Tap) error {
	if way := g.downstream(slices.Collect(t.Node.All()))[t.Node.Route]; way != nil {
		return fmt.Errorf("wireTap: its copies flow back into its source, through %s, and would be copied for ever", strings.Join(way, " and "))
	}
	return nil
}

// Reaches reports whether a tap's copies can reach an endpoint of the given scheme.
func (g *Graph) Reaches(t *Tap, scheme string) bool {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	steps := slices.Collect(t.Node.All())
	for r := range g.downstream(steps) {
		steps = append(steps, r.Nodes...)
	}
	return slices.ContainsFunc(steps, func(n *Node) bool {
		return slices.ContainsFunc(n.Sends, func(s Send) bool { return s.URI.Scheme == scheme })
	})
}

// Exposure returns the endpoints that a tap's copies are sent to, and the endpoints whose messages can reach the tap
// without first passing through a tap that redacts.
func (g *Graph) Exposure(t *Tap) (destinations, sources []string) {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	for n := range t.Node.All() {
		for _, s := range n.Sends {
			destinations = append(destinations, s.URI.String())
		}
	}
	redacted := map[*Node]bool{}
	for other := range g.Taps() {
		if other.Redaction != "" {
			for n := range other.Node.All() {
				redacted[n] = true
			}
		}
	}
	sources = []string{t.Node.Route.Channel.String()}
	for n := range g.upstream(t.Node.Route, redacted) {
		sources = append(sources, n.Route.Channel.String())
	}
	slices.Sort(sources)
	return destinations, slices.Compact(sources)
}

// TapsFeeding returns the IDs of the taps whose copies can reach a step.
func (g *Graph) TapsFeeding(step *Node) (ids []string) {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	ways := g.upstream(step.Route, nil)
	for t := range g.Taps() {
		if slices.ContainsFunc(slices.Collect(t.Node.All()), func(n *Node) bool { return n == step || ways[n] != nil }) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}
