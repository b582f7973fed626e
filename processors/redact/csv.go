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
	case n.start > n.from: // it is in quotes already
		return strings.ReplaceAll(value, `"`, `""`)
	case n.kind != remark && strings.ContainsAny(value, string(s.separator)+"\r\n"):
		return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	return value
}

// A cell is a field's span, and within that its value's. encoding/csv does not tell where they end.
type cell struct{ from, to, start, end int }

// scanRow reads the row at an offset, and returns where the next starts. That is -1 if a quote is
// left open, or has text after it.
func scanRow(text string, at int, separator byte, cells []cell) ([]cell, int) {
	for {
		c := cell{from: at, start: at}
		if quote := len(text) - len(strings.TrimLeft(text[at:], " ")); strings.HasPrefix(text[quote:], `"`) {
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
			return cells, len(text) - len(strings.TrimLeft(text[at:], "\r\n"))
		case text[at] != separator:
			return cells, -1
		}
		at++
	}
}

// A csvLayout is where a table's header is. Any lines above it are a title.
type csvLayout struct {
	separator   byte
	header      []cell
	body, known int
}

// findHeader looks among the first rows, with each usual separator, for the one that has the most
// names that are known, and no value that is a number or a date.
func (t *tree) findHeader() (best csvLayout) {
	const rowsTried = 12
	for _, separator := range []byte(",;\t|") {
		at := t.afterMark()
		for row := 0; row < rowsTried && at >= 0 && at < len(t.text); row++ {
			layout := csvLayout{separator: separator}
			if layout.header, layout.body = scanRow(t.text, at, separator, nil); layout.body < 0 {
				at = lineAfter(t.text, at)
				continue
			}
			for _, c := range layout.header {
				name := strings.TrimSpace(t.text[c.start:c.end])
				if 2*countDigits(name) > len(name) || strings.Count(name, " ") > 6 || strings.ContainsAny(name, `@{}<>"`) || strings.HasSuffix(name, ":") {
					layout.known = 0
					break
				}
				if f := t.lookUpField(name); f.meaning != unknownField && (f.exact || f.sure && len(layout.header) > 1 && (f.whole || strings.Count(name, " ") < 3)) {
					layout.known++
				}
			}
			alone := len(layout.header) == 1
			if layout.known > best.known && (!alone || row == 0) || layout.known == best.known && len(best.header) == 1 && !alone {
				best = layout
			}
			at = layout.body
		}
	}
	return best
}

// afterMark returns the offset of the first row: past any byte order mark.
func (t *tree) afterMark() int { return len(t.text) - len(strings.TrimPrefix(t.text, byteOrderMark)) }

func lineAfter(text string, at int) int {
	line, _, _ := strings.Cut(text[at:], "\n")
	if end := strings.IndexByte(line, '\r'); end >= 0 {
		line = line[:end]
	}
	return min(at+len(line)+1, len(text))
}

var hiddenStructure = regexp.MustCompile(`\{\s*\\?"[^"\n]*"\s*:|</[\w:]+>|\b(?:MSH\||PID\||UNB\+|NAD\+|ISA\*|NM1\*)`)

// readCSVOrText takes a body for a table if it has a header that is recognised.
func readCSVOrText(t *tree) (func(*tree), error) {
	layout := t.findHeader()
	if layout.known == 1 && len(layout.header) > 1 { // one word may be chance: does a row of that width follow?
		if cells, _ := scanRow(t.text, layout.body, layout.separator, nil); len(cells) != len(layout.header) {
			layout.known = 0
		}
	}
	if layout.known == 0 {
		// As text, its names would be left in it.
		if at := hiddenStructure.FindStringIndex(t.text); at != nil {
			return nil, t.errorAt(at[0], "text", "it has JSON, XML or EDI after other text; remove that, or name the format text")
		}
		return readText(t)
	}
	return t.readTable(layout)
}

func readCSV(t *tree) (func(*tree), error) {
	layout := t.findHeader()
	if layout.known == 0 { // with no header, every cell is one of which nothing is known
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
	if layout.header != nil {
		t.addLines(layout.header[0].from)
	}
	var cells []cell
	for at := layout.body; at < len(t.text); {
		row := t.add(root, segment, at, at)
		if cells, at = scanRow(t.text, at, layout.separator, cells[:0]); at < 0 {
			return nil, t.errorAt(int(t.nodes[row].from), "CSV", "a quote is left open, or has text after it")
		}
		for column, c := range cells {
			if c.end == c.start {
				continue
			}
			// With a cell too many, each value may be under the wrong name.
			if layout.header != nil && column >= len(layout.header) {
				return nil, t.errorAt(c.from, "CSV", "the row has more cells than the header")
			}
			n := &t.nodes[t.add(row, text, c.from, c.to)]
			n.start, n.end, n.escaped = int32(c.start), int32(c.end), c.start > c.from
			if layout.header != nil {
				h := layout.header[column]
				name := strings.TrimLeft(t.text[h.start:h.end], " ")
				n.nameStart = int32(h.end - len(name))
				n.nameEnd = n.nameStart + int32(len(strings.TrimRight(name, " ")))
			}
		}
		t.close(row)
	}
	return guideByNames, nil
}

// addLines adds each line before an offset as free text.
func (t *tree) addLines(end int) {
	for at := t.afterMark(); at < end; at = lineAfter(t.text, at) {
		line := strings.TrimRight(t.text[at:lineAfter(t.text, at)], "\r\n")
		if strings.Trim(line, " ,;\t|") != "" && !strings.HasPrefix(line, "sep=") { // Excel's way to name the separator
			t.add(root, remark, at, at+len(line))
		}
	}
}

// readText reads plain text. It has no structure, so under phi none of it can be vouched for.
func readText(t *tree) (func(*tree), error) {
	content := start(t.text)
	from := len(t.text) - len(content)
	content = strings.TrimRight(content, " \t\r\n")
	if isBlob(content) {
		return nil, t.errorAt(from, "text", "it is base64, which may hold anything")
	}
	i := t.add(root, text, from, from+len(content))
	return func(t *tree) { t.maskProse(i) }, nil
}
