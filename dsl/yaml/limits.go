package yaml

import (
	"fmt"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/routefile"
)

// Aliases can make a small file stand for a huge or endless tree, so visits are counted.
const (
	spareNodes = 50_000 // beyond what a file can need without aliases
	// visitsPerNode allows for the loader's looking at a node several times.
	visitsPerNode = 4
	// nodeBytes is how much text counts as a node, since a value is copied for each use.
	nodeBytes    = 256
	maxDepth     = 256
	mostMistakes = 200
)

var errTooManyMistakes = fmt.Errorf("that makes %d mistakes, and no more are looked for", mostMistakes)

// checkSize estimates how many values a text has, before the parser allocates them.
func checkSize(text string) error {
	values := 0
	for _, mark := range []string{",", ": ", ":\n", "- ", "-\n", "[", "{", "? "} {
		values += strings.Count(text, mark)
	}
	return routefile.CheckSize(values)
}

func weight(n *yaml.Node) int { return 1 + len(n.Value)/nodeBytes }

// allowance returns the visits that a document may take, without following its aliases.
func allowance(n *yaml.Node) int {
	visits := visitsPerNode * weight(n)
	for _, child := range n.Content {
		visits += allowance(child)
	}
	return visits
}

// allow adds a tree's allowance to the budget, unless that has run out.
func (l *loader) allow(n *yaml.Node) {
	if l.budget >= 0 {
		l.budget += allowance(n)
	}
}

// visit follows an alias. Once the file is past its limits, every node is null.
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

// lend lets a template be read for a place that uses it, once for each such place that is written out.
func (l *loader) lend(at *yaml.Node) (takeBack func()) {
	const templateVisits = 2000
	before := l.budget
	if !l.lent[at] && before >= 0 {
		l.lent[at], l.budget = true, before+templateVisits
	}
	return func() { l.budget = min(l.budget, before) }
}
