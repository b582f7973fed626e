package routefile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
)

// listed maps "PARENT ELEMENT" to the YAML key that lists such elements, where the key differs from the element's name.
var listed = map[string]string{
	"routeTemplate templateParameter": "parameters", "routeTemplate templateBean": "beans", "templatedRoute parameter": "parameters",
	"setHeaders setHeader": "headers", "setVariables setVariable": "variables",
}

var (
	// bookkeeping lists the attributes that Camel's tools add to the routes that they write. They are dropped.
	bookkeeping = strings.Fields("customId generatedId sourceLineNumber sourceLocation")
	// lineBreak matches the white space that Camel removes from a URI that spans several lines.
	lineBreak = regexp.MustCompile(`\s*([?&])\s{2,}|\s{2,}([?&])\s*|\s*(&)\s+|\s+(&)`)
)

// attributes returns an element's attributes as a YAML mapping.
func attributes(e *element) *yaml.Node {
	n := Map(e.at)
	for _, a := range e.attributes {
		key, value := *a.key, *a.value // copied, since a definition may be used twice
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

// convert returns the YAML value for an element. name is the step, language, format or section that the element
// represents.
func (r *reader) convert(e *element, name string) *yaml.Node {
	n := attributes(e)
	// A definition is converted again for each reference to it, so a small file could expand to a huge one.
	if r.spent++; r.spent > 4*mostValues {
		if r.spent == 4*mostValues+1 {
			r.failf(e.place(), "with their references expanded, the files exceed the limit of %d elements", 4*mostValues)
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
	// In YAML, a block without a steps key contains the steps that follow it. An empty list prevents that.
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

// openEnded lists the steps that may be written without nested steps.
var openEnded = strings.Fields("transacted saga threads wireTap")

// member adds a child element that corresponds to the field f of its parent, in the YAML form that the field's type
// requires.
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

// expression converts a language element to a mapping whose only key is the language's name.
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

// steps converts an element to a step. Camel 2 allowed steps to be nested in delay, throttle and sample, and those are
// returned as further steps after the first.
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
