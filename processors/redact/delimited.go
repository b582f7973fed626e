package redact

import (
	"cmp"
	"errors"
	"io"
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
}

func (d *delimiters) mask() string {
	if d.Special('*') {
		return "XXX"
	}
	return masked
}

func (d *delimiters) decode(raw string) string {
	if d.Format != edi.HL7 { // a line end that only wraps the file must not hide a name
		raw = edi.Unwrap(raw)
	}
	return d.DecodeWith(raw, func(code string) string {
		if code == "H" || code == "N" { // highlighting, which may start in mid-word
			return ""
		}
		return " " + code + " " // formatting, or no escape at all, as in a Windows path
	})
}

func (d *delimiters) encode(value, _ string, _ *node) string {
	var out strings.Builder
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

// addSegments reads all of the text, and returns the last segment's name. check, if set, may object to each segment.
func (t *tree) addSegments(format edi.Format, check func(i int32) (problem string)) (last string, err error) {
	var d *delimiters
	for scanner := edi.Scan(t.text, format); ; {
		s, err := scanner.Next()
		if flaw, ok := errors.AsType[*edi.Error](err); ok {
			return "", t.errorAt(flaw.Offset, string(format), flaw.Problem)
		} else if errors.Is(err, io.EOF) {
			return last, nil
		} else if d == nil {
			d = &delimiters{Syntax: s.Syntax}
			t.syntax = d
		}
		// Values are decoded and written in the first header's syntax. Versions of X12 and EDIFACT differ in having repeats.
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
		i := t.addSegment(d, s)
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

// addSegment leaves out the fields of a header that hold separators or have fixed widths.
func (t *tree) addSegment(d *delimiters, s edi.Segment) int32 {
	first, skip, to := 1, 0, s.Offset+len(s.Raw)
	if d.Format == edi.HL7 && isHL7Header(s.Name) {
		first, skip = 2, 1 // the field separator itself counts as field 1
	} else if d.Format == edi.X12 && s.Name == "ISA" {
		skip = 16
	}
	at := d.Index(t.text, s.Offset, to, d.Field)
	i := t.add(root, segment, s.Offset, to)
	t.nodes[i].nameStart, t.nodes[i].nameEnd, t.nodes[i].nameEscaped = int32(s.Offset), int32(at), at-s.Offset != len(s.Name)
	for position := first; at < to; position++ {
		end := at + 1
		if end < to && t.text[end] != d.Field {
			end = d.Index(t.text, end, to, d.Field)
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
		case d.Repeat:
			repeats = true
		case d.Component:
			components = true
		case d.Subcomponent:
			subcomponents = true
		case d.Release:
			t.nodes[i].escaped = true
			j++
		case d.Escape, '\r', '\n':
			t.nodes[i].escaped = true
		}
	}
	separator, k := d.Component, group
	switch {
	case repeats && level == 0:
		separator, k, level = d.Repeat, list, 1
	case (components || subcomponents) && level < 2:
		level = 2
	case subcomponents && level == 2:
		separator, level = d.Subcomponent, 3
	default:
		return
	}
	t.nodes[i].kind = k
	for n := 1; from <= to; n++ {
		end := d.Index(t.text, from, to, separator)
		if end > from && k == list {
			t.addPart(d, i, from, end, 0, level)
		} else if end > from {
			t.addPart(d, i, from, end, n, level)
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
