package redact

import "strings"

// finish returns the document's text with all edits applied.
func (t *tree) finish() string {
	if len(t.edits) == 0 && t.explain != listAll {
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

// changed calls f, in document order, for each changed node that is not inside a removed or rewritten node.
func (t *tree) changed(f func(i int32, n *node, e *edit)) {
	for i := root + 1; int(i) < len(t.nodes); {
		n := &t.nodes[i]
		if n.fate != stays {
			f(i, n, &t.edits[n.edit])
		}
		if t.explain != listNothing {
			t.note(i, n)
		}
		if i++; n.fate == removed || n.fate == rewritten {
			i = n.next
		}
	}
}

// scrubValues applies the second and third layers, detection and the scrub of learned values, to the remaining values.
func (t *tree) scrubValues() {
	hidden := t.syntax.mask()
	for i := root + 1; int(i) < len(t.nodes); i++ {
		switch n := &t.nodes[i]; {
		case n.fate == removed || n.fate == rewritten:
			i = n.next - 1
		case n.fate == embedding:
			inner := t.edits[n.edit].inner
			inner.scrubValues()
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
	const longestCoincidence = 6 // a code or a count of up to six digits may equal somebody's ID by chance
	c := n.class
	if length := n.end - n.start; c == fixed && length <= longestCoincidence || c < born && length < 2 {
		return
	}
	value := t.value(i)
	if c >= born {
		t.changeDate(i, value, c)
		return
	}
	if _, isDate := parseDate(value); isDate || n.kind == number {
		c = fixed
	}
	found := t.findAll(value, c)
	if n.class == doubtful && !coversDigits(value, found) {
		t.setPseudonym(i, value, t.pseudonym(value), notKnown)
		return
	} else if len(found) == 0 {
		if t.dates != "" && n.kind != number {
			t.changeDate(i, value, open)
		}
		return
	}
	switch scrubbed, r := t.replace(value, found, c, hidden), found[0].rule; {
	case n.vocabulary != 0:
		t.setFate(i, replaced, t.changeDatesIn(t.fit(i, value, scrubbed, found), i), r)
	case scrubbed == hidden && n.kind != number && isDigit(value[0]) && (c == fixed || isDigits(value) && t.isAttribute(i)):
		t.setFate(i, removed, "", r) // a mask is not a valid date or number
	default:
		t.setFate(i, replaced, t.changeDatesIn(scrubbed, i), r)
	}
}
