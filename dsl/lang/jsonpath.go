package lang

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/jsonpath"
	"github.com/sakia-go/sakia/route"
)

// JSONPath is a JSONPath expression on the body, with the semantics of Jayway JsonPath, which Camel uses. A definite
// path, such as $.id, gives a single value. Any other path gives a list. As a predicate, it is false if nothing is
// found.
type JSONPath struct {
	Path string
	// Lenient gives nil instead of an error when a definite path does not exist.
	Lenient bool
	// LeafToNull gives null for each object that lacks the last member of the path.
	LeafToNull bool
	// Unpack gives the element itself if the result is a list with exactly one element.
	Unpack bool
	// AsJSON gives each value that is found as JSON text.
	AsJSON bool
}

// easyPredicate is Camel's short form of a filter, such as book.price < 20.
var easyPredicate = regexp.MustCompile(`^(\$\.)?(?:([^?()\s]+)\.)?([\pL_][\pL\d_-]*) (==|!=|[<>]=?|=~|n?in|size|empty) (.+)$`)

// Compile returns the expression.
func (j JSONPath) Compile() (route.Expression, error) {
	source := j.Path
	if m := easyPredicate.FindStringSubmatch(source); m != nil {
		if m[1]+m[2] == "" {
			m[2] = "." // a bare name may be at any depth
		}
		source = fmt.Sprintf("$.%s[?(@.%s %s %s)]", m[2], m[3], m[4], m[5])
	}
	p := jsonPath{JSONPath: j}
	path, err := jsonpath.Parse(source)
	if p.read = path.Read; errors.Is(err, jsonpath.ErrSyntax) {
		if other, ok := parseRFCPath(source); ok {
			p.read, err = other.read, nil
		}
	}
	if strings.Contains(source, "${") {
		err = errors.New("${...} is not allowed, because a message's text could change the path; compare in expr or jq, which can read the headers")
	}
	if err != nil {
		return nil, fmt.Errorf("jsonpath %q: %w", j.Path, err)
	}
	return p, nil
}

type jsonPath struct {
	JSONPath
	read        func(jsondoc.Value, jsonpath.Options) (jsondoc.Value, error)
	isPredicate bool
}

func (p jsonPath) Source() string { return p.Path }

func (p jsonPath) Condition() (route.Expression, error) {
	p.isPredicate = true
	return truthy(p), nil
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
	found, err := p.read(doc.root, jsonpath.Options{Suppress: p.Lenient, LeafToNull: p.LeafToNull})
	switch missing := errors.Is(err, jsonpath.ErrNotFound); {
	case missing && (p.isPredicate || p.Lenient || p.LeafToNull):
		return nil, nil
	case missing:
		return nil, java.Raise(java.PathNotFound, fmt.Errorf("jsonpath %q: %w", p.Path, err))
	case err != nil:
		return nil, java.Evaluation(fmt.Errorf("jsonpath %q: %w", p.Path, err))
	}
	return java.Export(p.finish(java.Of(found))), nil
}

func (p jsonPath) finish(result any) any {
	container, ok := result.(jsondoc.Value)
	isList := ok && container.Kind() == jsondoc.Array
	switch {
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
