package shadow

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route"
)

const (
	deepest = 256
	// wholeBody is the field name for an unstructured body. layout is the field that is reported when two bodies have
	// the same fields and values but different text.
	wholeBody, layout = "body", "body (layout)"
)

// fields maps the paths in a message to their values. Examples of paths are "body.results[0].value", "OBX[2]-5" and
// "header unit".
type fields map[string]string

func fieldsOf(ex *route.Exchange) fields {
	f := fields{}
	f.addHeaders(ex)
	f.addBody(ex)
	return f
}

func (f fields) addHeaders(ex *route.Exchange) {
	for _, h := range ex.Headers {
		if h.Value == nil {
			continue
		}
		name, value := "header "+h.Name, route.Text(h.Value)
		if earlier, repeated := f[name]; repeated {
			value = earlier + ", " + value
		}
		f[name] = value
	}
}

func (f fields) addBody(ex *route.Exchange) {
	if ex.IsNull() {
		return
	}
	text := ex.Readable().Text()
	if jsondoc.IsContainer(text) {
		if root, err := jsondoc.Parse(text, deepest); err == nil {
			f.addJSON(wholeBody, root)
			return
		}
	} else if strings.HasPrefix(strings.TrimSpace(text), "<") {
		if root, err := xmldoc.Parse(text, deepest); err == nil {
			f.addXML("", root)
			return
		}
	} else if message, err := edi.Parse(text); err == nil {
		f.addEDI(message)
		return
	}
	f[wholeBody] = text
}

func (f fields) addJSON(path string, v jsondoc.Value) {
	n := 0
	for child := range v.Children() {
		if v.Kind() == jsondoc.Array {
			f.addJSON(path+"["+strconv.Itoa(n)+"]", child)
		} else {
			f.addJSON(path+"."+child.Key(), child)
		}
		n++
	}
	if v.Kind() == jsondoc.String {
		f[path] = jsondoc.Quote(v.Text())
	} else if n == 0 {
		f[path] = strings.Join(strings.Fields(v.Raw()), "")
	}
}

func (f fields) addXML(path string, n *xmldoc.Node) {
	for _, a := range n.Attributes {
		if a.Kind == xmldoc.Attribute {
			f[path+"/@"+a.Name] = a.Value
		}
	}
	seen, text := map[string]int{}, ""
	for _, child := range n.Children {
		switch child.Kind {
		case xmldoc.Element:
			seen[child.Name]++
			f.addXML(path+"/"+child.Name+"["+strconv.Itoa(seen[child.Name])+"]", child)
		case xmldoc.Text:
			text += child.Value
		}
	}
	if len(seen) == 0 || strings.TrimSpace(text) != "" {
		f[path] = text
	}
}

func (f fields) addEDI(m *edi.Message) {
	seen := map[string]int{}
	for _, s := range m.Segments {
		seen[s.Name]++
		for n := 1; n <= strings.Count(s.Raw, string(s.Separators.Field))+1; n++ { // HL7 counts the separator in MSH as a field
			if value := s.Field(n); value != "" {
				f[s.Name+"["+strconv.Itoa(seen[s.Name])+"]-"+strconv.Itoa(n)] = value
			}
		}
	}
}

// differing returns the fields in which two messages differ.
func differing(a, b *route.Exchange) (names []string) {
	x, y := fields{}, fields{}
	x.addHeaders(a)
	y.addHeaders(b)
	if names = x.unlike(y); a.IsNull() == b.IsNull() && a.Text() == b.Text() {
		return names
	}
	x, y = fields{}, fields{}
	x.addBody(a)
	y.addBody(b)
	inBody := x.unlike(y)
	switch _, xIsText := x[wholeBody]; {
	case len(inBody) == 0:
		return append(names, layout)
	case xIsText || a.IsNull() || b.IsNull() || slices.Contains(inBody, wholeBody):
		return append(names, wholeBody)
	}
	return append(names, inBody...)
}

func (f fields) unlike(other fields) (names []string) {
	for name := range maps.Keys(f) {
		if value, ok := other[name]; !ok || value != f[name] {
			names = append(names, name)
		}
	}
	for name := range other {
		if _, ok := f[name]; !ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

var (
	index = regexp.MustCompile(`\[\d*\]`)
	// dataKey matches a JSON member name that is itself data, such as an ID or an address.
	dataKey = regexp.MustCompile(`\.[^.\[]*(?:\d{3}|[@ ]|[^.\[]{41})[^.\[]*`)
)

// general returns the name under which a field's differences are grouped. It removes list indexes, and replaces member
// names that are data with *.
func general(field string) string {
	if !strings.HasPrefix(field, wholeBody+".") && !strings.HasPrefix(field, wholeBody+"[") {
		return index.ReplaceAllString(field, "")
	}
	return dataKey.ReplaceAllString(index.ReplaceAllString(field, "[]"), ".*")
}

func wordsOf(field string) []string {
	return strings.FieldsFunc(strings.ToLower(index.ReplaceAllString(field, "")), func(r rune) bool { return strings.ContainsRune("./$@()", r) || unicode.IsSpace(r) })
}

// covers reports whether a pattern names a field or one of its parents. The pattern's parts must appear consecutively
// in the field's path, and * matches any one part. For example, meta.id covers body.meta.id and body.meta.id.value.
func covers(pattern, field string) bool {
	want, have := wordsOf(pattern), wordsOf(field)
	for ; len(want) > 0 && len(want) <= len(have); have = have[1:] {
		if slices.EqualFunc(want, have[:len(want)], func(w, h string) bool { return w == h || w == "*" }) {
			return true
		}
	}
	return false
}
