package xmldoc

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
)

// Parse reads a document that has been decoded to UTF-8. It expands only XML's five predefined entities.
func Parse(text string, maxDepth int) (*Node, error) {
	if deeperThan(text, maxDepth) {
		return nil, fmt.Errorf("the XML is nested deeper than the limit of %d levels", maxDepth)
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("not valid XML: it is empty")
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	document := &Node{Kind: Document, Prefixes: map[string]string{"xml": Namespace}}
	b := builder{open: document}
	for {
		start := decoder.InputOffset()
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && b.open == document && document.Root() != nil {
			b.endText()
			return document, nil
		} else if err == nil {
			b.offset = int(start)
			err = b.add(token, text[start:decoder.InputOffset()])
		}
		if err != nil {
			return nil, b.explain(err, decoder, int(start))
		}
	}
}

// SyntaxError is the error for a document that is not well formed. Its Error method never quotes the document.
type SyntaxError struct {
	Line, Offset int
	// Cause describes the problem in detail, and may quote the document.
	Cause string
}

func (e *SyntaxError) Error() string {
	if e.Cause == errPrefix.Error() {
		return fmt.Sprintf("not valid XML at line %d: %s", e.Line, e.Cause)
	}
	return fmt.Sprintf("not valid XML at line %d", e.Line)
}

func (b *builder) explain(err error, decoder *xml.Decoder, tokenStart int) error {
	e := &SyntaxError{Offset: tokenStart, Cause: strings.TrimPrefix(err.Error(), "xml: ")}
	e.Line, _ = decoder.InputPos()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		e.Offset, e.Cause = max(tokenStart, int(decoder.InputOffset())-1), syntax.Msg
	} else if errors.Is(err, io.EOF) && b.open.Kind == Element {
		e.Offset, e.Cause = b.open.Offset, "<"+b.open.QualifiedName()+"> is never closed"
	} else if errors.Is(err, io.EOF) {
		e.Cause = "it has no element"
	}
	return e
}

var errPrefix = errors.New("a prefix has no namespace")

type builder struct {
	open         *Node
	count        int
	offset       int // the offset of the current token
	textOffset   int
	text, markup strings.Builder // the content and the markup of the text node that is being collected
}

func (b *builder) node(n *Node) *Node {
	b.count++
	n.Parent, n.Order = b.open, b.count
	return n
}

func (b *builder) child(n *Node) *Node {
	n.Index, b.open.Children = len(b.open.Children), append(b.open.Children, b.node(n))
	return n
}

func (b *builder) endText() {
	if b.text.Len() > 0 && b.open.Kind == Element {
		b.child(&Node{Kind: Text, Value: b.text.String(), Offset: b.textOffset, markup: b.markup.String()})
	}
	b.text.Reset()
	b.markup.Reset()
}

// add adds a token to the tree. spelled is the token's text in the document.
func (b *builder) add(token xml.Token, spelled string) error {
	if data, ok := token.(xml.CharData); ok {
		if b.text.Len() == 0 {
			b.textOffset = b.offset
		}
		if strings.HasPrefix(spelled, "<![CDATA[") {
			b.markup.WriteString("<![CDATA[" + string(data) + "]]>")
		} else {
			b.markup.WriteString(Escape(string(data)))
		}
		b.text.Write(data)
		return nil
	}
	b.endText()
	switch t := token.(type) {
	case xml.StartElement:
		return b.start(t, spelled)
	case xml.EndElement:
		if b.open.Kind != Element || t.Name.Space != b.open.Prefix || t.Name.Local != b.open.Name {
			return fmt.Errorf("</%s> does not close <%s>", qualified(t.Name.Space, t.Name.Local), b.open.QualifiedName())
		}
		b.open = b.open.Parent
	case xml.Comment:
		b.child(&Node{Kind: Comment, Value: string(t)})
	case xml.Directive:
		if b.open.Kind == Document {
			b.open.Value = string(t)
		}
	case xml.ProcInst:
		if t.Target != "xml" {
			b.child(&Node{Kind: Instruction, Name: t.Target, Value: string(t.Inst)})
		}
	}
	return nil
}

var attributeSpace = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ", "\t", " ")

func (b *builder) start(t xml.StartElement, spelled string) error {
	e := b.child(&Node{Kind: Element, Prefix: t.Name.Space, Name: t.Name.Local, Prefixes: b.open.Prefixes, Offset: b.offset})
	b.open = e
	// XML normalises a line break in an attribute value to a space, unless it is written as a character reference. The
	// decoder does not distinguish the two, so a tag with references is normalised first and then decoded again.
	inherited, hasReference := true, strings.Contains(spelled, "&#")
	if hasReference {
		// This tag has already been decoded once without error.
		again, _ := xml.NewDecoder(strings.NewReader(attributeSpace.Replace(spelled))).RawToken()
		t = again.(xml.StartElement)
	}
	for _, a := range t.Attr {
		n := b.node(&Node{Kind: Attribute, Prefix: a.Name.Space, Name: a.Name.Local, Value: a.Value})
		if !hasReference {
			n.Value = attributeSpace.Replace(n.Value)
		}
		if n.Prefix == "xmlns" || n.Prefix == "" && n.Name == "xmlns" {
			if inherited {
				e.Prefixes, inherited = maps.Clone(e.Prefixes), false
			}
			n.Kind, n.Name, n.Prefix = Declaration, strings.TrimPrefix(strings.TrimPrefix(n.QualifiedName(), "xmlns"), ":"), ""
			e.Prefixes[n.Name] = n.Value
		}
		e.Attributes = append(e.Attributes, n)
	}
	for _, n := range append(e.Attributes[:len(e.Attributes):len(e.Attributes)], e) {
		if n == e || n.Prefix != "" {
			if n.Space = e.Prefixes[n.Prefix]; n.Space == "" && n.Prefix != "" {
				return errPrefix
			}
		}
	}
	return nil
}

// deeperThan reports whether elements are nested deeper than limit, without building a tree. It leaves syntax errors to
// the parser.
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

// endOfTag returns the index of the first < or > outside quotes. A < comes first in a DOCTYPE that contains
// declarations.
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
