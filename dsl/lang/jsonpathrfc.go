//go:build !sakia_lean

package lang

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ohler55/ojg/jp"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/jsonpath"
)

// An rfcPath is a JSONPath with syntax that Jayway JsonPath lacks: a slice with a step, or a filter that has
// arithmetic, no parentheses or an RFC 9535 function. Existing routes may use this syntax, so it is evaluated with
// ojg's semantics.
type rfcPath struct {
	path     jp.Expr
	counting bool
}

var (
	dashedName = regexp.MustCompile(`\.([\pL_][\pL\d_]*-[\pL\d_-]*)`)
	lengthCall = regexp.MustCompile(`\.(length|size)\(\)$`)
)

func parseRFCPath(source string) (rfcPath, bool) {
	head, filters, found := strings.Cut(lengthCall.ReplaceAllString(source, ""), "[?")
	if found {
		filters = "[?" + filters
	}
	path, err := jp.ParseString(strings.Replace(dashedName.ReplaceAllString(head, "['$1']")+filters, "$.[", "$[", 1))
	return rfcPath{path, lengthCall.MatchString(source)}, err == nil
}

func isDefinite(path jp.Expr) bool { return path.Normal() && !slices.ContainsFunc(path, isDescent) }

func isDescent(f jp.Frag) bool { _, ok := f.(jp.Descent); return ok }

// locate returns the locations that the path selects. As in Camel, a filter on an object tests the object itself,
// whereas ojg would test each of its members.
func (p rfcPath) locate(tree any) []jp.Expr {
	path := slices.Clone(p.path)
	for i := 0; i < len(path); i++ {
		if filter, ok := path[i].(*jp.Filter); ok && isDefinite(path[:i]) {
			if object, ok := path[:i].First(tree).(map[string]any); ok {
				if !filter.Match(object) {
					return nil
				}
				path = slices.Delete(path, i, i+1)
				i--
			}
		}
	}
	if isDefinite(path) && len(path) > 0 && (len(path) == 1 || path.Has(tree)) {
		return []jp.Expr{path}
	}
	return path.Locate(tree, 0)
}

// at returns the value at a location, with its original text. children caches the elements of the arrays visited so
// far.
func at(v jsondoc.Value, place jp.Expr, children map[jsondoc.Value][]jsondoc.Value) jsondoc.Value {
	for _, step := range place {
		switch step := step.(type) {
		case jp.Child:
			v = v.Get(string(step))
		case jp.Nth:
			if children[v] == nil {
				children[v] = slices.Collect(v.Children())
			}
			elements := children[v]
			v = elements[(int(step)+len(elements))%len(elements)]
		}
	}
	return v
}

func (p rfcPath) read(root jsondoc.Value, _ jsonpath.Options) (jsondoc.Value, error) {
	var found []jsondoc.Value
	children := map[jsondoc.Value][]jsondoc.Value{}
	for _, place := range p.locate(decode(root)) {
		if v := at(root, place, children); v.Kind() != jsondoc.Missing {
			found = append(found, v)
		}
	}
	slices.SortFunc(found, func(a, b jsondoc.Value) int {
		_, _, x, _ := a.Span()
		_, _, y, _ := b.Span()
		return cmp.Compare(x, y)
	})
	result := java.List(found).(jsondoc.Value)
	if isDefinite(p.path) && found == nil {
		return result, jsonpath.ErrNotFound
	} else if isDefinite(p.path) {
		result = found[0]
	}
	if p.counting {
		return jsondoc.Parse(strconv.Itoa(java.Size(result)), 1)
	}
	return result, nil
}
