package redact

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
)

// delimiters is the syntax of HL7 v2, X12 and EDIFACT: segments of fields, which may repeat and may
// have components and subcomponents.
type delimiters struct {
	positional
	*edi.Syntax
	marks [256]marks
}

func (d *delimiters) mask() string {
	if d.Special('*') {
		return "XXX"
	}
	return masked
}

func (d *delimiters) decode(raw string) string {
	if d.Format != edi.HL7 { // a line break that only wraps the file must not hide a name
		raw = edi.Unwrap(raw)
	}
	return d.DecodeWith(raw, func(code string) string {
		if code == "H" || code == "N" { // highlighting, which may start in mid-word
			return ""
		}
		return " " + code + " " // a formatting code, or a literal backslash as in a Windows path
	})
}

func (d *delimiters) encode(value, _ string, _ *node) string {
	if value == d.mask() {
		return value
	}
	var out strings.Builder
	out.Grow(len(value) + 8)
	for i := range len(value) {
		switch c := value[i]; {
		case c == '\r' || c == '\n':
			out.WriteByte(' ')
		case !d.Special(c):
			out.WriteByte(c)
		default:
			out.WriteString(cmp.Or(d.Quote(c), "X")) // X12 has no way to escape
		}
	}
	return out.String()
}

func isSegmentName(s string) bool {
	return len(s) >= 2 && len(s) <= 3 && isLetter(s[0]) && isAlphanumeric(s[1]) && isAlphanumeric(s[len(s)-1])
}

// addSegments parses the whole text into segments, and returns the name of the last. If check is not nil, it is called
// for each segment and may return a problem, which fails the parse.
func (t *tree) addSegments(format edi.Format, check func(i int32) (problem string)) (last string, err error) {
	var d *delimiters
	for scanner := edi.Scan(t.text, format); ; {
		s, err := scanner.Next()
		if err != nil {
			if flaw, ok := errors.AsType[*edi.Error](err); ok {
				return "", t.errorAt(flaw.Offset, string(format), flaw.Problem)
			}
			return last, nil // the error is io.EOF
		} else if d == nil {
			if t.delimiters == nil {
				t.delimiters = &delimiters{}
			}
			d = t.delimiters
			d.use(s.Syntax)
			t.syntax = d
		}
		// Values are decoded and written with the first header's separators, so later headers must use the same. The
		// repeat separator is exempt outside HL7, because only some versions of X12 and EDIFACT have one.
		own := s.Separators
		if format != edi.HL7 {
			own.Repeat = d.Repeat
		}
		if format == edi.X12 {
			own.Component = d.Component
		}
		if own != d.Separators {
			return "", t.errorAt(s.Offset, string(format), "the separators are not those of the first header")
		}
		i := t.addSegment(d, &s)
		if last = s.Name; check != nil {
			if problem := check(i); problem != "" {
				return "", t.errorAt(s.Offset, string(format), problem)
			}
		}
		if format == edi.HL7 {
			t.nodes[i].envelope = s.IsEnvelope()
		} else if s.IsEnvelope() || last == "UNS" {
			t.nodes[i].envelope = true
			t.classify(i, fixed)
		}
		if format == edi.EDIFACT && last == "UNO" {
			t.addPackage(i, s)
		} else if length := t.at(i, 1); last == "UNP" && length != nowhere {
			t.setFate(length, rewritten, strconv.Itoa(len(masked)), attachment)
		}
	}
}

// marks is a bit set of the kinds of special character, such as separators, that occur in a part of a segment.
type marks uint8

const (
	fieldMark marks = 1 << iota
	repeatMark
	componentMark
	subcomponentMark
	escapeMark // the value has to be decoded
	releaseMark
)

// use sets the syntax, and builds the table of its special characters.
func (d *delimiters) use(s *edi.Syntax) {
	d.Syntax, d.marks = s, [256]marks{'\r': escapeMark, '\n': escapeMark}
	d.marks[s.Escape], d.marks[s.Release] = escapeMark, escapeMark|releaseMark
	d.marks[s.Subcomponent], d.marks[s.Component], d.marks[s.Repeat], d.marks[s.Field] = subcomponentMark, componentMark, repeatMark, fieldMark
	d.marks[0] = 0 // the syntax uses 0 for each separator that the format lacks
}

// scan returns the offset of the next separator of the given kind, and the marks that it saw on the way.
func (d *delimiters) scan(text string, at int, separator marks) (end int, seen marks) {
	for ; at < len(text); at++ {
		mark := d.marks[text[at]]
		if mark == 0 {
			continue
		} else if mark == separator {
			break
		}
		if seen |= mark; mark&releaseMark != 0 {
			at++
			for at < len(text) && (text[at] == '\r' || text[at] == '\n') {
				// The line may be wrapped after the release character.
				at++
			}
		}
	}
	return min(at, len(text)), seen
}

// addSegment adds a segment and its fields. It skips the header fields that contain separators or have fixed widths.
func (t *tree) addSegment(d *delimiters, s *edi.Segment) int32 {
	first, skip, text := 1, 0, t.text[:s.Offset+len(s.Raw)]
	if d.Format == edi.HL7 && isHL7Header(s.Name) {
		first, skip = 2, 1 // the field separator itself counts as field 1
	} else if d.Format == edi.X12 && s.Name == "ISA" {
		skip = 16
	}
	at, _ := d.scan(text, s.Offset, fieldMark)
	i := t.add(root, segment, s.Offset, len(text))
	t.nodes[i].nameStart, t.nodes[i].nameEnd, t.nodes[i].nameEscaped = int32(s.Offset), int32(at), at-s.Offset != len(s.Name)
	for position := first; at < len(text); position++ {
		end, seen := d.scan(text, at+1, fieldMark)
		if end > at+1 && position >= first+skip {
			t.addPart(d, i, at+1, end, position, seen, repeatMark)
		}
		at = end
	}
	t.close(i)
	return i
}

// addPart adds a field, or one of its repeats, components or subcomponents. seen is the set of marks within the part,
// and highest is the highest-level separator that may divide it. An empty part gets no node.
func (t *tree) addPart(d *delimiters, parent int32, from, to, position int, seen, highest marks) {
	i := t.add(parent, text, from, to)
	n := &t.nodes[i]
	n.position, n.escaped = uint16(min(position, math.MaxUint16)), seen&escapeMark != 0
	if seen&(repeatMark|componentMark|subcomponentMark) == 0 {
		return
	}
	separator := highest
	if n.kind = group; separator == repeatMark && seen&repeatMark != 0 {
		n.kind = list
	} else if separator == repeatMark {
		separator = componentMark
	}
	for k, isList := 1, n.kind == list; from <= to; k++ {
		end, within := d.scan(t.text[:to], from, separator)
		if end > from && isList {
			t.addPart(d, i, from, end, 0, within, componentMark)
		} else if end > from {
			t.addPart(d, i, from, end, k, within, subcomponentMark)
		}
		from = end + 1
	}
	t.close(i)
}

// fields calls f for the fields or components of node i at the given positions.
func (t *tree) fields(i int32, f func(int32, *rule), r *rule, positions ...int) {
	for _, position := range positions {
		f(t.at(i, position), r)
	}
}
