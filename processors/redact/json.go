package redact

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

type jsonSyntax struct{ positional }

func (jsonSyntax) decode(raw string) string { return jsondoc.Unquote(raw) }

func (jsonSyntax) encode(value, raw string, n *node) string {
	if n.kind != number && isPlain(value) {
		return value
	}
	q := jsondoc.Quote(value)
	if n.kind == number {
		return q
	}
	return escapeAgain(q[1:len(q)-1], raw, func(r rune) (escape string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escape += fmt.Sprintf(`\u%04x`, unit)
		}
		return escape
	})
}

// cut returns the span of a member together with the comma before it. For the first remaining member, it includes the
// comma after it instead.
func (jsonSyntax) cut(t *tree, i int32) (from, to int32) {
	n := &t.nodes[i]
	before := t.text[:beforeSpace(t.text, int(n.from))]
	switch {
	case t.hasEarlierSibling(i):
		return int32(beforeSpace(t.text, len(strings.TrimSuffix(before, ",")))), n.to
	case n.next < t.nodes[n.parent].next:
		return n.from, t.nodes[n.next].from
	}
	return n.from, n.to
}

// hasEarlierSibling reports whether a sibling before node i is kept. The parent remembers where its leading run of
// removed children ends, so that a long run is not walked again for each child.
func (t *tree) hasEarlierSibling(i int32) bool {
	parent := &t.nodes[t.nodes[i].parent]
	if i != t.nodes[i].parent+1 && i != parent.start {
		return true
	}
	parent.start = t.nodes[i].next // a container does not otherwise use start
	return false
}

// readJSON reads one JSON value, or a sequence of them as in NDJSON.
func readJSON(t *tree) (func(*tree), error) {
	t.syntax = jsonSyntax{}
	for at := 0; at < len(t.text); at = t.json.Offset() {
		v, err := t.json.Next(t.text, at, t.maxDepth)
		if err != nil {
			return nil, err
		}
		if i := t.addJSON(root, v); v.Kind() != jsondoc.Object && v.Kind() != jsondoc.Array {
			return nil, t.errorAt(int(t.nodes[i].from), "JSON", "expected an object or an array")
		}
	}
	return guideByNames, nil
}

func (t *tree) addJSON(parent int32, v jsondoc.Value) int32 {
	keyStart, keyEnd, start, end := v.Span()
	i := t.add(parent, literal, int(keyStart), int(end))
	n := &t.nodes[i]
	if n.start = start; keyEnd > 0 {
		n.nameStart, n.nameEnd = keyStart+1, keyEnd-1
	}
	n.nameEscaped, n.escaped = v.Escaped()
	switch v.Kind() {
	case jsondoc.String:
		n.kind, n.start, n.end = text, start+1, end-1
	case jsondoc.Number:
		n.kind = number
	case jsondoc.Object, jsondoc.Array:
		if n.kind, n.start = group, 0; v.Kind() == jsondoc.Array {
			n.kind = list
		}
		for child := range v.Children() {
			t.addJSON(i, child)
		}
		t.close(i)
	default:
	}
	return i
}
