package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route"
)

// XMLDocument maps XML to JSON and back without loss. The XML that Marshal writes has the same canonical form as the
// XML that Unmarshal read.
//
// The JSON has this form:
//   - The document is an object that contains the root element.
//   - An element that contains only text is a string.
//   - Any other element is an object with a member for each child, under the child's name including its prefix. If a
//     name repeats, the member is a list.
//   - Attributes and namespace declarations have @ before their names.
//   - Other nodes are the members #text, #comment, #doctype, and ?target for a processing instruction.
//
// The member #order lists the other members in document order, with the white space between them. The order therefore
// survives a step that sorts members, as jq does. A member that #order does not list is written after the last member
// with the same name, or at the end if there is none.
type XMLDocument struct{}

const orderMember = "#order"

// Unmarshal reads the body.
func (XMLDocument) Unmarshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	document, err := parseXML(ex)
	if err != nil {
		return err
	}
	return ex.SetValue(route.JSON(appendNode(nil, document)))
}

func isSpace(text string) bool { return strings.Trim(text, " \t\r\n") == "" }

func appendNode(out []byte, n *xmldoc.Node) []byte {
	isText := n.Kind == xmldoc.Element && n.Attributes == nil && (n.Children == nil || len(n.Children) == 1 && n.Children[0].Kind == xmldoc.Text)
	if isText || n.Kind != xmldoc.Element && n.Kind != xmldoc.Document {
		return append(out, jsondoc.Quote(n.String())...)
	}
	var names, order []string
	members := map[string][]*xmldoc.Node{}
	all := slices.Concat(n.Attributes, n.Children)
	if n.Kind == xmldoc.Document && n.Value != "" {
		all = slices.Insert(all, 0, &xmldoc.Node{Kind: xmldoc.Text, Name: "#doctype", Value: n.Value})
	}
	for _, child := range all {
		name := memberName(child)
		if name == "#text" && isSpace(child.Value) && len(n.Children) > 1 {
			order = append(order, jsondoc.Quote(child.Value))
			continue
		} else if members[name] == nil {
			names = append(names, name)
		}
		members[name], order = append(members[name], child), append(order, jsondoc.Quote(name))
	}
	out = append(out, '{')
	for _, name := range names {
		if out = append(out, jsondoc.Quote(name)+":"...); len(members[name]) > 1 {
			out = append(out, '[')
		}
		for _, child := range members[name] {
			out = append(appendNode(out, child), ',')
		}
		if len(members[name]) > 1 {
			out = append(out[:len(out)-1], "],"...)
		}
	}
	// #order is omitted if only one order is possible, as for an amount with one currency attribute and its text.
	if len(order) > 2 || len(order) == 2 && (len(n.Attributes) != 1) {
		return append(out, `"`+orderMember+`":[`+strings.Join(order, ",")+"]}"...)
	}
	return append(out[:len(out)-1], '}')
}

func memberName(n *xmldoc.Node) string {
	switch n.Kind {
	case xmldoc.Attribute:
		return "@" + n.QualifiedName()
	case xmldoc.Declaration:
		return strings.TrimSuffix("@xmlns:"+n.Name, ":")
	case xmldoc.Text:
		return cmp.Or(n.Name, "#text")
	case xmldoc.Comment:
		return "#comment"
	case xmldoc.Instruction:
		return "?" + n.Name
	default:
		return n.QualifiedName()
	}
}

// Marshal writes a body that is a structure, or JSON text, as UTF-8.
func (XMLDocument) Marshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	root, err := parse(ex)
	if err != nil {
		return err
	}
	var w xmlWriter
	w.WriteString(`<?xml version="1.0" encoding="UTF-8"?>`)
	elements := 0
	for _, m := range inOrder(root) {
		if w.WriteString("\n"); xmldoc.IsQualifiedName(m.name) {
			elements++
		}
		if w.write(m); m.name == "#text" || strings.HasPrefix(m.name, "@") {
			elements = 2
		}
	}
	if root.Kind() != jsondoc.Object || elements != 1 {
		w.fail("it must be an object with one root element")
	} else if _, err := xmldoc.Parse(w.String(), ex.Limits().Depth); err != nil { // for example, an undeclared prefix
		w.fail("the resulting document is " + err.Error())
	}
	if w.err != nil {
		return java.Raise(java.IllegalArgument, fmt.Errorf("body: %w", w.err))
	}
	ex.Headers.Set(contentTypeHeader, "application/xml")
	return ex.SetValue(w.String())
}

