package redact

import (
	"errors"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// A document is a JSON text in the course of its redaction.
type document struct {
	*message
	edit   *jsondoc.Editor
	others []jsondoc.Value             // what no rule has decided, and is still to be scrubbed
	nested map[jsondoc.Value]*document // JSON inside a string
}

// read parses a body and applies the rules.
func (m *message) read(text string) (*document, error) {
	root, err := jsondoc.Parse(text, m.maxDepth)
	if err != nil {
		return nil, err
	}
	if root.Kind() != jsondoc.Object && root.Kind() != jsondoc.Array {
		return nil, errors.New("not a JSON object or array")
	}
	return m.visit(root, nil), nil
}

func (m *message) visit(root jsondoc.Value, path []string) *document {
	d := &document{message: m, edit: jsondoc.Edit(root)}
	d.inspect(root, path)
	return d
}

func (d *document) inspect(v jsondoc.Value, path []string) {
	name := ""
	if len(path) > 0 {
		name = path[len(path)-1]
	}
	switch v.Kind() {
	case jsondoc.Object:
		in := d.profile.subjectOf(name, v)
		for member := range v.Children() {
			inner := append(path, member.Key()) //nolint:gocritic // siblings may share the array, since none keeps it
			d.apply(d.decide(inner, in), member, inner)
		}
		d.others = append(d.others, v)
	case jsondoc.Array:
		for element := range v.Children() {
			d.inspect(element, path)
		}
	case jsondoc.String:
		d.inspectText(v, name, path)
	default:
	}
}

func (d *document) inspectText(v jsondoc.Value, name string, path []string) {
	text := v.Text()
	if jsondoc.IsContainer(text) {
		if root, err := jsondoc.Parse(text, d.maxDepth); err == nil {
			if d.nested == nil {
				d.nested = map[jsondoc.Value]*document{}
			}
			d.nested[v] = d.visit(root, path)
			return
		}
	}
	resource, id, isReference := cutReference(text)
	switch role := plain(name); {
	case d.profile == "":
	case isReference && fhirResources[resource] == person:
		d.learned.add(id, d.pseudonym(id)) // the scrub replaces it, here and wherever else it is
	case !isReference && d.profile == ProfilePHI && role == "patient":
		d.apply(pseudonymise, v, path)
		return
	case !isReference && d.profile == ProfilePHI && staffRoles[role] && strings.Contains(text, " "):
		d.apply(remove, v, path)
		return
	}
	d.others = append(d.others, v)
}

func (d *document) apply(a action, v jsondoc.Value, path []string) {
	switch {
	case a == inspect:
		d.inspect(v, path)
	case a == keep:
	case a == remove:
		d.learnAll(v, path[len(path)-1])
		d.edit.Remove(v)
	case v.Kind() == jsondoc.Object || v.Kind() == jsondoc.Array:
		for child := range v.Children() {
			d.apply(a, child, path)
		}
	case v.Kind() != jsondoc.Null:
		d.edit.Replace(v, jsondoc.Quote(d.replace(a, v.Text())))
	}
}

// replace returns what stands for a masked or pseudonymised value, and learns it.
func (m *message) replace(a action, value string) string {
	replacement := masked
	if a == pseudonymise {
		replacement = m.pseudonym(value)
	}
	m.learned.add(value, replacement)
	return replacement
}

// codes are members whose values, such as "official" or "phone", say nothing about anybody.
var codes = nameSet(`use system type code coding url contenttype relationship gender country state period prefix suffix`)

// learnAll learns the values within something that is removed.
func (d *document) learnAll(v jsondoc.Value, name string) {
	for child := range v.Children() {
		if key := child.Key(); key == "" {
			d.learnAll(child, name)
		} else if !codes[plain(key)] {
			d.learnAll(child, name+key)
		}
	}
	if v.Kind() == jsondoc.String || v.Kind() == jsondoc.Number {
		d.learnRemoved(name, v.Text())
	}
}

// finish scrubs what is left and returns the text.
func (d *document) finish() string {
	for v, inner := range d.nested {
		if text := inner.finish(); text != v.Text() {
			d.edit.Replace(v, jsondoc.Quote(text))
		}
	}
	for _, v := range d.others {
		if v.Kind() == jsondoc.String {
			if text := v.Text(); d.scrub(text) != text {
				d.edit.Replace(v, jsondoc.Quote(d.scrub(text)))
			}
			continue
		}
		for member := range v.Children() {
			if d.identifies(member.Key()) { // a map keyed by e-mail address, say
				d.edit.Remove(member)
			}
		}
	}
	return d.edit.String()
}
