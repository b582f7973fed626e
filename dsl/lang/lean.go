//go:build sakia_lean

// A build tag is needed because the linker cannot drop these languages by itself. Any URI may call them through Simple.
// In addition, once expr is imported, its use of reflection keeps every exported method in the program.

package lang

import (
	"errors"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/jsonpath"
	"github.com/sakia-go/sakia/route"
)

var errLean = errors.New("this program was built with the tag sakia_lean, which leaves out expr and jq")

// Expr always returns an error in a sakia_lean build.
func Expr(string) (route.Expression, error) { return nil, errLean }

// Bounded always returns an error in a sakia_lean build.
func Bounded(string) (route.Expression, error) { return nil, errLean }

// JQ always returns an error in a sakia_lean build.
func JQ(string) (route.Expression, error) { return nil, errLean }

type rfcPath struct {
	read func(jsondoc.Value, jsonpath.Options) (jsondoc.Value, error)
}

func parseRFCPath(string) (rfcPath, bool) { return rfcPath{}, false }
