package redact

import (
	"math"
	"strconv"
	"strings"
)

// delimiters is the syntax of HL7 v2, X12 and EDIFACT: segments of fields, which may repeat and may
// have components and subcomponents. A separator that a format lacks is 0.
type delimiters struct {
	positional
	field, repeat, component, subcomponent, terminator byte
	escape                                             byte // HL7's, which comes in pairs
	release                                            byte // EDIFACT's, which frees the next character
	fullDates                                          bool // a date must have all its digits
}

func (d *delimiters) special(c byte) bool {
	return c != 0 && (c == d.field || c == d.repeat || c == d.component || c == d.subcomponent || c == d.terminator || c == d.escape || c == d.release)
}

func (d *delimiters) mask() string {
	if d.special('*') {
		return "XXX"
	}
	return masked
}

// hl7Escapes are the letters by which HL7 escapes the separators that escapable returns.
const hl7Escapes = "FRSTE"

func (d *delimiters) escapable() string {
	return string([]byte{d.field, d.repeat, d.component, d.subcomponent, d.escape})
}

func (d *delimiters) decode(raw string) string {
	var out strings.Builder
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == d.release && i+1 < len(raw):
			i++
			out.WriteByte(raw[i])
		case c == '\r' || c == '\n': // EDI that has been wrapped at a fixed width
		case c == d.escape && strings.IndexByte(raw[i+1:], c) >= 0:
			code, _, _ := strings.Cut(raw[i+1:], string(c))
			out.WriteString(d.unescape(code))
			i += len(code) + 1
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

func (d *delimiters) encode(value, _ string, _ *node) string {
	var out strings.Builder
	for i := range len(value) {
		switch c := value[i]; {
		case c == '\r' || c == '\n':
			out.WriteByte(' ')
		case !d.special(c):
			out.WriteByte(c)
		case d.release != 0:
			out.Write([]byte{d.release, c})
		case d.escape != 0:
			out.Write([]byte{d.escape, hl7Escapes[strings.IndexByte(d.escapable(), c)], d.escape})
		default:
			out.WriteByte('X') // X12 has no way to escape
		}
	}
	return out.String()
}

// index returns the offset of the next separator that is not released, or else to.
func (d *delimiters) index(text string, from, to int, separator byte) int {
	for at := from; ; {
		i := strings.IndexByte(text[at:to], separator)
		if i < 0 {
			return to
		}
		i += at
		releases := 0
		for d.release != 0 && i-releases > from && text[i-releases-1] == d.release {
			releases++
		}
		if at = i + 1; releases%2 == 0 {
			return i
		}
	}
}

func isSegmentName(s string) bool {
	return len(s) >= 2 && len(s) <= 3 && isLetter(s[0]) && isAlphanumeric(s[1]) && isAlphanumeric(s[len(s)-1])
}

// addSegment adds the segment between two offsets, or returns nowhere if that is none. Its fields
// are numbered from first, and the first few, which hold separators, are skipped.
func (t *tree) addSegment(d *delimiters, from, to, first, skip int) int32 {
	at := d.index(t.text, from, to, d.field)
	if name := t.text[from:at]; !isSegmentName(name) || strings.ToUpper(name) != name {
		return nowhere
	}
	i := t.add(root, segment, from, to)
	t.nodes[i].nameStart, t.nodes[i].nameEnd = int32(from), int32(at)
	for position := first; at < to; position++ {
		end := at + 1
		if end < to && t.text[end] != d.field {
			end = d.index(t.text, end, to, d.field)
		}
		if end > at+1 && position >= first+skip {
			t.addPart(d, i, at+1, end, position, 0)
		}
		at = end
	}
	t.close(i)
	return i
}

// addPart adds a field, or at a deeper level one of its repeats, components or subcomponents. What
// is empty gets no node.
func (t *tree) addPart(d *delimiters, parent int32, from, to, position, level int) {
	i := t.add(parent, text, from, to)
	t.nodes[i].position = uint16(min(position, math.MaxUint16))
	var repeats, components, subcomponents bool
	for j := from; j < to; j++ {
		switch c := t.text[j]; c {
		case d.repeat:
			repeats = true
		case d.component:
			components = true
		case d.subcomponent:
			subcomponents = true
		case d.release:
			t.nodes[i].escaped = true
			j++
		case d.escape, '\r', '\n':
			t.nodes[i].escaped = true
		}
	}
	separator, k := d.component, group
	switch {
	case repeats && level == 0:
		separator, k, level = d.repeat, list, 1
	case (components || subcomponents) && level < 2:
		level = 2
	case subcomponents && level == 2:
		separator, level = d.subcomponent, 3
	default:
		return
	}
	t.nodes[i].kind = k
	for n := 1; from <= to; n++ {
		end := d.index(t.text, from, to, separator)
		if end > from && k == list {
			t.addPart(d, i, from, end, 0, level)
		} else if end > from {
			t.addPart(d, i, from, end, n, level)
		}
		from = end + 1
	}
	t.close(i)
}

// addSegments reads the segments of X12 or EDIFACT from an offset on, and returns the last one's name.
func (t *tree) addSegments(d *delimiters, at int, format string, envelopes names) (last string, err error) {
	t.syntax = d
	for {
		if at = len(t.text) - len(strings.TrimLeft(t.text[at:], " \t\r\n\x1a")); at == len(t.text) {
			return last, nil
		}
		end := d.index(t.text, at, len(t.text), d.terminator)
		skip := 0
		if strings.HasPrefix(t.text[at:], "ISA") {
			skip = 16 // they have fixed widths, and some are separators
		} else if strings.HasPrefix(t.text[at:], "UNA") && last == "UNZ" && strings.HasPrefix(start(t.text), t.text[at:min(at+9, len(t.text))]) {
			at = min(at+9, len(t.text))
			continue
		}
		i := t.addSegment(d, at, at+len(strings.TrimRight(t.text[at:end], "\r\n")), 1, skip)
		if i == nowhere {
			return "", t.errorAt(at, format, "expected a segment")
		}
		last, at = t.name(i), min(end+1, len(t.text))
		if envelopes[last] {
			t.nodes[i].envelope = true
			t.classify(i, fixed)
		}
		if length := t.at(i, 1); last == "UNP" && length != nowhere {
			t.setFate(length, rewritten, strconv.Itoa(len(masked)), attachment)
		}
		if last == "UNO" {
			if at, err = t.addPackage(i, at); err != nil {
				return "", err
			}
		}
	}
}

// fields calls f for the fields or components of node i at the given positions.
func (t *tree) fields(i int32, f func(int32, *rule), r *rule, positions ...int) {
	for _, position := range positions {
		f(t.at(i, position), r)
	}
}
