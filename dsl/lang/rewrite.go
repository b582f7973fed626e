//go:build !sakia_lean

package lang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
)

var (
	variables     = []string{"body", "headers", "properties", "variables"}
	orderings     = []string{"<", "<=", ">", ">="}
	textTests     = []string{"contains", "startsWith", "endsWith", "matches"}
	logic         = []string{"and", "or", "&&", "||"}
	arithmetic    = []string{"+", "-", "*", "/", "%", "**", "^"}
	testBuiltins  = []string{"all", "any", "none", "one", "hasPrefix", "hasSuffix"}
	textBuiltins  = []string{"string", "trim", "trimPrefix", "trimSuffix", "upper", "lower", "split", "splitAfter", "replace", "indexOf", "lastIndexOf", "hasPrefix", "hasSuffix", "fromJSON", "fromBase64"}
	takeNil       = []string{"type", "string", "toJSON"}
	wantPredicate = []string{"all", "any", "none", "one", "filter", "find", "findIndex", "findLast", "findLastIndex", "count"}
)

func knownNames() []string { return slices.Concat(variables, builtin.Names, []string{"field"}) }

// A rewriter changes the syntax tree of an expr expression, children first, in two ways.
//
// First, it turns the variables, such as body, into function calls, so that nothing is decoded unless it is read.
//
// Second, it makes a test on a missing value false. Otherwise expr would fail, and the message would be retried for
// ever. Outside a test, a missing value is still an error, because a nil result could silently turn a message into a
// tombstone.
type rewriter struct {
	names int
	err   error
}

func (r *rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if slices.Contains(variables, n.Value) {
			ast.Patch(node, call("$"+n.Value, env()))
		}
	case *ast.VariableDeclaratorNode:
		if slices.Contains(variables, n.Name) {
			r.err = fmt.Errorf("%s cannot be declared again", n.Name)
		}
	case *ast.CallNode:
		if isCall(n, "field") {
			r.field(node, n)
		}
	case *ast.MemberNode:
		rewriteMember(node, n)
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			orFalse(&n.Node)
		}
	case *ast.ConditionalNode:
		orFalse(&n.Cond)
	case *ast.BinaryNode:
		r.binary(node, n)
	case *ast.BuiltinNode:
		r.builtin(node, n)
	}
}

// field rewrites a call of field(path). It is not declared as an expr function, because an expression may have a
// variable with that name.
func (r *rewriter) field(node *ast.Node, n *ast.CallNode) {
	if len(n.Arguments) != 1 {
		r.err = errors.New(`field takes one path, as in field("PID-5-1")`)
		return
	}
	path := n.Arguments[0]
	if text, ok := path.(*ast.StringNode); ok {
		compiled, err := Field(text.Value)
		path, r.err = &ast.ConstantNode{Value: compiled}, cmp.Or(r.err, err)
	}
	ast.Patch(node, call("$field", env(), path))
}

func rewriteMember(node *ast.Node, n *ast.MemberNode) {
	if n.Method {
		return
	}
	readBodyAs("$document", n.Node)
	switch _, named := n.Property.(*ast.StringNode); {
	case isCall(n.Node, "$headers"):
		ast.Patch(node, call("$header", env(), n.Property))
	case isCall(n.Node, "$document") && named:
		ast.Patch(node, call("$document", append(slices.Clip(n.Node.(*ast.CallNode).Arguments), n.Property)...))
	default:
		ast.Patch(node, call("$member", n.Node, n.Property))
	}
}

func (r *rewriter) binary(node *ast.Node, n *ast.BinaryNode) {
	_, leftIsText := n.Left.(*ast.StringNode)
	_, rightIsText := n.Right.(*ast.StringNode)
	if slices.Contains(textTests, n.Operator) || n.Operator == "+" || n.Operator != "in" && (leftIsText || rightIsText) {
		readBodyAs("$text", n.Left, n.Right)
	}
	switch {
	case slices.Contains(logic, n.Operator):
		orFalse(&n.Left)
		orFalse(&n.Right)
	case n.Operator == "in" && isCall(n.Right, "$headers"):
		ast.Patch(node, &ast.BinaryNode{Operator: "!=", Left: call("$header", env(), n.Left), Right: &ast.NilNode{}})
	case n.Operator == "==" || n.Operator == "!=":
		r.propagateNil(&n.Left, &n.Right)
	case slices.Contains(orderings, n.Operator):
		r.propagateNil(&n.Left, &n.Right)
		left, right := r.guard(node, &ast.BoolNode{}, &n.Left), r.guard(node, &ast.BoolNode{}, &n.Right)
		if left || right {
			a, b := n.Left, n.Right
			n.Left, n.Right = call("$like", a, b), call("$like", b, a)
		}
	case slices.Contains(textTests, n.Operator) || n.Operator == "in":
		r.propagateNil(&n.Left, &n.Right)
		r.guard(node, &ast.BoolNode{}, &n.Right)
		if n.Operator != "in" {
			r.guard(node, &ast.BoolNode{}, &n.Left)
		}
	}
}

