package redact

import (
	"iter"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A tree is a document of any format, as spans of its text. A reader builds it, a guide says what
// its nodes mean, and finish writes it out with all that was not changed exactly as it came.
type tree struct {
	*message
	text      string
	syntax    syntax
	nodes     []node // in the order of the text, each before its children
	edits     []edit
	records   []record
	isHeaders bool
	isKey     bool

	delimiters *delimiters // memory for such a syntax

	counted, lines int // see line
}

const (
	root    int32 = 0
	nowhere int32 = -1
)

type kind uint8

const (
	group   kind = iota // an object, an element, a row, or a field with components
	list                // an array or a repeating field; its children have no name
	segment             // a group that must stay, even with nothing in it
	text
	number // in JSON, where it has no quotes
	literal
	remark // an XML comment or processing instruction
)

type node struct {
	from, to           int32 // all of it, as it is removed
	start, end         int32 // its value, within any quotes
	nameStart, nameEnd int32
	parent, next       int32 // next is the first node after its children
	edit               int32
	position           uint16 // names a field or a component, from 1
	kind               kind
	class              class
	fate               fate
	escaped            bool // its value has to be decoded
	nameEscaped        bool
	unnamed            bool // its name is no part of a path
	envelope           bool // the format needs it, whatever a policy lists
	pinned             bool // the policy has decided on it, or on something within it
	unknown            bool // nothing tells what it holds
	// vocabulary is 0, or someSchema, or else the place from 1 of the one that its document is in.
	vocabulary uint8
}

// A syntax is how a format spells values.
type syntax interface {
	decode(raw string) string
	// encode returns the text for the value's span, which was raw.
	encode(value, raw string, n *node) string
	// cut returns the span that goes when node i is removed.
	cut(t *tree, i int32) (from, to int32)
	// mask is what stands for a hidden value.
	mask() string
}

const (
	masked       = "***"
	maskedBase64 = "Kioq"
)

// positional is the part of a syntax in which a value's place says what it is, so that removing one
// leaves its place empty.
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

// add appends a node that spans from to to, and returns its index. One with children must be closed.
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

// within yields node i and all below it.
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

// each yields the elements of a list, or else the node itself.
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

// at returns the field or component at a position, or nowhere if that is empty. A value with no
// components is its own first one.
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

// textOf returns node i if it is a value, or the text of an element apart from its attributes, or nowhere.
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

// owner returns the nearest node from i upwards that has a name.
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

// hashSet is nameSet for words in any letter case, with or without accents.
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
