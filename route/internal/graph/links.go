package graph

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Feeds reports whether a route reads what is sent.
func (s Send) Feeds(r *Route) bool {
	if s.ReadBy != nil {
		return s.ReadBy(r)
	}
	return !s.Computed && s.URI.Scheme == r.Channel.Scheme && s.URI.Scheme != "stream" && filepath.Clean(s.URI.Path) == filepath.Clean(r.Channel.Path)
}

// Add adds a route. The caller holds the lock.
func (g *Graph) Add(r *Route) {
	r.Number, g.Routes, g.links = len(g.Routes), append(g.Routes, r), map[*Route][]link{}
}

// A link is a send of a step.
type link struct {
	from *Node
	uri  string
}

// linksTo returns the sends that a route reads.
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
	g.links[r] = links
	return links
}

// upstream returns the steps whose sends can reach a route, each with the endpoints on the way.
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
	ways := g.upstream(t.Node.Route, nil)
	for n := range t.Node.All() {
		if way := ways[n]; way != nil {
			return fmt.Errorf("wireTap: its copies flow back into its source, through %s, and would be copied for ever", strings.Join(way, " and "))
		}
	}
	return nil
}

// Exposure returns the endpoints that a tap's copies are sent to, and those whose messages can reach
// the tap without having been through another that redacts.
func (g *Graph) Exposure(t *Tap) (destinations, sources []string) {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	for n := range t.Node.All() {
		for _, s := range n.Sends {
			destinations = append(destinations, s.URI.String())
		}
	}
	redacted := map[*Node]bool{}
	for _, other := range g.Taps() {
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
	for _, t := range g.Taps() {
		if !t.Live && slices.ContainsFunc(slices.Collect(t.Node.All()), func(n *Node) bool { return n == step || ways[n] != nil }) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}
