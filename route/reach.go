package route

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Feeder is a sink that can tell whether a source reads what it is sent. For any other, that is so if
// their schemes and paths are the same.
type Feeder interface {
	Feeds(Source) bool
}

func (s send) feeds(r *runningRoute) bool {
	if f, ok := s.sink.(Feeder); ok {
		return r.reads != nil && f.Feeds(r.reads)
	}
	return s.sink != nil && s.uri.Scheme == r.channelURI.Scheme && s.uri.Scheme != "stream" && filepath.Clean(s.uri.Path) == filepath.Clean(r.channelURI.Path)
}

// A link is a send of a step.
type link struct {
	from *node
	uri  string
}

// linksTo returns the sends that a route reads. The caller holds mu.
func (e *Engine) linksTo(r *runningRoute) []link {
	links, known := e.links[r]
	if known {
		return links
	}
	for _, other := range e.routes {
		for _, n := range other.nodes {
			for _, s := range n.sends {
				if s.feeds(r) {
					links = append(links, link{n, s.uri.String()})
				}
			}
		}
	}
	e.links[r] = links
	return links
}

// upstream returns the steps whose sends can reach a route, each with the endpoints on the way.
func (e *Engine) upstream(to *runningRoute, except map[*node]bool) map[*node][]string {
	ways, reached := map[*node][]string{}, map[*runningRoute][]string{to: nil}
	for todo := []*runningRoute{to}; len(todo) > 0; todo = todo[1:] {
		for _, l := range e.linksTo(todo[0]) {
			if except[l.from] || ways[l.from] != nil {
				continue
			}
			ways[l.from] = append([]string{l.uri}, reached[todo[0]]...)
			if _, seen := reached[l.from.route]; !seen {
				reached[l.from.route], todo = ways[l.from], append(todo, l.from.route)
			}
		}
	}
	return ways
}

// loop returns an error if the tap's copies can come back to it.
func (e *Engine) loop(t *tap) error {
	ways := e.upstream(t.node.route, nil)
	for n := range t.node.all() {
		if way := ways[n]; way != nil {
			return At(t.Place, fmt.Errorf("wireTap: its copies flow back into its source, through %s, and would be copied for ever", strings.Join(way, " and ")))
		}
	}
	return nil
}

// Exposure returns the endpoints that a tap's copies are sent to, and those whose messages can reach
// the tap without having been through another that redacts.
func (e *Engine) Exposure(tapID string) (destinations, sources []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t, err := e.tap(tapID)
	if err != nil {
		return nil, nil
	}
	for n := range t.node.all() {
		for _, s := range n.sends {
			destinations = append(destinations, s.uri.String())
		}
	}
	redacted := map[*node]bool{}
	for _, other := range e.taps {
		if other.Redaction != "" {
			for n := range other.node.all() {
				redacted[n] = true
			}
		}
	}
	sources = []string{t.node.route.channelURI.String()}
	for n := range e.upstream(t.node.route, redacted) {
		sources = append(sources, n.route.channelURI.String())
	}
	slices.Sort(sources)
	return destinations, slices.Compact(sources)
}

// Taps returns the IDs of the taps whose copies can reach the scope's step, within this engine.
func (s *Scope) Taps() (ids []string) {
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if s.route == nil {
		return nil
	}
	ways := e.upstream(s.route, nil)
	for _, t := range e.taps {
		if t.live == nil && slices.ContainsFunc(slices.Collect(t.node.all()), func(n *node) bool { return n == s.node || ways[n] != nil }) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}
