package redact

import (
	"iter"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A tree represents a document of any format as spans of its text. A reader builds the tree, a guide decides what
// happens to each node, and finish writes the result. Unchanged parts keep their exact bytes.
type tree struct {
	*message
	text      string
	syntax    syntax
	nodes     []node // in document order, each before its children
	edits     []edit
	records   []record
	isHeaders bool
	isKey     bool

	delimiters *delimiters // reused storage for the syntax of HL7, X12 or EDIFACT

	counted, lines int // the offset that the line method has reached, and the line breaks before it
}

const (
	root    int32 = 0
	nowhere int32 = -1
)

type kind uint8

const (
	group   kind = iota // an object, an element, a row, or a field with components
	list                // an array or a repeating field; its children have no name
	segment             // a group that is never removed, even if it is empty
	text
	number // an unquoted JSON number
	literal
	remark // an XML comment or processing instruction, or a title line above a CSV header
)

type node struct {
	from, to           int32 // the span of the whole node, which is cut if the node is removed
	start, end         int32 // the span of the value, inside any quotes
	nameStart, nameEnd int32
	parent, next       int32 // next is the index of the first node after this node's descendants
	edit               int32
	position           uint16 // the 1-based number of an HL7 or EDI field or component
	kind               kind
	class              class
	fate               fate
	escaped            bool // the value has to be decoded
	nameEscaped        bool
	unnamed            bool // the name is not part of a path, as for an XML root element
	envelope           bool // the format needs the node, even if Policy.Only omits it
	pinned             bool // a policy path has matched the node or a descendant
	unknown            bool // nothing shows what kind of data the node contains
	// vocabulary is the 1-based index of the vocabulary of the node's document. It is someSchema for XML with an
	// unknown schema, and 0 if there is neither.
	vocabulary uint8
}

// A syntax is how a format spells values.
type syntax interface {
	decode(raw string) string
	// encode returns value escaped for the format. raw is the text that it replaces.
	encode(value, raw string, n *node) string
	// cut returns the span to delete when node i is removed.
	cut(t *tree, i int32) (from, to int32)
	// mask returns the text that replaces a masked value.
	mask() string
}

const (
	masked       = "***"
	maskedBase64 = "Kioq"
)

// positional implements syntax for formats that identify a value by its position, where removing a value leaves its
// position empty. Other syntaxes embed it for its defaults.
type positional struct{}

func (positional) decode(raw string) string               { return raw }
func (positional) encode(value, _ string, _ *node) string { return value }
func (positional) cut(t *tree, i int32) (from, to int32)  { return t.nodes[i].from, t.nodes[i].to }
func (positional) mask() string                           { return masked }

func (m *message) newTree(text string) *tree {
	if m.used == len(m.trees) {
		m.trees = append(m.trees, &tree{})
	}
	t := m.trees[m.used]
	m.used++
	t.message, t.text, t.syntax = m, text, positional{}
	t.nodes = append(t.nodes, node{kind: list, parent: nowhere, to: int32(len(text))})
	return t
}

// add appends a node with the given span, and returns its index. Call close after adding the node's children.
func (t *tree) add(parent int32, k kind, from, to int) int32 {
	i := int32(len(t.nodes))
	t.nodes = jsondoc.Room(t.nodes, from, len(t.text))[:i+1]
	n := &t.nodes[i]
	*n = node{}
	n.kind, n.parent, n.next, n.from, n.to, n.start, n.end = k, parent, i+1, int32(from), int32(to), int32(from), int32(to)
	return i
}

func (t *tree) close(i int32) { t.nodes[i].next = int32(len(t.nodes)) }

func (t *tree) name(i int32) string {
	if i == nowhere {
		return ""
	}
	n := &t.nodes[i]
	if n.nameEscaped {
		return t.syntax.decode(t.text[n.nameStart:n.nameEnd])
	}
	return t.text[n.nameStart:n.nameEnd]
}

func (n *node) isValue() bool { return n.kind == text || n.kind == number || n.kind == remark }

// value returns the decoded value of a node, or "" if it has none.
func (t *tree) value(i int32) string {
	if i == nowhere || !t.nodes[i].isValue() {
		return ""
	}
	n := &t.nodes[i]
	if n.escaped {
		return t.syntax.decode(t.text[n.start:n.end])
	}
	return t.text[n.start:n.end]
}

func (t *tree) children(i int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		if i == nowhere {
			return
		}
		for child, end := i+1, t.nodes[i].next; child < end; child = t.nodes[child].next {
			if !yield(child) {
				return
			}
		}
	}
}

// within yields node i and all its descendants.
func (t *tree) within(i int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		if i == nowhere {
			return
		}
		for j, end := i, t.nodes[i].next; j < end; j++ {
			if !yield(j) {
				return
			}
		}
	}
}

// each yields the elements of node i if it is a list, and otherwise the node itself.
func (t *tree) each(i int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		if i != nowhere && t.nodes[i].kind != list {
			yield(i)
		} else {
			t.children(i)(yield)
		}
	}
}

// child returns the first child with the given name, or nowhere.
func (t *tree) child(i int32, name string) int32 {
	for child := range t.children(i) {
		if n := &t.nodes[child]; (int(n.nameEnd-n.nameStart) == len(name) || n.nameEscaped) && t.name(child) == name {
			return child
		}
	}
	return nowhere
}

// at returns the field or component at a position, or nowhere if that position is empty. A value without components
// counts as its own first component.
func (t *tree) at(i int32, position int) int32 {
	if i != nowhere && t.nodes[i].isValue() && position == 1 {
		return i
	}
	for child := range t.children(i) {
		if at := int(t.nodes[child].position); at == position {
			return child
		} else if at > position {
			break
		}
	}
	return nowhere
}

// first returns the first value within a node, or "".
func (t *tree) first(i int32) string {
	for j := range t.within(i) {
		if k := t.nodes[j].kind; k == text || k == number {
			return strings.TrimSpace(t.value(j))
		}
	}
	return ""
}

// textOf returns node i if it is a value, the text node of an XML element, and otherwise nowhere.
func (t *tree) textOf(i int32) int32 {
	if i == nowhere || t.nodes[i].isValue() {
		return i
	}
	for child := range t.children(i) {
		if n := &t.nodes[child]; n.kind == text && n.nameEnd == n.nameStart && t.isXML() {
			return child
		}
	}
	return nowhere
}

// owner returns node i if it has a name, and otherwise its nearest named ancestor.
func (t *tree) owner(i int32) int32 {
	for i > root && t.nodes[i].nameEnd == t.nodes[i].nameStart {
		i = t.nodes[i].parent
	}
	return i
}

type names map[string]bool

func nameSet(list string) names {
	set := names{}
	for name := range strings.FieldsSeq(list) {
		set[name] = true
	}
	return set
}

// hashSet is like nameSet, but stores word hashes, which ignore letter case and accents.
func hashSet(list string) map[uint64]bool {
	set := map[uint64]bool{}
	for word := range strings.FieldsSeq(list) {
		set[words.Hash(word)] = true
	}
	return set
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

func isDigits(s string) bool { return s != "" && countDigits(s) == len(s) }

func countDigits(s string) (n int) {
	for i := range len(s) {
		if isDigit(s[i]) {
			n++
		}
	}
	return n
}
