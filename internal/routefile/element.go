package routefile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route"
)

const maxDepth = 256

// An element is an XML element, with the source positions of its parts.
type element struct {
	name, space string
	file        string
	at          *yaml.Node
	attributes  []attribute
	children    []*element
	text        string     // the text directly inside the element
	textAt      *yaml.Node // the position of that text
	comment     string     // the comments before the element, in YAML syntax
	prefixes    map[string]string
}

type attribute struct {
	space      string
	key, value *yaml.Node
}

func (e *element) place() string { return Place(e.file, e.at) }

// get returns the value of the first named attribute that the element has, or "".
func (e *element) get(names ...string) string {
	for _, name := range names {
		if i := slices.IndexFunc(e.attributes, func(a attribute) bool { return a.space == "" && a.key.Value == name }); i >= 0 {
			return e.attributes[i].value.Value
		}
	}
	return ""
}

func (e *element) isCamel() bool {
	return e.space == "" || strings.Contains(e.space, "camel.apache.org/") || strings.Contains(e.space, "activemq.apache.org/camel/")
}

// A cursor converts byte offsets to lines and columns. The offsets must increase, so that the text is scanned only
// once.
type cursor struct {
	text                 string
	offset, line, column int
}

func (c *cursor) at(offset int) *yaml.Node {
	passed := c.text[c.offset:max(c.offset, offset)]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		c.line, c.column, passed = c.line+strings.Count(passed, "\n"), 1, passed[last+1:]
	}
	c.offset, c.column = max(c.offset, offset), c.column+utf8.RuneCountInString(passed)
	return &yaml.Node{Line: c.line, Column: c.column}
}

// parse parses XML text. start is the position of the text's first character in file, which matters if the XML is
// embedded in a Camel K resource.
func parse(file, text string, start *yaml.Node) (*element, error) {
	if err := CheckSize(strings.Count(text, "<") + strings.Count(text, "=")); err != nil {
		return nil, route.At(file, err)
	}
	c := &cursor{text: text, line: start.Line, column: start.Column}
	document, err := xmldoc.Parse(text, maxDepth)
	if syntax, ok := errors.AsType[*xmldoc.SyntaxError](err); ok {
		return nil, route.At(Place(file, c.at(syntax.Offset)), fmt.Errorf("not valid XML: %s", cause(syntax, text)))
	} else if err != nil {
		return nil, route.At(file, err)
	}
	for _, n := range document.Children {
		if n.Kind == xmldoc.Element && n != document.Root() {
			return nil, route.At(Place(file, c.at(n.Offset)), errors.New("not valid XML: a file has one root; put the routes within <routes>"))
		}
	}
	return c.element(file, document.Root()), nil
}

func cause(err *xmldoc.SyntaxError, text string) string {
	switch {
	case strings.Contains(err.Cause, "entity"): // the parser's message could quote part of a password
		return "write a & as &amp;, also between the options of a URI; only XML's own five entities are known"
	case strings.Contains(text[:err.Offset], "\u00a0"):
		return err.Cause + "; the file has non-breaking spaces, as text from a web page does, and XML's tags need plain ones"
	}
	return err.Cause
}

var attributeStart = regexp.MustCompile(`([^\s=]+)\s*=\s*("[^"]*"|'[^']*')`)

func (c *cursor) element(file string, n *xmldoc.Node) *element {
	e := &element{name: n.Name, space: n.Space, file: file, at: c.at(n.Offset), prefixes: n.Prefixes}
	from := n.Offset + len("<"+n.QualifiedName())
	for _, a := range n.Attributes {
		key, value := e.at, e.at
		if m := attributeStart.FindStringSubmatchIndex(c.text[from:]); m != nil {
			key, value, from = c.at(from+m[2]), c.at(from+m[4]+1), from+m[1]
		}
		if a.Kind == xmldoc.Attribute {
			e.attributes = append(e.attributes, attribute{a.Space, Text(key, a.Name), Text(value, a.Value)})
		}
	}
	e.textAt = e.at
	var text strings.Builder
	var comments []string
	for _, child := range n.Children {
		switch child.Kind {
		case xmldoc.Element:
			inner := c.element(file, child)
			inner.comment, comments, e.children = strings.Join(comments, "\n"), nil, append(e.children, inner)
		case xmldoc.Comment:
			for line := range strings.Lines(strings.TrimSpace(child.Value)) {
				comments = append(comments, "# "+strings.TrimSpace(line))
			}
		case xmldoc.Text:
			if text.WriteString(child.Value); e.textAt == e.at && strings.TrimSpace(child.Value) != "" {
				rest := c.text[child.Offset:]
				e.textAt = c.at(child.Offset + len(rest) - len(strings.TrimLeft(rest, " \t\r\n")))
			}
		default:
		}
	}
	e.text = text.String()
	return e
}
