package xpath

import (
	"maps"
	"slices"

	"github.com/sakia-go/sakia/internal/xmldoc"
)

// An axis visits the nodes on an XPath axis, nearest first. If visit returns false, the axis stops and returns false.
type axis func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool

var axes = map[string]axis{
	"self": self, "ancestor": ancestors, "ancestor-or-self": orSelf(ancestors), "descendant": descendants, "descendant-or-self": orSelf(descendants),
	"child":  func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool { return each(n.Children, self, visit) },
	"parent": func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool { return n.Parent == nil || visit(n.Parent) },
	"attribute": func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool {
		return each(n.Attributes, self, func(a *xmldoc.Node) bool { return a.Kind != xmldoc.Attribute || visit(a) })
	},
	"namespace": func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool {
		var all []*xmldoc.Node
		for _, prefix := range slices.Sorted(maps.Keys(n.Prefixes)) {
			if uri := n.Prefixes[prefix]; uri != "" && n.Kind == xmldoc.Element {
				all = append(all, &xmldoc.Node{Kind: xmldoc.Declaration, Name: prefix, Value: uri, Parent: n, Order: n.Order})
			}
		}
		return each(all, self, visit)
	},
	"following-sibling": func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool { return each(after(n), self, visit) },
	"preceding-sibling": func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool { return backwards(before(n), self, visit) },
	"following": func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool {
		return (isChild(n) || n.Parent == nil || descendants(n.Parent, visit)) &&
			orSelf(ancestors)(n, func(a *xmldoc.Node) bool { return each(after(a), orSelf(descendants), visit) })
	},
	"preceding": func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool {
		return orSelf(ancestors)(n, func(a *xmldoc.Node) bool { return backwards(before(a), fromTheEnd, visit) })
	},
}

func self(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool { return visit(n) }

func orSelf(a axis) axis {
	return func(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool { return visit(n) && a(n, visit) }
}

func ancestors(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool {
	return n.Parent == nil || visit(n.Parent) && ancestors(n.Parent, visit)
}

func descendants(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool {
	return !slices.ContainsFunc(n.Children, func(child *xmldoc.Node) bool { return !visit(child) || !descendants(child, visit) })
}

func fromTheEnd(n *xmldoc.Node, visit func(*xmldoc.Node) bool) bool {
	return backwards(n.Children, fromTheEnd, visit) && visit(n)
}

func each(nodes []*xmldoc.Node, a axis, visit func(*xmldoc.Node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *xmldoc.Node) bool { return !a(n, visit) })
}

func backwards(nodes []*xmldoc.Node, a axis, visit func(*xmldoc.Node) bool) bool {
	for _, n := range slices.Backward(nodes) {
		if !a(n, visit) {
			return false
		}
	}
	return true
}

func isChild(n *xmldoc.Node) bool {
	return n.Parent != nil && n.Kind != xmldoc.Attribute && n.Kind != xmldoc.Declaration
}

func before(n *xmldoc.Node) []*xmldoc.Node {
	if !isChild(n) {
		return nil
	}
	return n.Parent.Children[:n.Index]
}

func after(n *xmldoc.Node) []*xmldoc.Node {
	if !isChild(n) {
		return nil
	}
	return n.Parent.Children[n.Index+1:]
}

// along selects the nodes on an axis that pass test and the predicates. If most is not 0, the search stops after that
// many nodes have passed test.
func along(a axis, test func(*xmldoc.Node) bool, most int, predicates []*Expr) *Expr {
	return &Expr{Nodes, func(c context) Value {
		var found []*xmldoc.Node
		a(c.node, func(n *xmldoc.Node) bool {
			if test(n) {
				found = append(found, n)
			}
			return most == 0 || len(found) < most
		})
		return Value{Nodes: inOrder(filtered(c, found, predicates))}
	}}
}

// filtered returns the nodes that satisfy every predicate. A predicate that gives a number selects the node at that
// position.
func filtered(c context, nodes []*xmldoc.Node, predicates []*Expr) []*xmldoc.Node {
	for _, p := range predicates {
		var kept []*xmldoc.Node
		for i, n := range nodes {
			v := p.eval(context{n, i + 1, len(nodes), c.err})
			if v.Kind == Number && v.number == float64(i+1) || v.Kind != Number && v.Bool() {
				kept = append(kept, n)
			}
		}
		nodes = kept
	}
	return nodes
}

// then is the path first/next: it evaluates next on each node that first selects.
func then(first, next *Expr) *Expr {
	return &Expr{Nodes, func(c context) Value {
		var all []*xmldoc.Node
		distinct := 1024
		for _, n := range first.eval(c).Nodes {
			// Neighbouring nodes often select the same nodes. Remove duplicates periodically to limit memory use.
			if all = append(all, next.eval(context{n, 1, 1, c.err}).Nodes...); len(all) > 2*distinct {
				all = inOrder(all)
				distinct = max(len(all), distinct)
			}
		}
		return Value{Nodes: inOrder(all)}
	}}
}

var (
	anyNode  = func(*xmldoc.Node) bool { return true }
	anyDepth = along(axes["descendant-or-self"], anyNode, 0, nil)
	here     = along(self, anyNode, 0, nil)
	root     = along(orSelf(ancestors), func(n *xmldoc.Node) bool { return n.Parent == nil }, 0, nil)
)
