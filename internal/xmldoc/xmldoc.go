// Package xmldoc reads XML for expressions and data formats. Its error messages never quote the document.
package xmldoc

import (
	"maps"
	"regexp"
	"strings"
)

// Namespace is the namespace that the prefix xml is bound to.
const Namespace = "http://www.w3.org/XML/1998/namespace"

// Kind is the type of a node.
type Kind uint8

// The kinds of node, which are those of XPath 1.0.
const (
	Document Kind = iota
	Element
	Attribute
	// Declaration is a namespace declaration. Its Name is the prefix, and its Value is the namespace.
	Declaration
	Text
	Comment
	Instruction
)

// Node is a part of a document. Nodes are never modified, so copies of a message can share them.
type Node struct {
	Kind Kind
	// Name is the local name, and Space the namespace that Prefix stands for.
	Prefix, Name, Space string
	// Value is the content of a node that has no children. Adjacent text and CDATA form one node. The Value of a
	// document is its DOCTYPE.
	Value string
	// Prefixes maps each prefix in an element's scope to its namespace.
	Prefixes map[string]string

	Parent *Node
	// Attributes includes the namespace declarations, and is in document order.
	Children, Attributes []*Node
	// Index is the node's position among its parent's children, and Order is its position in the whole document.
	Index, Order int
	// Offset is where an element or a text begins in the document.
	Offset int

	markup string // a text node as XML, with its escapes and CDATA sections
}

// QualifiedName returns the name with its prefix.
func (n *Node) QualifiedName() string { return qualified(n.Prefix, n.Name) }

// Root returns a document's root element.
func (n *Node) Root() *Node {
	for _, child := range n.Children {
		if child.Kind == Element {
			return child
		}
	}
	return nil
}

// String returns all the text within an element or a document, and the value of any other node.
func (n *Node) String() string {
	if n.Kind != Element && n.Kind != Document {
		return n.Value
	}
	var out strings.Builder
	n.writeText(&out)
	return out.String()
}

func (n *Node) writeText(out *strings.Builder) {
	if n.Kind == Text {
		out.WriteString(n.Value)
	}
	for _, child := range n.Children {
		child.writeText(out)
	}
}

var (
	textEscapes      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")
	attributeEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "\r", "&#13;", "\n", "&#10;", "\t", "&#9;")
	namePattern      = regexp.MustCompile(`^[\pL_][\pL\pM\d_.·-]*$`)
)

// Escape escapes text for use as the content of an element.
func Escape(text string) string { return textEscapes.Replace(text) }

// EscapeAttribute escapes text for use as an attribute value in double quotes.
func EscapeAttribute(text string) string { return attributeEscapes.Replace(text) }

// IsQualifiedName is like [IsName], but allows a prefix.
func IsQualifiedName(name string) bool {
	prefix, local, prefixed := strings.Cut(name, ":")
	return IsName(prefix) && (!prefixed || IsName(local))
}

// IsName reports whether name is a valid element name without a prefix.
func IsName(name string) bool { return namePattern.MatchString(name) }

// XML returns an element as a document of its own, which declares the namespaces that it uses.
func (n *Node) XML() string {
	var out strings.Builder
	n.write(&out, map[string]string{"xml": Namespace})
	return out.String()
}

func qualified(prefix, name string) string { return strings.Trim(prefix+":"+name, ":") }

func (n *Node) write(out *strings.Builder, inScope map[string]string) {
	switch n.Kind {
	case Text:
		out.WriteString(n.markup)
	case Comment:
		out.WriteString("<!--" + n.Value + "-->")
	case Instruction:
		out.WriteString("<?" + strings.TrimSpace(n.Name+" "+n.Value) + "?>")
	case Element:
		n.writeElement(out, inScope)
	default:
	}
}

func (n *Node) writeElement(out *strings.Builder, inScope map[string]string) {
	attribute := func(name, value string) { out.WriteString(" " + name + `="` + attributeEscapes.Replace(value) + `"`) }
	declare := func(prefix, uri string) {
		if inScope[prefix] != uri {
			inScope = maps.Clone(inScope)
			inScope[prefix] = uri
			attribute(qualified("xmlns", prefix), uri)
		}
	}
	out.WriteString("<" + n.QualifiedName())
	for _, a := range n.Attributes {
		if a.Kind == Declaration {
			declare(a.Name, a.Value)
			continue
		} else if a.Prefix != "" {
			declare(a.Prefix, a.Space)
		}
		attribute(a.QualifiedName(), a.Value)
	}
	if declare(n.Prefix, n.Space); n.Children == nil {
		out.WriteString("/>")
		return
	}
	out.WriteString(">")
	for _, child := range n.Children {
		child.write(out, inScope)
	}
	out.WriteString("</" + n.QualifiedName() + ">")
}
