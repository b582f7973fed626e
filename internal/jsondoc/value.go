// Package jsondoc reads JSON as spans of the original text.
//
// A value that is extracted from a document, or left alone by an edit, keeps its exact bytes: member order, spacing,
// duplicate names and the spelling of numbers. encoding/json loses all four, and its errors quote the data.
package jsondoc

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/sakia-go/sakia/internal/textio"
)

// Kind is the type of a JSON value.
type Kind uint8

// The kinds of value. Missing is the kind of the zero [Value].
const (
	Missing Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// A document lists its values in the order of the text, each before its children.
type document struct {
	text  string
	nodes []node
}

type node struct {
	keyStart, keyEnd    int32 // without a key, keyStart is start and keyEnd is 0
	start, end          int32
	next                int32 // index of the first node after the children
	kind                Kind
	escaped, keyEscaped bool
}

// Value refers to one value in a parsed document. The zero Value represents a missing value, and has no children.
type Value struct {
	doc   *document
	index int32
}

var missing = &node{}

func (v Value) node() *node {
	if v.doc == nil {
		return missing
	}
	return &v.doc.nodes[v.index]
}

// Index returns the number of values that start before v in its document.
func (v Value) Index() int { return int(v.index) }

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.node().kind }

// Raw returns v as the document spells it.
func (v Value) Raw() string {
	if v.doc == nil {
		return ""
	}
	n := v.node()
	return v.doc.text[n.start:n.end]
}

// Text returns the content of a string, and any other value as it is spelled.
func (v Value) Text() string {
	if n := v.node(); n.kind == String {
		return unquote(v.Raw(), n.escaped)
	}
	return v.Raw()
}

// Key returns the name that v has in its object, or "".
func (v Value) Key() string {
	n := v.node()
	if n.keyEnd == 0 {
		return ""
	}
	return unquote(v.doc.text[n.keyStart:n.keyEnd], n.keyEscaped)
}

// Children yields the members of an object or the elements of an array.
func (v Value) Children() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i, end := v.index+1, v.node().next; i < end; i = v.doc.nodes[i].next {
			if !yield(Value{v.doc, i}) {
				return
			}
		}
	}
}

// Get returns the member of an object with the given name. If the name occurs more than once, Get returns the last
// member.
func (v Value) Get(key string) Value {
	var found Value
	for child := range v.Children() {
		if n := child.node(); (n.keyEscaped || int(n.keyEnd-n.keyStart) == len(key)+2) && child.Key() == key {
			found = child
		}
	}
	return found
}

func unquote(quoted string, escaped bool) string {
	if !escaped {
		return quoted[1 : len(quoted)-1]
	}
	var s string
	_ = json.Unmarshal([]byte(quoted), &s) // the parser has validated the string
	return s
}

// Quote returns s as a JSON string, escaping only the characters that JSON requires to be escaped.
func Quote(s string) string {
	s = textio.Valid(s)
	var b strings.Builder
	b.Grow(len(s) + 2)
	b.WriteByte('"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b.WriteByte('\\')
			b.WriteByte(c)
		case c >= '\b' && c <= '\r' && c != '\v':
			b.WriteByte('\\')
			b.WriteByte("btn fr"[c-'\b'])
		case c < ' ':
			fmt.Fprintf(&b, `\u%04x`, c)
		default:
			b.WriteByte(c)
		}
	}
	b.WriteByte('"')
	return b.String()
}

// Span returns the offsets of v's key and of v in the text, including any quotes. If v has no key, keyStart equals
// start and keyEnd is 0.
func (v Value) Span() (keyStart, keyEnd, start, end int32) {
	n := v.node()
	return n.keyStart, n.keyEnd, n.start, n.end
}

// Escaped reports whether v's key contains escapes, and whether v is a string that contains escapes.
func (v Value) Escaped() (key, value bool) { return v.node().keyEscaped, v.node().escaped }

// Unquote decodes the escapes in a JSON string that the parser has validated. content must not include the quotes.
func Unquote(content string) string { return unquote(`"`+content+`"`, true) }
