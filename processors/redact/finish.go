package redact

import (
	"fmt"
	"strings"
)

// finish applies the second and third layers to what is left, and returns the text.
func (t *tree) finish() string {
	t.scrubValues()
	if len(t.edits) == 0 {
		return t.text
	}
	var out strings.Builder
	out.Grow(len(t.text) + 64)
	at := int32(0)
	t.changed(func(i int32, n *node, e *edit) {
		from, to, text := n.start, n.end, ""
		switch n.fate {
		case removed:
			from, to = t.syntax.cut(t, i)
		case rewritten:
			from, to, text = n.from, n.to, e.text
		default:
			text = t.syntax.encode(e.text, t.text[from:to], n)
		}
		out.WriteString(t.text[at:max(from, at)])
		out.WriteString(text)
		at = max(to, at)
	})
	out.WriteString(t.text[at:])
	return out.String()
}

// changed calls f for each node that has changed and is still there, in the order of the text.
func (t *tree) changed(f func(i int32, n *node, e *edit)) {
	for i := root + 1; int(i) < len(t.nodes); {
		n := &t.nodes[i]
		if n.fate != stays {
			f(i, n, &t.edits[n.edit])
			t.note(i, n, &t.edits[n.edit])
		}
		if i++; n.fate == removed || n.fate == rewritten {
			i = n.next
		}
	}
}

func (t *tree) scrubValues() {
	hidden := t.syntax.mask()
	for i := root + 1; int(i) < len(t.nodes); i++ {
		switch n := &t.nodes[i]; {
		case n.fate == removed || n.fate == rewritten:
			i = n.next - 1
		case n.fate == embedding:
			inner := t.edits[n.edit].inner
			if text := inner.finish(); text != inner.text {
				t.setFate(i, replaced, text, nil)
			} else {
				n.fate = stays
			}
		case n.fate == stays && n.class != kept && n.isValue():
			t.scrubValue(i, n, hidden)
		}
	}
}

func (t *tree) scrubValue(i int32, n *node, hidden string) {
	value := t.value(i)
	if n.class >= born {
		t.changeDate(i, value, n.class)
		return
	}
	const longestCoincidence = 6 // a code or a count of up to six digits may equal somebody's ID by chance
	c := n.class
	if c == fixed && len(value) <= longestCoincidence {
		return
	}
	if _, isDate := parseDate(value); isDate || n.kind == number {
		c = fixed
	}
	switch scrubbed, r := t.scrub(value, c, hidden); {
	case r != nil && scrubbed == hidden && c == fixed && n.kind != number && isDigit(value[0]):
		t.setFate(i, removed, "", r) // a mask is no valid date or number
	case r != nil:
		t.setFate(i, replaced, scrubbed, r)
	case t.dates != "" && n.kind != number:
		t.changeDate(i, value, open)
	}
}

// note records a change for Explain.
func (t *tree) note(i int32, n *node, e *edit) {
	if !t.explain || e.rule == nil {
		return
	}
	path := t.path(i, nil)
	for k, name := range path {
		path[k], _ = t.scrub(name, fixed, masked) // a name may itself be a value
	}
	if n.kind == remark && t.isXML() {
		path = append(path, "(comment)")
	}
	place := strings.Join(path, ".")
	switch {
	case t.isHeaders:
		place = "header " + place
	case t.isKey:
		place = strings.TrimSpace("key " + place)
	default:
		place = strings.TrimSuffix(fmt.Sprintf("line %d: %s", t.line(int(n.from)), place), ": ")
	}
	action := "scrubbed"
	switch {
	case n.fate == removed:
		action = "removed"
	case strings.HasPrefix(e.text, encryptedMark):
		action = "encrypted"
	case n.fate == rewritten || e.text == t.syntax.mask():
		action = "masked"
	case e.rule == strictDates:
		action = "date changed"
	case e.rule.learn != learnNothing:
		action = "pseudonym"
	}
	t.changes = append(t.changes, Change{place, action, e.rule.name})
}
