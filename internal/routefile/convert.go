package routefile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
)

// listed has the key under which YAML lists the elements of a name, where the two differ.
var listed = map[string]string{
	"routeTemplate templateParameter": "parameters", "routeTemplate templateBean": "beans", "templatedRoute parameter": "parameters",
	"setHeaders setHeader": "headers", "setVariables setVariable": "variables",
}

var (
	// bookkeeping is what Camel's tools add to the routes that they write.
	bookkeeping = strings.Fields("customId generatedId sourceLineNumber sourceLocation")
	// lineBreak is the white space that Camel takes out of a URI that is written on several lines.
	lineBreak = regexp.MustCompile(`\s*([?&])\s{2,}|\s{2,}([?&])\s*|\s*(&)\s+|\s+(&)`)
)

// attributes returns those of an element as a mapping.
func attributes(e *element) *yaml.Node {
	n := Map(e.at)
	for _, a := range e.attributes {
		key, value := *a.key, *a.value // a definition may be used twice
		switch {
		case strings.HasSuffix(a.space, "/schema/placeholder"):
			value.Value = "{{" + value.Value + "}}"
		case a.space != "" || slices.Contains(bookkeeping, key.Value):
			continue
		case key.Value == "uri" || key.Value == "deadLetterUri":
			value.Value = lineBreak.ReplaceAllString(strings.TrimSpace(value.Value), "$1$2$3$4")
		}
		n.Content = append(n.Content, &key, &value)
	}
	return n
}

// convert returns an element as the keys of the step, language, format or section of that name.
func (r *reader) convert(e *element, name string) *yaml.Node {
	n := attributes(e)
	// A reference is converted for each use, so a small file could stand for a huge one.
	if r.spent++; r.spent > 4*mostValues {
		if r.spent == 4*mostValues+1 {
			r.failf(e.place(), "with their references, the files pass the limit of %d elements", 4*mostValues)
		}
		return n
	}
	var fields []option.Field
	if t := r.Keys[name]; t != nil {
		fields = option.Fields(t, "yaml")
	}
	if text := strings.TrimSpace(e.text); slices.Contains(r.Languages, name) || fields == nil {
		if e.get("trim") == "false" {
			text = e.text
		}
		if text != "" || name == "constant" || name == "simple" {
			Put(n, "expression", Text(e.textAt, text))
		}
		if prefixes := namespaces(e); name == "xpath" && len(prefixes.Content) > 0 && !slices.ContainsFunc(e.children, func(c *element) bool { return c.name == "namespace" }) {
			Put(n, "namespace", prefixes)
		}
	} else {
		r.noText(e)
	}
	wantsExpression := slices.ContainsFunc(fields, func(f option.Field) bool { return f.Is("expression") })
	for _, child := range e.children {
		child = respelled(name, child)
		key := cmp.Or(listed[name+" "+child.name], child.name)
		field, isField := option.Find(fields, key)
		_, hasSteps := option.Find(fields, "steps")
		switch {
		case r.special(n, name, child):
		case isField && key != "expression" && key != "steps":
			r.member(n, name, field, child)
		case wantsExpression && !slices.Contains(r.Steps, child.name):
			wantsExpression = false
			n.Content = append(n.Content, r.expression(child).Content...)
		case hasSteps:
			add(n, "steps", r.steps(child)...)
		case Get(n, key) == nil || !option.InertOf(r.Keys[name]).Has(key):
			n.Content = append(n.Content, Text(child.at, key), r.convert(child, key))
		}
	}
	r.modernise(e, name, n)
	// Of a YAML step that has no steps, those that follow are taken for its own.
	if _, isBlock := option.Find(fields, "steps"); isBlock && Get(n, "steps") == nil && slices.Contains(r.Steps, name) && !slices.Contains(openEnded, name) {
		Put(n, "steps", List(e.at))
	}
	if len(n.Content) == 2 && n.Content[1].Kind == yaml.ScalarNode {
		if f, ok := option.Find(fields, n.Content[0].Value); ok && f.Is("short") {
			return n.Content[1]
		}
	}
	return n
}

// openEnded are the steps that may be written without any of their own.
var openEnded = strings.Fields("transacted saga threads wireTap")

// member adds a child that is one of its parent's keys, in the form that the key has.
func (r *reader) member(n *yaml.Node, parent string, f option.Field, e *element) {
	kind := option.Describe([]option.Field{f})[0].Type
	switch name, many := strings.CutPrefix(kind, "[]"); {
	case kind == "texts":
		texts := e.children // as in <allowableValues><value>
		if texts == nil {
			texts = []*element{e}
		}
		for _, t := range texts {
			add(n, f.Name, Text(t.textAt, strings.TrimSpace(t.text)))
		}
	case kind == "values":
		add(n, f.Name, attributes(e))
	case name == "beans.bean":
		add(n, f.Name, r.beanKeys(e))
	case many:
		item := r.convert(e, name)
		if item.HeadComment = e.comment; parent == "routeConfiguration" {
			item = Under(f.Name, item)
		}
		add(n, f.Name, item)
	case kind == "expression" && len(e.children) == 1:
		r.noText(e)
		n.Content = append(n.Content, Text(e.at, f.Name), r.expression(respelled(kind, e.children[0])))
	case kind == "expression":
		r.failf(e.place(), "%s needs one language with its expression, as in <simple>${body}</simple>", e.name)
	case kind == "errorHandler":
		n.Content = append(n.Content, Text(e.at, f.Name), r.errorHandler(e))
	case r.Keys[kind] != nil:
		n.Content = append(n.Content, Text(e.at, f.Name), r.convert(e, kind))
	default:
		n.Content = append(n.Content, Text(e.at, f.Name), Text(e.textAt, strings.TrimSpace(e.text)))
	}
}

// expression returns a mapping with the one key that names the language.
func (r *reader) expression(e *element) *yaml.Node {
	if language := e.get("language"); e.name == "language" && language != "" {
		named := *e
		named.name, named.attributes = language, slices.DeleteFunc(slices.Clone(e.attributes), func(a attribute) bool { return a.key.Value == "language" })
		e = &named
	}
	n := Map(e.at)
	n.Content = []*yaml.Node{Text(e.at, e.name), r.convert(e, e.name)}
	return n
}

// steps returns the step that an element is, and those that Camel 2 wrote within it and that now follow it.
func (r *reader) steps(e *element) []*yaml.Node {
	var following []*yaml.Node
	if slices.Contains([]string{"delay", "throttle", "sample"}, e.name) {
		alone := *e
		alone.children = nil
		for _, child := range e.children {
			if child = respelled(e.name, child); slices.Contains(r.Steps, child.name) {
				following = append(following, r.steps(child)...)
			} else {
				alone.children = append(alone.children, child)
			}
		}
		e = &alone
	}
	step := Map(e.at)
	step.Content, step.HeadComment = []*yaml.Node{Text(e.at, e.name), r.convert(e, e.name)}, e.comment
	return append([]*yaml.Node{step}, following...)
}
