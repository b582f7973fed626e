package yaml

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

func (l *loader) place(n *yaml.Node) string {
	switch {
	case l.places[n] != "":
		return l.places[n]
	case l.instance != nil && l.instance.place != "":
		return l.instance.place
	case l.file == "":
		return ""
	}
	return routefile.Place(l.file, n)
}

// fail records err as a load error at n's location, and reports whether err is not nil.
func (l *loader) fail(n *yaml.Node, err error) bool {
	if err != nil && l.budget >= 0 {
		l.errs = append(l.errs, route.At(l.place(n), err))
		if l.mistakes++; l.mistakes == mostMistakes {
			l.errs, l.budget = append(l.errs, route.At(l.place(n), errTooManyMistakes)), -1
		}
	}
	return err != nil
}

func (l *loader) failf(n *yaml.Node, format string, args ...any) {
	l.fail(n, fmt.Errorf(format, args...))
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

type pair struct{ key, value *yaml.Node }

// pairs returns the entries of a mapping, including the entries that the merge key << adds.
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
	names := map[string]bool{}
	has := func(key *yaml.Node) bool { // also marks the key as seen
		name := option.CamelCase(key.Value)
		defer func() { names[name] = true }()
		return names[name]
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

// raw returns the text of a scalar, without resolving its placeholders.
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

// text returns the text of a scalar, with its placeholders resolved.
func (l *loader) text(what string, n *yaml.Node) (string, bool) {
	raw, ok := l.raw(what, n)
	text, err := l.resolve(raw)
	return text, !l.fail(n, err) && ok
}

// decode fills the struct that target points to from n, and reports whether it succeeded. The struct's fields are
// tagged as package option describes, with the tag key "yaml".
//
// A *yaml.Node field receives its value undecoded. Its "of" tag names the [Topic] that describes the value, or is text,
// values, expression or steps.
//
// The roles after the comma in a "yaml" tag are:
//
//   - short: a scalar given instead of the mapping sets this field, as in "to: kafka:orders".
//   - required: the key must be given.
//   - blank: the key may have no value, and is then ignored.
//   - present: the key needs no value, because its presence alone selects it.
//   - expression: the field also accepts any key that names a language, such as simple or jq.
//
// The "inert" tag lists keys that are accepted and ignored, because they only tune Camel's threads, caches or logs. A
// key that could change a result is written key=a|b, with the values that match Sakia's behaviour. Any other value
// causes a warning.
func (l *loader) decode(what string, n *yaml.Node, target any) bool {
	before, v := len(l.errs), reflect.ValueOf(target).Elem()
	fields := option.Fields(v.Type(), "yaml")
	withRole := func(role string) (option.Field, bool) {
		i := slices.IndexFunc(fields, func(f option.Field) bool { return f.Is(role) })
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
		if l.budget < 0 {
			break
		}
		f, known := option.Find(fields, p.key.Value)
		names := option.Names(fields)
		if inline, ok := withRole("expression"); ok && !known {
			if names = append(names, languageNames()...); isLanguage(p.key.Value) {
				f, known, p.value = inline, true, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{p.key, p.value}, Line: p.key.Line, Column: p.key.Column}
			}
		}
		switch {
		case !known && l.ignoresKey(what, v.Type(), p):
		case !known:
			l.failf(p.key, "%s: %w", what, unknown("key", p.key.Value, names))
		case given[f.Name]:
			l.failf(p.key, "%s: it has two expressions; give only one", what)
		case !isNull(p.value):
			given[f.Name] = true
			l.set(what, f, v, p.value)
		case f.Role == "present": // as in roundRobinLoadBalancer:
			l.set(what, f, v, p.value)
		case f.Role != "blank": // ignoring a bare "redact:" would leak personal data
			l.failf(p.key, "%s: %s has no value", what, f.Name)
		}
	}
	for _, f := range fields {
		if value := f.Default; value != "" && !given[f.Name] {
			_ = f.Set(v, value)
		}
		if f.Is("required") && !given[f.Name] && len(l.errs) == before {
			l.failf(n, "%s: %s is missing", what, f.Name)
		}
	}
	return len(l.errs) == before && l.budget >= 0
}

// ignoresKey reports whether a key is inert, that is, accepted and ignored. It warns if the key's value would have
// changed the result in Camel.
func (l *loader) ignoresKey(what string, t reflect.Type, p pair) bool {
	inert, name := option.InertOf(t), option.CamelCase(p.key.Value)
	value, _ := l.resolve(p.value.Value) // a value that cannot be resolved does not count as harmless
	if harmless, ok := inert.Allows(name, value); !ok && len(harmless) > 0 {
		l.warnf(p.key, "%s: %s is ignored; Sakia always acts as Camel does with %s", what, name, harmless[0])
	} else if !ok {
		l.warnf(p.key, "%s: %s is ignored", what, name)
	}
	return inert.Has(name)
}

func (l *loader) warnf(n *yaml.Node, format string, args ...any) {
	l.warn(l.place(n), fmt.Sprintf(format, args...))
}

func (l *loader) warn(place, text string) {
	warning := place + ": " + text
	if !slices.Contains(l.warnings, warning) { // a template is read once for each use
		l.warnings = append(l.warnings, warning)
	}
}

// member returns the value of a key in a mapping, or nil. A missing key is not an error.
func (l *loader) member(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if option.CamelCase(n.Content[i].Value) == key {
			return l.visit(n.Content[i+1])
		}
	}
	return nil
}

// one returns the only alternative in given that is not nil. It records an error unless there is exactly one.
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
	case *route.Expression:
		if *field = l.expression(n); f.Get("of") == "predicate" {
			var err error
			*field, err = route.Condition(*field)
			l.fail(n, err)
		} else {
			l.fail(n, route.Check(*field))
		}
		return
	case **string:
		if text, ok := l.text(what+": "+f.Name, n); ok {
			*field = &text
		}
		return
	case *map[string]string:
		*field = map[string]string{}
		for _, p := range l.pairs(what+": "+f.Name, n) {
			(*field)[p.key.Value], _ = l.text(what+": "+f.Name, p.value)
		}
		return
	case *map[string]int:
		*field = map[string]int{}
		for _, p := range l.pairs(what+": "+f.Name, n) {
			if text, ok := l.text(what+": "+f.Name, p.value); ok {
				var err error
				if (*field)[p.key.Value], err = strconv.Atoi(text); err != nil {
					l.failf(p.value, "%s: %s: %s is %q; use a whole number", what, f.Name, p.key.Value, p.value.Value)
				}
			}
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
		// The error quotes the value as written, because a resolved placeholder may be a secret.
		if err := f.Set(owner, text); err != nil {
			l.failf(n, "%s: %s is %q; %w", what, f.Name, n.Value, err)
		}
	}
}
