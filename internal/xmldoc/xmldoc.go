// Package xmldoc reads XML for expressions and data formats, with errors that quote nothing.
package xmldoc

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strings"

	"github.com/antchfx/xmlquery"
	"golang.org/x/net/html/charset"

	"github.com/sakia-go/sakia/internal/textio"
)

// Parse reads a document in any common encoding. It expands no entities but XML's own five.
func Parse(text string, maxDepth int) (*xmlquery.Node, error) {
	in, converted := textio.Unicode(strings.NewReader(text))
	if converted {
		decoded, _ := io.ReadAll(in) // it reads from memory, and replaces what is not valid
		text, in = string(decoded), bytes.NewReader(decoded)
	}
	if deeperThan(text, maxDepth) {
		return nil, fmt.Errorf("the XML is nested deeper than the limit of %d levels", maxDepth)
	}
	root, err := xmlquery.ParseWithOptions(in, xmlquery.ParserOptions{Decoder: &xmlquery.DecoderOptions{
		Strict: true,
		CharsetReader: func(label string, in io.Reader) (io.Reader, error) {
			if converted {
				return in, nil
			}
			return charset.NewReaderLabel(label, in)
		},
	}})
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return nil, fmt.Errorf("not valid XML at line %d", syntax.Line)
	} else if err != nil || Root(root) == nil {
		return nil, errors.New("not valid XML")
	}
	return root, nil
}

// deeperThan counts the open elements, before any tree is built. What is not well formed is left to the parser.
func deeperThan(text string, limit int) bool {
	for depth := 0; text != ""; {
		_, text, _ = strings.Cut(text, "<")
		switch {
		case strings.HasPrefix(text, "!--"):
			_, text, _ = strings.Cut(text[len("!--"):], "-->")
		case strings.HasPrefix(text, "![CDATA["):
			_, text, _ = strings.Cut(text, "]]>")
		case strings.HasPrefix(text, "?"):
			_, text, _ = strings.Cut(text, "?>")
		case strings.HasPrefix(text, "/"):
			depth--
		default:
			end := endOfTag(text)
			if end > 0 && end < len(text) && text[0] != '!' && text[end-1] != '/' {
				if depth++; depth > limit {
					return true
				}
			}
			text = text[end:]
		}
	}
	return false
}

// endOfTag returns the index of the first < or > outside quotes. The former follows the start of a DOCTYPE.
func endOfTag(text string) int {
	var quote byte
	for i := range len(text) {
		switch c := text[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '>' || c == '<':
			return i
		}
	}
	return len(text)
}

// Root returns a document's element.
func Root(document *xmlquery.Node) *xmlquery.Node {
	n := document.FirstChild
	for n != nil && n.Type != xmlquery.ElementNode {
		n = n.NextSibling
	}
	return n
}

var (
	textEscapes      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")
	attributeEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "\r", "&#13;", "\n", "&#10;", "\t", "&#9;")
	namePattern      = regexp.MustCompile(`^[\pL_][\pL\d_.-]*$`)
)

// Escape returns text as the content of an element.
func Escape(text string) string { return textEscapes.Replace(text) }

// IsName reports whether an element can have the name.
func IsName(name string) bool { return namePattern.MatchString(name) }

// Element returns an element as a document of its own, which declares the namespaces that it uses.
func Element(n *xmlquery.Node) string {
	var out strings.Builder
	write(&out, n, map[string]string{"": "", "xml": "http://www.w3.org/XML/1998/namespace"})
	return out.String()
}

func qualified(prefix, name string) string { return strings.Trim(prefix+":"+name, ":") }

func write(out *strings.Builder, n *xmlquery.Node, inScope map[string]string) {
	switch n.Type {
	case xmlquery.TextNode:
		out.WriteString(Escape(n.Data))
	case xmlquery.CharDataNode:
		out.WriteString("<![CDATA[" + n.Data + "]]>")
	case xmlquery.CommentNode:
		out.WriteString("<!--" + n.Data + "-->")
	}
	if n.Type != xmlquery.ElementNode {
		return
	}
	attribute := func(name, value string) { out.WriteString(" " + name + `="` + attributeEscapes.Replace(value) + `"`) }
	declare := func(prefix, uri string) {
		if inScope[prefix] != uri && prefix != "xml" {
			inScope = maps.Clone(inScope)
			inScope[prefix] = uri
			attribute(qualified("xmlns", prefix), uri)
		}
	}
	out.WriteString("<" + qualified(n.Prefix, n.Data))
	for _, a := range n.Attr {
		switch {
		case a.Name.Space == "xmlns":
			declare(a.Name.Local, a.Value)
		case a.Name.Space == "" && a.Name.Local == "xmlns":
			declare("", a.Value)
		default:
			if a.Name.Space != "" {
				declare(a.Name.Space, a.NamespaceURI)
			}
			attribute(qualified(a.Name.Space, a.Name.Local), a.Value)
		}
	}
	if declare(n.Prefix, n.NamespaceURI); n.FirstChild == nil {
		out.WriteString("/>")
		return
	}
	out.WriteString(">")
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		write(out, child, inScope)
	}
	out.WriteString("</" + qualified(n.Prefix, n.Data) + ">")
}