func (r *rewriter) builtin(node *ast.Node, n *ast.BuiltinNode) {
	if len(n.Arguments) == 0 {
		return
	}
	if slices.Contains(textBuiltins, n.Name) {
		readBodyAs("$text", n.Arguments[0])
	} else if n.Name == "toBase64" {
		readBodyAs("$bytes", n.Arguments[0])
	}
	if predicate, ok := n.Arguments[len(n.Arguments)-1].(*ast.PredicateNode); ok && slices.Contains(wantPredicate, n.Name) {
		orFalse(&predicate.Node)
	}
	if slices.Contains(testBuiltins, n.Name) {
		r.propagateNil(&n.Arguments[0])
		r.guard(node, &ast.BoolNode{}, &n.Arguments[0])
	}
}

// propagateNil rewrites the arithmetic and the built-in functions within operands, so that they give nil for a nil
// input instead of failing.
func (r *rewriter) propagateNil(operands ...*ast.Node) {
	for _, node := range operands {
		switch n := (*node).(type) {
		case *ast.BinaryNode:
			if slices.Contains(arithmetic, n.Operator) {
				r.propagateNil(&n.Left, &n.Right)
				r.guard(node, call("$nil"), &n.Left)
				r.guard(node, call("$nil"), &n.Right)
			}
		case *ast.UnaryNode:
			if n.Operator == "-" {
				r.propagateNil(&n.Node)
				r.guard(node, call("$nil"), &n.Node)
			}
		case *ast.SliceNode:
			r.propagateNil(&n.Node)
			r.guard(node, call("$nil"), &n.Node)
		case *ast.BuiltinNode:
			if len(n.Arguments) > 0 && !slices.Contains(takeNil, n.Name) {
				r.propagateNil(&n.Arguments[0])
				r.guard(node, call("$nil"), &n.Arguments[0])
			}
		}
	}
}

// guard rewrites node to `let v = operand; v == nil ? otherwise : node`, and replaces the operand within node with v.
// It does nothing if the operand is a literal, and reports whether it changed the tree.
func (r *rewriter) guard(node *ast.Node, otherwise ast.Node, operand *ast.Node) bool {
	if isLiteral(*operand) {
		return false
	}
	r.names++
	name, value := fmt.Sprint("$", r.names), *operand
	ast.Patch(operand, &ast.IdentifierNode{Value: name})
	isNil := &ast.BinaryNode{Operator: "==", Left: &ast.IdentifierNode{Value: name}, Right: &ast.NilNode{}}
	ast.Patch(node, &ast.VariableDeclaratorNode{Name: name, Value: value, Expr: &ast.ConditionalNode{Cond: isNil, Exp1: otherwise, Exp2: *node}})
	return true
}

func isLiteral(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.BoolNode, *ast.ArrayNode, *ast.MapNode:
		return true
	case *ast.UnaryNode:
		return isLiteral(n.Node)
	}
	return false
}

func orFalse(node *ast.Node) {
	switch (*node).(type) {
	case *ast.CallNode, *ast.ChainNode, *ast.IdentifierNode, *ast.PointerNode:
		ast.Patch(node, &ast.BinaryNode{Operator: "??", Left: *node, Right: &ast.BoolNode{}})
	}
}

// readBodyAs changes each node that is a plain reference to body, so that it reads the body with the given function.
func readBodyAs(function string, nodes ...ast.Node) {
	for _, node := range nodes {
		if isCall(node, "$body") {
			node.(*ast.CallNode).Callee = &ast.IdentifierNode{Value: function}
		}
	}
}

func isCall(node ast.Node, function string) bool {
	if c, ok := node.(*ast.CallNode); ok {
		callee, ok := c.Callee.(*ast.IdentifierNode)
		return ok && callee.Value == function
	}
	return false
}

func call(function string, args ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: args}
}

func env() ast.Node { return &ast.IdentifierNode{Value: "$env"} }
