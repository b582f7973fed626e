package yaml

import (
	"errors"
	"fmt"
	"maps"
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
// "blank" may have no value, "present" needs none, and "expression" takes any of the keys that name a language. The tag
// "inert" lists keys that tune Camel's threads, caches or logs, and so have nothing to do here.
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
		case !known && slices.Contains(inert(v.Type()), option.CamelCase(p.key.Value)):
		case !known:
			l.failf(p.key, "%s: %w", what, unknown("key", p.key.Value, names))
		case given[f.Name]:
			l.failf(p.key, "%s: it has two expressions", what)
		case !isNull(p.value):
			given[f.Name] = true
			l.set(what, f, v, p.value)
		case f.Role == "present": // as in roundRobinLoadBalancer:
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

func inert(t reflect.Type) (names []string) {
	for _, f := range option.Fields(t, "inert") {
		names = append(names, strings.Fields(f.Name)...)
	}
	return names
}

// member returns the value under a key of a mapping, or nil. It reports no mistake.
func (l *loader) member(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if option.CamelCase(n.Content[i].Value) == key {
			return l.visit(n.Content[i+1])
		}
	}
	return nil
}

// one returns which of a mapping's alternatives is given, of which there must be exactly one.
func (l *loader) one(what string, at *yaml.Node, given map[string]*yaml.Node) (name string, value *yaml.Node) {
	names := slices.Sorted(maps.Keys(given))
	maps.DeleteFunc(given, func(_ string, n *yaml.Node) bool { return n == nil })
	if len(given) != 1 {
		l.failf(at, "%s: give one of %s", what, option.OneOf(names))
		return "", nil
	}
	name = slices.Collect(maps.Keys(given))[0]
	return name, given[name]
}

func (l *loader) set(what string, f option.Field, owner reflect.Value, n *yaml.Node) {
	switch field := f.In(owner).Addr().Interface().(type) {
	case **yaml.Node:
		*field = n
		return
	case **string:
		if text, ok := l.text(what+": "+f.Name, n); ok {
			*field = &text
		}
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
var alternatives = func() map[string]string {
	all := map[string]string{}
	for instead, names := range map[string]string{
		"process, with a Go processor":                  "bean script policy pausable resumable onPrepare onPrepareFailureRef onRedeliveryRef onExceptionOccurredRef",
		"expr or simple":                                "method groovy java joor js jactl python mvel ognl spel csimple wasm ref hl7terser",
		"jq or expr":                                    "datasonnet",
		"xpath":                                         "xquery",
		"tokenize with xml: true":                       "xtokenize",
		"doTry, or an error handler":                    "transacted saga",
		"parallelProcessing or threads":                 "executorService executorServiceRef timeoutCheckerExecutorService",
		"the options in place":                          "redeliveryPolicyRef errorHandlerRef refErrorHandler configuration dataFormats",
		"a routeConfiguration, or the file's top level": "onException onCompletion intercept interceptFrom interceptSendToEndpoint",
		"a sort key that is in the order you want":      "comparator",
		"a name from Runner.Strategies":                 "aggregationStrategyMethodName",
		"json, jacksonXml, csv, avro, protobuf, base64 or gzipDeflater": "jaxb bindy yaml zipFile tarFile zipDeflater custom",
		"no class: the body is a structure":                             "unmarshalType collectionType jsonView",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = instead
		}
	}
	return all
}()

func unknown(kind, name string, valid []string) error {
	if other, ok := alternatives[option.CamelCase(name)]; ok {
		return errors.New(name + " is not supported; use " + other)
	}
	return option.Unknown(kind, name, valid)
}
