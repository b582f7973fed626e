package graph

import (
	"fmt"
	"iter"
	"slices"
)

// Uncovered yields, each once, the steps that a route's messages can reach and that its transaction could not take back.
// covers judges a send that leaves the process. The caller holds the lock.
func (g *Graph) Uncovered(from *Route, covers func(Send) error) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		// A tap never fails its route, so its sends only join if they can. One that blocks does share the message's fate.
		delivery := map[*Node]string{}
		for _, t := range g.Taps() {
			for n := range t.Node.All() {
				delivery[n] = t.Delivery
			}
		}
		for reached, i := []*Route{from}, 0; i < len(reached); i++ {
			for _, n := range reached[i].Nodes[1:] { // the first is the source
				var why error
				if n.Effect != "" && (delivery[n] == "" || delivery[n] == "block") {
					why = fmt.Errorf("this step %s, which an aborted transaction would not take back; move it to a route that reads the output", n.Effect)
				}
				for _, s := range n.Sends {
					switch {
					case delivery[n] != "" || slices.Contains([]string{"log", "mock", "json-validator", "validator", "xslt", "xslt-saxon", "schematron"}, s.URI.Scheme):
					case s.Local:
						for _, r := range g.Routes {
							if s.Feeds(r) && !slices.Contains(reached, r) {
								reached = append(reached, r)
							}
						}
					case why == nil && !n.LooksUp:
						why = covers(s)
					}
				}
				if why != nil && !n.refused {
					if n.refused = true; !yield(n, why) {
						return
					}
				}
			}
		}
	}
}
