//go:build !sakia_lean

package lang

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/sakia-go/sakia/internal/mask"
	"github.com/sakia-go/sakia/route"
)

const longestBounded = 1000

// cheapFunctions are the functions whose result is no larger than their arguments. cheapLoops are the loops that
// [Bounded] allows.
var (
	cheapFunctions = strings.Fields("len int float string abs min max lower upper trim trimPrefix trimSuffix hasPrefix hasSuffix indexOf now date duration first last get type")
	cheapLoops     = strings.Fields("any all none one count")
)

// Bounded is like [Expr], for expressions that are submitted while routes run, such as the condition of a live tap. It
// rejects anything that could use much time or memory:
//
//   - more than 1,000 characters;
//   - ranges, let, and matches with a pattern that is not a literal;
//   - a loop that contains another loop, or that reads the body again;
//   - functions that build large values.
//
// If evaluation fails on a message, the error omits the literal values in the expression, because they may identify a
// person.
func Bounded(source string) (route.Expression, error) {
	if len(source) > longestBounded {
		return nil, fmt.Errorf("the expression has %d characters; the limit is %d", len(source), longestBounded)
	}
	var found costs
	if tree, err := parser.Parse(source); err == nil { // Expr reports syntax errors below
		ast.Walk(&tree.Node, &found)
	}
	if len(found) > 0 {
		return nil, fmt.Errorf("expr %q: %s could be too costly here; put the condition in the route", source, found[0])
	}
	e, err := Expr(source)
	if program, ok := e.(exprProgram); ok {
		program.shown = mask.Values(source)
		return program, nil
	}
	return nil, err
}

type costs []string

func (c *costs) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.VariableDeclaratorNode:
		*c = append(*c, "let")
	case *ast.BinaryNode:
		if _, literal := n.Right.(*ast.StringNode); n.Operator == ".." || n.Operator == "matches" && !literal {
			*c = append(*c, n.Operator)
		}
	case *ast.BuiltinNode:
		if !slices.Contains(cheapFunctions, n.Name) && !slices.Contains(cheapLoops, n.Name) {
			*c = append(*c, n.Name)
		}
	case *ast.PredicateNode:
		if ast.Find(n.Node, func(inner ast.Node) bool {
			_, loop := inner.(*ast.PredicateNode)
			name, _ := inner.(*ast.IdentifierNode)
			return loop || name != nil && (name.Value == "body" || name.Value == "$env")
		}) != nil {
			*c = append(*c, "a loop that reads the body again, or has another in it,")
		}
	}
}
