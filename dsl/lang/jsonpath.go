package lang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ohler55/ojg/jp"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// JSONPath is a JSONPath on the body. One that names a single place gives its value, and any other a
// list, in the order of the document. As a predicate it is false if nothing is found.
type JSONPath struct {
	Path string
	// Lenient gives nil, and no error, for a single place that is missing.
	Lenient bool
	// Unpack gives the element of a list that has just one.
	Unpack bool
	// AsJSON gives each value that is found as JSON text.
	AsJSON bool
}

var (
	// easyPredicate is Camel's short form of a filter, such as $.book.price < 20.
	easyPredicate = regexp.MustCompile(`^(?:\$\.)?(?:([^?()\s]+)\.)?([\pL_][\pL\d_]*) (==|!=|[<>]=?|=~|in) (.+)$`)
	dashedName    = regexp.MustCompile(`\.([\pL_][\pL\d_]*-[\pL\d_-]*)`)
	lengthCall    = regexp.MustCompile(`\.(length|size)\(\)$`)
)

// Compile returns the expression.
func (j JSONPath) Compile() (route.Expression, error) {
	path := easyPredicate.ReplaceAllString(j.Path, "$$.$1[?(@.$2 $3 $4)]")
	head, filters, _ := strings.Cut(lengthCall.ReplaceAllString(path, ""), "[?")
	if filters != "" {
		filters = "[?" + filters
	}
	parsed, err := jp.ParseString(strings.Replace(dashedName.ReplaceAllString(head, "['$1']")+filters, "$.[", "$[", 1))
	if strings.Contains(path, "${") {
		err = errors.New("a message's text could change the path; compare in expr or jq, which see the headers")
	}
	if err != nil {
		return nil, fmt.Errorf("jsonpath %q: %w", j.Path, err)
	}
	return jsonPath{j, parsed, lengthCall.MatchString(path)}, nil
}

type jsonPath struct {
	JSONPath
	path     jp.Expr
	counting bool
}

func (p jsonPath) Condition() (route.Expression, error) {
	p.Lenient = true
	return truthy(p), nil
}

func isDefinite(path jp.Expr) bool { return path.Normal() && !slices.ContainsFunc(path, isDescent) }

func isDescent(f jp.Frag) bool { _, ok := f.(jp.Descent); return ok }

// locate returns the places that the path selects. As in Camel, a filter on an object tests the
// object, where the library would test each of its members.
func (p jsonPath) locate(tree any) []jp.Expr {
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

// at returns the value at a place as the document spells it. children keeps the arrays met so far.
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

func (p jsonPath) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	ex, err := ex.View(ctx)
	if err != nil || ex.IsNull() {
		return nil, err
	}
	doc, err := parsedBody(ex)
	if err != nil {
		return nil, java.Raise(java.JSONParse, fmt.Errorf("jsonpath %q: body: %w", p.Path, err))
	}
	var found []jsondoc.Value
	children := map[jsondoc.Value][]jsondoc.Value{}
	for _, place := range p.locate(doc.tree()) {
		if v := at(doc.root, place, children); v.Kind() != jsondoc.Missing {
			found = append(found, v)
		}
	}
	slices.SortFunc(found, func(a, b jsondoc.Value) int {
		_, _, x, _ := a.Span()
		_, _, y, _ := b.Span()
		return cmp.Compare(x, y)
	})
	result := java.List(found)
	if definite := isDefinite(p.path); definite && found == nil && p.Lenient {
		return nil, nil
	} else if definite && found == nil {
		return nil, java.Raise(java.PathNotFound, fmt.Errorf("jsonpath %q: the body has nothing there", p.Path))
	} else if definite {
		result = java.Of(found[0])
	}
	return java.Export(p.finish(result)), nil
}

func (p jsonPath) finish(result any) any {
	container, ok := result.(jsondoc.Value)
	isList := ok && container.Kind() == jsondoc.Array
	switch {
	case p.counting && ok:
		return java.Size(container)
	case p.counting:
		return nil
	case isList && p.Unpack && java.Size(container) == 1:
		p.Unpack = false
		return p.finish(java.Elements(container)[0])
	case isList && p.AsJSON:
		var texts []string
		for element := range container.Children() {
			texts = append(texts, element.Raw())
		}
		return java.List(texts)
	case ok && p.AsJSON:
		return container.Raw()
	}
	return result
}
