package yaml

import (
	"fmt"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/routefile"
)

// YAML aliases can make a small file expand to a huge or infinite tree. The loader therefore has a budget of node
// visits, which grows with the size of the input and shrinks with each node that it reads.
const (
	spareNodes = 50_000 // the budget for aliases, on top of what the files need without them
	// visitsPerNode is the budget for each node in the input, because the loader reads some nodes several times.
	visitsPerNode = 4
	// nodeBytes is the length of text that counts as one more node, because a value is copied for each use.
	nodeBytes    = 256
	maxDepth     = 256
	mostMistakes = 200
)

var errTooManyMistakes = fmt.Errorf("too many errors; checking stopped after %d", mostMistakes)

// checkSize rejects a text that has too many values. It estimates their number before the parser allocates them.
func checkSize(text string) error {
	values := 0
	for _, mark := range []string{",", ": ", ":\n", "- ", "-\n", "[", "{", "? "} {
		values += strings.Count(text, mark)
	}
	return routefile.CheckSize(values)
}

func weight(n *yaml.Node) int { return 1 + len(n.Value)/nodeBytes }

// allowance returns the budget of visits for a tree. It does not follow aliases.
func allowance(n *yaml.Node) int {
	visits := visitsPerNode * weight(n)
	for _, child := range n.Content {
		visits += allowance(child)
	}
	return visits
}

// allow adds a tree's allowance to the budget, unless the budget is already exhausted.
func (l *loader) allow(n *yaml.Node) {
	if l.budget >= 0 {
		l.budget += allowance(n)
	}
}

// visit returns n, or its target if n is an alias, and charges the budget. Once the budget or the depth limit is
// exceeded, visit returns a null node for every input.
func (l *loader) visit(n *yaml.Node) *yaml.Node {
	target := n
	if n.Kind == yaml.AliasNode {
		target = n.Alias
	}
	if l.budget < weight(target) || l.depth > maxDepth {
		l.failf(n, "with its aliases, the file passes the limit of %d extra nodes or %d levels", spareNodes, maxDepth)
		l.budget = -1
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	l.budget -= weight(target)
	return target
}

// lend raises the budget temporarily, so that a template can be read for the use at the given node. Each node gets the
// extra budget only once, so aliases of a use cannot multiply it. takeBack removes what is left of the extra budget.
func (l *loader) lend(at *yaml.Node) (takeBack func()) {
	const templateVisits = 2000
	before := l.budget
	if !l.lent[at] && before >= 0 {
		l.lent[at], l.budget = true, before+templateVisits
	}
	return func() { l.budget = min(l.budget, before) }
}
