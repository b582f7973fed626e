package redact

import (
	"regexp"
	"strings"
)

type csvSyntax struct {
	positional
	separator byte
}

func (csvSyntax) decode(raw string) string { return strings.ReplaceAll(raw, `""`, `"`) }

func (s csvSyntax) encode(value, _ string, n *node) string {
	switch {
	case n.start > n.from: // the cell is already quoted
		return strings.ReplaceAll(value, `"`, `""`)
	case n.kind != remark && strings.ContainsAny(value, string(s.separator)+"\r\n"):
		return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	return value
}

// A cell is the span of a CSV field (from, to) and of the value inside its quotes (start, end). encoding/csv does not
// report where a field ends.
type cell struct{ from, to, start, end int }

// scanRow reads the row at an offset, and returns its cells and the offset of the next row. That offset is -1 if a
// quote is not closed or is followed by text.
func scanRow(text string, at int, separator byte, cells []cell) ([]cell, int) {
	for {
		c := cell{from: at, start: at}
		quote := at
		for quote < len(text) && text[quote] == ' ' {
			quote++
		}
		if quote < len(text) && text[quote] == '"' {
			for c.start, at = quote+1, quote+1; ; at += 2 {
				i := strings.IndexByte(text[at:], '"')
				if i < 0 {
					return cells, -1
				}
				if at += i; !strings.HasPrefix(text[at:], `""`) {
					break
				}
			}
			c.end, at = at, len(text)-len(strings.TrimLeft(text[at+1:], " "))
		} else {
			for at < len(text) && text[at] != separator && text[at] != '\r' && text[at] != '\n' {
				at++
			}
			c.end = at
		}
		c.to = at
		cells = append(cells, c)
		switch {
		case at == len(text):
			return cells, at
		case text[at] == '\r' || text[at] == '\n':
			for at < len(text) && (text[at] == '\r' || text[at] == '\n') {
				at++
			}
			return cells, at
		case text[at] != separator:
			return cells, -1
		}
		at++
	}
}

// A csvLayout describes a table's header row. Any lines above the header are a title.
type csvLayout struct {
	separator    byte
	from, body   int // offsets of the header and of the row after it
	width, known int // number of columns (0 without a header), and how many have known names
}

// findHeader tries each common separator on the first rows. It returns the row that has the most known field names and
// contains no number or date.
func (t *tree) findHeader() (best csvLayout) {
	const rowsTried, plenty = 12, 4
	for _, separator := range []byte(",;\t|") {
		at := t.afterMark()
		if separator != ',' && strings.IndexByte(t.text, separator) < 0 {
			continue
		}
		for row := 0; row < rowsTried && at >= 0 && at < len(t.text); row++ {
			layout := csvLayout{separator: separator, from: at}
			if t.cells, layout.body = scanRow(t.text, at, separator, t.cells[:0]); layout.body < 0 {
				at = lineAfter(t.text, at)
				continue
			}
			layout.width = len(t.cells)
			for _, c := range t.cells {
				name := strings.TrimSpace(t.text[c.start:c.end])
				spaces, ok := spacesInName(name)
				if !ok {
					layout.known = 0
					break
				}
				if f := t.lookUpField(name); f.meaning != unknownField && (f.exact() || f.sure() && layout.width > 1 && (f.whole() || spaces < 3)) {
					layout.known++
				}
			}
			alone := layout.width == 1
			if layout.known > best.known && (!alone || row == 0) || layout.known == best.known && best.width == 1 && !alone {
				best = layout
			}
			if row == 0 && best.known >= plenty && 2*best.known > best.width {
				return best
			}
			at = layout.body
		}
	}
	return best
}

// spacesInName counts the spaces in a cell, and reports whether the cell could be a column name.
func spacesInName(cell string) (spaces int, ok bool) {
	const mostSpaces = 6
	digits := 0
	for i := 0; i < len(cell) && spaces <= mostSpaces; i++ {
		switch c := cell[i]; {
		case isLetter(c):
		case c == ' ':
			spaces++
		case isDigit(c):
			digits++
		case strings.IndexByte(`@{}<>"`, c) >= 0, c == ':' && (i+1 == len(cell) || cell[i+1] == ' '): // a label with its value, as on a form
			return 0, false
		}
	}
	return spaces, spaces <= mostSpaces && 2*digits <= len(cell)
}

// afterMark returns the offset of the first row, after any byte order mark.
func (t *tree) afterMark() int { return len(t.text) - len(strings.TrimPrefix(t.text, byteOrderMark)) }

func lineAfter(text string, at int) int {
	line, _, _ := strings.Cut(text[at:], "\n")
	if end := strings.IndexByte(line, '\r'); end >= 0 {
		line = line[:end]
	}
	return min(at+len(line)+1, len(text))
}

var markup = regexp.MustCompile(`^(?:\{\s*\\?"[^"\n]*"\s*:|</[\w:]+>)`)

// hiddenStructure returns the offset at which JSON, XML or EDI starts within text, or -1.
func hiddenStructure(text string) int {
	for i := range len(text) {
		switch text[i] {
		case '{', '<':
			if markup.MatchString(text[i:]) {
				return i
			}
		case '|', '+', '*':
			switch text[max(0, i-3) : i+1] {
			case "MSH|", "PID|", "UNB+", "NAD+", "ISA*", "NM1*":
				if i == 3 || !isAlphanumeric(text[i-4]) {
					return i - 3
				}
			}
		}
	}
	return -1
}

// readCSVOrText reads the body as a table if it has a recognised header, and otherwise as plain text.
func readCSVOrText(t *tree) (func(*tree), error) {
	layout := t.findHeader()
	if layout.width > 1 && (layout.known == 1 || 2*layout.known < layout.width) {
		// A few known words may be chance, so check that a row of the same width follows.
		if cells, _ := scanRow(t.text, layout.body, layout.separator, nil); len(cells) != layout.width && (layout.known == 1 || layout.from > t.afterMark()) {
			layout.known = 0
		}
	}
	if layout.body == len(t.text) && layout.known < layout.width && strings.Contains(t.text, ", ") {
		// This is a sentence, and a header would not be redacted.
		layout.known = 0
	}
	if layout.known == 0 {
		// Refuse a document that follows other text. Read as plain text, it would keep the names that its fields
		// contain.
		if at := hiddenStructure(t.text); at >= 0 {
			return nil, t.errorAt(at, "text", "it has JSON, XML or EDI after other text; remove the leading text, or set format: text")
		}
		return readText(t)
	}
	return t.readTable(layout)
}

func readCSV(t *tree) (func(*tree), error) {
	layout := t.findHeader()
	if layout.known == 0 { // without a header, every cell is an unknown field
		layout = csvLayout{separator: ',', body: t.afterMark()}
		line := t.text[:lineAfter(t.text, 0)]
		for _, separator := range []string{";", "\t", "|"} {
			if strings.Count(line, separator) > strings.Count(line, string(layout.separator)) {
				layout.separator = separator[0]
			}
		}
	}
	return t.readTable(layout)
}

func (t *tree) readTable(layout csvLayout) (func(*tree), error) {
	t.syntax = csvSyntax{separator: layout.separator}
	if t.cells = t.cells[:0]; layout.width > 0 {
		t.addLines(layout.from)
		t.cells, _ = scanRow(t.text, layout.from, layout.separator, t.cells)
	}
	for i := range t.cells {
		c := &t.cells[i]
		for c.end = beforeSpace(t.text, c.end); c.start < c.end && t.text[c.start] == ' '; {
			c.start++
		}
	}
	for at := layout.body; at < len(t.text); {
		row := t.add(root, segment, at, at)
		if t.cells, at = scanRow(t.text, at, layout.separator, t.cells[:layout.width]); at < 0 {
			return nil, t.errorAt(int(t.nodes[row].from), "CSV", "a quote is left open, or has text after it")
		}
		for column, c := range t.cells[layout.width:] {
			if c.end == c.start {
				continue
			}
			// With an extra cell, any value may be under the wrong column name.
			if layout.width > 0 && column >= layout.width {
				return nil, t.errorAt(c.from, "CSV", "the row has more cells than the header")
			}
			n := &t.nodes[t.add(row, text, c.from, c.to)]
			n.start, n.end, n.escaped = int32(c.start), int32(c.end), c.start > c.from && strings.Contains(t.text[c.start:c.end], `"`)
			if layout.width > 0 {
				n.nameStart, n.nameEnd = int32(t.cells[column].start), int32(max(t.cells[column].start, t.cells[column].end))
			}
		}
		t.close(row)
	}
	return guideByNames, nil
}

// addLines adds each line before the offset end as free text.
func (t *tree) addLines(end int) {
	for at := t.afterMark(); at < end; at = lineAfter(t.text, at) {
		line := strings.TrimRight(t.text[at:lineAfter(t.text, at)], "\r\n")
		if strings.Trim(line, " ,;\t|") != "" && !strings.HasPrefix(line, "sep=") { // Excel's way to name the separator
			t.add(root, remark, at, at+len(line))
		}
	}
}

// readText reads plain text. With no structure to show which parts are safe, the whole body is treated as free text,
// which phi drops by default.
func readText(t *tree) (func(*tree), error) {
	content := start(t.text)
	from := len(t.text) - len(content)
	content = content[:beforeSpace(content, len(content))]
	if isBlob(content) {
		return nil, t.errorAt(from, "text", "it is base64, whose content cannot be checked for personal data")
	}
	i := t.add(root, text, from, from+len(content))
	return func(t *tree) { t.maskProse(i) }, nil
}
