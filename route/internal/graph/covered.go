package graph

import (
	"fmt"
	"iter"
	"slices"
)

// Uncovered yields the steps that a route's messages can reach and whose effects its transaction could not roll back,
// each with the reason. covers returns that reason for a send that leaves the process, or nil if the transaction
// includes the send. The caller holds the lock.
func (g *Graph) Uncovered(from *Route, covers func(Send) error) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		// A tap never fails its route, so its sends join the transaction where they can and are otherwise allowed. A
		// blocking tap succeeds or fails together with the message, so its other effects are still checked.
		delivery := map[*Node]string{}
		for reached, i := []*Route{from}, 0; i < len(reached); i++ {
			for _, t := range reached[i].Taps {
				for n := range t.Node.All() {
					delivery[n] = t.Delivery
				}
			}
			for _, n := range reached[i].Nodes[1:] { // the first is the source
				var why error
				if n.Effect != "" && (delivery[n] == "" || delivery[n] == "block") {
					why = fmt.Errorf("this step %s, which an aborted transaction could not undo; move it to a route that reads the output", n.Effect)
				}
				for _, s := range n.Sends {
					switch {
					case delivery[n] != "" || s.URI.Scheme == "log" || s.URI.Scheme == "mock" || OnlyComputes(s.URI.Scheme):
					case s.Local:
						for r := range g.Readers(s) {
							if !slices.Contains(reached, r) {
								reached = append(reached, r)
							}
						}
					case why == nil && !n.LooksUp:
						why = covers(s)
					}
				}
				if why != nil && !yield(n, why) {
					return
				}
			}
		}
	}
}

// OnlyComputes reports whether the endpoints of a scheme only validate or transform a message, and send it nowhere.
func OnlyComputes(scheme string) bool {
	return slices.Contains([]string{"json-validator", "validator", "xslt", "xslt-saxon", "schematron"}, scheme)
}

func (g *Graph) noteTransactions(p *Post, has bool) {
	if g.transactional = slices.DeleteFunc(g.transactional, func(other *Post) bool { return other == p }); has {
		g.transactional = append(g.transactional, p)
	}
}

// Transactional returns the routes whose sources are transactional. The caller holds the lock.
func (g *Graph) Transactional() (all []*Route) {
	for _, p := range g.transactional {
		all = append(all, g.Routes[p.Number])
	}
	return all
}