// A member is a node to be written. If value is nil, it is white space, which is stored in name.
type member struct {
	name  string
	value *jsondoc.Value
}

// inOrder returns the members of an object in document order. Each element of a list is a separate member.
func inOrder(object jsondoc.Value) (all []member) {
	values, due := map[string][]jsondoc.Value{}, map[string]int{}
	for m := range object.Children() {
		if m.Kind() == jsondoc.Array {
			values[m.Key()] = slices.AppendSeq(values[m.Key()], m.Children())
		} else {
			values[m.Key()] = append(values[m.Key()], m)
		}
	}
	order := values[orderMember]
	delete(values, orderMember)
	take := func(name string, n int) {
		for ; n > 0 && len(values[name]) > 0; n-- {
			all, values[name] = append(all, member{name, &values[name][0]}), values[name][1:]
		}
	}
	for _, name := range order {
		due[name.Text()]++
	}
	for _, entry := range order {
		name := entry.Text()
		if due[name]--; isSpace(name) {
			all = append(all, member{name: name})
		} else if take(name, 1); due[name] == 0 {
			take(name, len(values[name]))
		}
	}
	for m := range object.Children() {
		take(m.Key(), len(values[m.Key()]))
	}
	return all
}

type xmlWriter struct {
	strings.Builder
	err error
}

func (w *xmlWriter) fail(problem string) { w.err = cmp.Or(w.err, errors.New(problem)) }

// text returns the text of v. It records an error if v is an object or a list, or if the text contains a control
// character or end, the sequence that would close its markup.
func (w *xmlWriter) text(v *jsondoc.Value, end string) string {
	switch text := v.Text(); {
	case v.Kind() == jsondoc.Null:
	case v.Kind() == jsondoc.Object || v.Kind() == jsondoc.Array:
		w.fail("a value is an object or a list, where XML allows only text")
	case hasControl(text):
		w.fail("a value has a control character, which XML cannot hold")
	case end != "" && strings.Contains(text, end):
		w.fail("a comment or a processing instruction has the characters that would end it")
	default:
		return text
	}
	return ""
}

func (w *xmlWriter) write(m member) {
	switch target, isInstruction := strings.CutPrefix(m.name, "?"); {
	case m.value == nil:
		w.WriteString(xmldoc.Escape(m.name))
	case m.name == "#text":
		w.WriteString(xmldoc.Escape(w.text(m.value, "")))
	case m.name == "#comment":
		w.WriteString("<!--" + w.text(m.value, "--") + "-->")
	case m.name == "#doctype":
		w.WriteString("<!" + w.text(m.value, "") + ">")
	case isInstruction && xmldoc.IsName(target):
		w.WriteString("<?" + strings.TrimSuffix(target+" "+w.text(m.value, "?>"), " ") + "?>")
	case !xmldoc.IsQualifiedName(m.name):
		w.fail("a member has a name that XML cannot have")
	case m.value.Kind() == jsondoc.Object:
		w.element(m.name, inOrder(*m.value))
	default:
		w.element(m.name, []member{{"#text", m.value}})
	}
}

func (w *xmlWriter) element(name string, members []member) {
	w.WriteString("<" + name)
	var children []member
	seen := map[string]bool{}
	for _, m := range members {
		if attribute, ok := strings.CutPrefix(m.name, "@"); ok && xmldoc.IsQualifiedName(attribute) && !seen[attribute] {
			w.WriteString(" " + attribute + `="` + xmldoc.EscapeAttribute(w.text(m.value, "")) + `"`)
			seen[attribute] = true
		} else if m.name != "#text" || w.text(m.value, "") != "" {
			children = append(children, m)
		}
	}
	if children == nil {
		w.WriteString("/>")
		return
	}
	w.WriteString(">")
	for _, m := range children {
		w.write(m)
	}
	w.WriteString("</" + name + ">")
}
