package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route"
)

// XML maps between XML and a structure as Jackson does when it has no class. The root element becomes a map of its
// attributes and children, keyed by their local names. A name that repeats becomes a list, and every value is text. If
// an element becomes a map, its own text is stored under the key "".
type XML struct {
	// Root names the root element that Marshal writes. The default is Jackson's, LinkedHashMap.
	Root string
}

// Unmarshal reads the body.
func (XML) Unmarshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	document, err := parseXML(ex)
	if err != nil {
		return err
	}
	return ex.SetValue(java.Export(java.Of(route.JSON(elementAsJSON(document.Root())))))
}

func parseXML(ex *route.Exchange) (*xmldoc.Node, error) {
	text, err := ex.Decoded()
	if err != nil {
		return nil, err
	}
	document, err := xmldoc.Parse(text, ex.Limits().Depth)
	if err != nil {
		return nil, java.Raise(java.JSONParse, fmt.Errorf("body: %w", err))
	}
	return document, nil
}

func elementAsJSON(n *xmldoc.Node) string {
	var names []string
	values := map[string][]string{}
	add := func(name, value string) {
		if values[name] == nil {
			names = append(names, name)
		}
		values[name] = append(values[name], value)
	}
	for _, a := range n.Attributes {
		if a.Kind == xmldoc.Attribute {
			add(a.Name, jsondoc.Quote(a.Value))
		}
	}
	var text strings.Builder
	for _, child := range n.Children {
		switch child.Kind {
		case xmldoc.Element:
			add(child.Name, elementAsJSON(child))
		case xmldoc.Text:
			text.WriteString(child.Value)
		}
	}
	if names == nil {
		return jsondoc.Quote(text.String())
	} else if strings.TrimSpace(text.String()) != "" {
		add("", jsondoc.Quote(text.String()))
	}
	for i, name := range names {
		value := values[name][0]
		if len(values[name]) > 1 {
			value = "[" + strings.Join(values[name], ",") + "]"
		}
		names[i] = jsondoc.Quote(name) + ":" + value
	}
	return "{" + strings.Join(names, ",") + "}"
}

// Marshal writes a body that is a structure, or JSON text.
func (x XML) Marshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	root, err := parse(ex)
	var out strings.Builder
	if err == nil {
		err = writeElement(&out, cmp.Or(x.Root, "LinkedHashMap"), root)
	}
	if err != nil {
		return err
	}
	ex.Headers.Set(contentTypeHeader, "application/xml")
	return ex.SetValue(out.String())
}

func writeElement(out *strings.Builder, name string, v jsondoc.Value) error {
	if !xmldoc.IsName(name) {
		return java.Raise(java.IllegalArgument, errors.New("body: a member has a name that an XML element cannot have"))
	} else if v.Kind() == jsondoc.Null {
		out.WriteString("<" + name + "/>")
		return nil
	}
	out.WriteString("<" + name + ">")
	defer out.WriteString("</" + name + ">")
	if v.Kind() != jsondoc.Object && v.Kind() != jsondoc.Array {
		return writeText(out, v)
	}
	var err error
	for child := range v.Children() {
		switch {
		case v.Kind() == jsondoc.Array:
			err = cmp.Or(err, writeElement(out, "item", child))
		case child.Key() == "":
			err = cmp.Or(err, writeText(out, child))
		case child.Kind() == jsondoc.Array:
			for element := range child.Children() {
				err = cmp.Or(err, writeElement(out, child.Key(), element))
			}
		default:
			err = cmp.Or(err, writeElement(out, child.Key(), child))
		}
	}
	return err
}

func hasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\r", r) })
}

func writeText(out *strings.Builder, v jsondoc.Value) error {
	if hasControl(v.Text()) {
		return java.Raise(java.IllegalArgument, errors.New("body: a value has a control character, which XML cannot hold"))
	}
	out.WriteString(xmldoc.Escape(v.Text()))
	return nil
}
