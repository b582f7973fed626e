package yaml

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// Aliases can make a small file stand for a huge or endless tree, so visits are counted.
const (
	spareNodes = 50_000 // beyond what a file of its size can have without aliases
	maxDepth   = 256
)

func (l *loader) place(n *yaml.Node) string { return fmt.Sprintf("%s:%d:%d", l.file, n.Line, n.Column) }

// fail records a mistake at n, and reports whether there was one.
func (l *loader) fail(n *yaml.Node, err error) bool {
	if err != nil && l.budget >= 0 {
		l.errs = append(l.errs, route.At(l.place(n), err))
	}
	return err != nil
}

func (l *loader) failf(n *yaml.Node, format string, args ...any) {
	l.fail(n, fmt.Errorf(format, args...))
}

// visit follows an alias. Once the file is past its limits, every node is null.
func (l *loader) visit(n *yaml.Node) *yaml.Node {
	if l.budget == 0 || l.depth > maxDepth {
		l.failf(n, "with its aliases, the file passes the limit of %d extra nodes or %d levels", spareNodes, maxDepth)
		l.budget = 0
	}
	if l.budget--; l.budget < 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

type pair struct{ key, value *yaml.Node }

// pairs returns the entries of a mapping, with those that << merges in.
func (l *loader) pairs(what string, n *yaml.Node) (all []pair) {
	if n = l.visit(n); n.Kind != yaml.MappingNode {
		if !isNull(n) {
			l.failf(n, "%s: expected keys with values", what)
		}
		return nil
	}
	l.depth++
	defer func() { l.depth-- }()
	var merged []pair
	has := func(key *yaml.Node) bool {
		return slices.ContainsFunc(all, func(p pair) bool { return option.CamelCase(p.key.Value) == option.CamelCase(key.Value) })
	}
	for entry := range slices.Chunk(n.Content, 2) {
		switch key, value := entry[0], l.visit(entry[1]); {
		case key.Tag == "!!merge":
			for _, source := range l.items(value) {
				merged = append(merged, l.pairs(what, source)...)
			}
		case has(key):
			l.failf(key, "%s: %s is given twice", what, key.Value)
		default:
			all = append(all, pair{key, value})
		}
	}
	for _, p := range merged {
		if !has(p.key) {
			all = append(all, p)
		}
	}
	return all
}

// items returns the entries of a list. Anything else counts as a list of one.
func (l *loader) items(n *yaml.Node) (all []*yaml.Node) {
	if n == nil || isNull(n) {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		all = append(all, l.visit(item))
	}
	return all
}

// raw returns the text of a single value, with its placeholders still in it.
func (l *loader) raw(what string, n *yaml.Node) (string, bool) {
	switch {
	case n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode:
		l.failf(n, "%s: put quotes around a value that starts with {{", what)
	case n.Kind != yaml.ScalarNode:
		l.failf(n, "%s: expected a single value", what)
	case isNull(n):
		return "", true
	default:
		return n.Value, true
	}
	return "", false
}

// text returns a single value, with its placeholders filled in.
func (l *loader) text(what string, n *yaml.Node) (string, bool) {
	raw, ok := l.raw(what, n)
	text, err := l.resolve(raw)
	return text, !l.fail(n, err) && ok
}

// decode fills the struct that target points to, and reports whether all went well. Its fields are
// tagged as in package option, with the key "yaml". A *yaml.Node field takes its value unread. The
// role "short" is the field that a single value stands for, "required" must be given,
// "blank" may have no value, and "expression" takes any of the keys that name a language.
func (l *loader) decode(what string, n *yaml.Node, target any) bool {
	before, v := len(l.errs), reflect.ValueOf(target).Elem()
	fields := option.Fields(v.Type(), "yaml")
	withRole := func(role string) (option.Field, bool) {
		i := slices.IndexFunc(fields, func(f option.Field) bool { return strings.Contains(f.Role, role) })
		if i < 0 {
			return option.Field{}, false
		}
		return fields[i], true
	}
	var pairs []pair
	if short, ok := withRole("short"); ok && !isNull(n) && (n.Kind == yaml.ScalarNode || n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode) {
		pairs = []pair{{&yaml.Node{Value: short.Name}, n}}
	} else {
		pairs = l.pairs(what, n)
	}
	given := map[string]bool{}
	for _, p := range pairs {
		f, known := option.Find(fields, p.key.Value)
		names := option.Names(fields)
		if inline, ok := withRole("expression"); ok && !known {
			if names = append(names, languageNames()...); isLanguage(p.key.Value) {
				f, known, p.value = inline, true, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{p.key, p.value}, Line: p.key.Line, Column: p.key.Column}
			}
		}
		switch {
		case !known:
			l.failf(p.key, "%s: %w", what, unknown("key", p.key.Value, names))
		case given[f.Name]:
			l.failf(p.key, "%s: it has two expressions", what)
		case !isNull(p.value):
			given[f.Name] = true
			l.set(what, f, v, p.value)
		case f.Role != "blank": // taking a bare "redact:" for none at all would leak
			l.failf(p.key, "%s: %s has no value", what, f.Name)
		}
	}
	for _, f := range fields {
		if value := f.Get("default"); value != "" && !given[f.Name] {
			_ = f.Set(v, value)
		}
		if strings.Contains(f.Role, "required") && !given[f.Name] && len(l.errs) == before {
			l.failf(n, "%s: %s is missing", what, f.Name)
		}
	}
	return len(l.errs) == before && l.budget >= 0
}

func (l *loader) set(what string, f option.Field, owner reflect.Value, n *yaml.Node) {
	switch field := f.In(owner).Addr().Interface().(type) {
	case **yaml.Node:
		*field = n
		return
	case *[]string:
		if n.Kind == yaml.SequenceNode {
			*field = []string{}
			for _, item := range l.items(n) {
				text, _ := l.text(what+": "+f.Name, item)
				*field = append(*field, text)
			}
			return
		}
	}
	if text, ok := l.text(what+": "+f.Name, n); ok {
		// The value is shown as written, since what a placeholder gives may be a secret.
		if err := f.Set(owner, text); err != nil {
			l.failf(n, "%s: %s is %q; %w", what, f.Name, n.Value, err)
		}
	}
}

// alternatives says what to use for the parts of Camel that are most often met and not supported.
var alternatives = map[string]string{
	"bean": "process", "beans": "process", "script": "process or transform", "method": "expr", "groovy": "expr", "java": "expr",
	"js": "expr", "jsonpath": "expr", "jq": "expr", "xpath": "process", "multicast": "a to step for each destination",
	"recipientList": "toD", "setProperty": "setHeader", "setVariable": "setHeader", "setHeaders": "setHeader",
	"removeHeader": "setHeader with `expr: nil`", "onException": "errorHandler", "doTry": "errorHandler",
	"marshal": "expr, which writes JSON by itself", "unmarshal": "expr, which reads JSON by itself",
}

func unknown(kind, name string, valid []string) error {
	if other, ok := alternatives[option.CamelCase(name)]; ok {
		return errors.New(name + " is not supported; use " + other)
	}
	return option.Unknown(kind, name, valid)
}
