package jsondoc

import "strings"

// Editor removes values from one document, and leaves the rest of its text unchanged.
type Editor struct {
	doc     *document
	removed []bool // indexed by node
}

// Edit starts a set of changes to the document that v belongs to.
func Edit(v Value) *Editor {
	return &Editor{doc: v.doc, removed: make([]bool, len(v.doc.nodes))}
}

// Remove removes v, with its name and comma, from its object or array.
func (e *Editor) Remove(v Value) { e.removed[v.index] = true }

// String returns the changed document.
func (e *Editor) String() string {
	var b strings.Builder
	b.Grow(len(e.doc.text))
	root := e.doc.nodes[0]
	b.WriteString(e.doc.text[:root.start])
	e.write(&b, Value{doc: e.doc})
	b.WriteString(e.doc.text[root.end:])
	return b.String()
}

func (e *Editor) write(b *strings.Builder, v Value) {
	text, n := e.doc.text, v.node()
	from, wrote := n.start, false
	for child := range v.Children() {
		c := child.node()
		if from == n.start {
			b.WriteString(text[from:c.keyStart]) // the bracket, and the space after it
		}
		if !e.removed[child.index] {
			if !wrote {
				from = c.keyStart // no comma before the first child that is left
			}
			b.WriteString(text[from:c.start])
			e.write(b, child)
			wrote = true
		}
		from = c.end
	}
	b.WriteString(text[from:n.end])
}

// Prepend returns the text of v's document with a new first member in the object v. raw is the member's value as JSON
// text. The new member is indented like the member that was first.
func Prepend(v Value, key, raw string) string {
	text, at := v.doc.text, v.node().start+1
	member := Quote(key) + ":" + raw
	for first := range v.Children() {
		member = text[at:first.node().keyStart] + member + ","
		break
	}
	return text[:at] + member + text[at:]
}
