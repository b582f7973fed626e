package edi

import (
	"iter"
	"strings"
)

// Segment is one segment in its original, encoded text. The zero value has no fields.
type Segment struct {
	Name string
	// Raw runs from the name to the last field. Tail is the terminator and anything else before the next segment.
	Raw, Tail string
	// Offset is the position of Raw in the whole text.
	Offset int
	*Syntax
}

// A span is a range of bytes in a segment's Raw. If the segment is too short to contain the field or component, the
// span is empty, and gap contains the separators that must be written before a value there.
type span struct {
	from, to int
	gap      string
}

// isHL7Header reports whether the field separator counts as the segment's field 1.
func (s Segment) isHL7Header() bool { return isHL7Header(s.Name) && s.Format == HL7 }

// whole reports whether a field must not be split into repeats and components, because it may contain separators.
func (s Segment) whole(field int) bool {
	return s.isHL7Header() && field <= 2 || s.Format == X12 && s.Name == "ISA" || field == binaryField(s.Format, s.Name)
}

// narrow splits a span at separator and returns part n, counted from 0.
func (s Segment) narrow(in span, separator byte, n int) span {
	for ; n > 0; n-- {
		end := s.Index(s.Raw, in.from, in.to, separator)
		if end == in.to {
			return span{in.to, in.to, in.gap + strings.Repeat(string(rune(separator)), n)}
		}
		in.from = end + 1
	}
	in.to = s.Index(s.Raw, in.from, in.to, separator)
	return in
}

// parts splits a span at separator and yields each part with its index, counted from 0.
func (s Segment) parts(in span, separator byte) iter.Seq2[int, span] {
	return func(yield func(int, span) bool) {
		for n, from := 0, in.from; from <= in.to; n++ {
			end := s.Index(s.Raw, from, in.to, separator)
			if !yield(n, span{from: from, to: end}) {
				return
			}
			from = end + 1
		}
	}
}

// fields yields each field with its number.
func (s Segment) fields() iter.Seq2[int, span] {
	return func(yield func(int, span) bool) {
		for n, at := range s.parts(span{to: len(s.Raw)}, s.Separators.Field) {
			if s.isHL7Header() {
				n++
			}
			if n == 1 && s.isHL7Header() || n > 0 && n == binaryField(s.Format, s.Name) {
				at = s.field(n)
			}
			if n > 0 && !yield(n, at) || n > 0 && n == binaryField(s.Format, s.Name) {
				return
			}
		}
	}
}

func (s Segment) field(n int) span {
	if s.isHL7Header() && n == 1 {
		return span{from: 3, to: min(4, len(s.Raw))}
	} else if s.isHL7Header() {
		n--
	}
	at := s.narrow(span{to: len(s.Raw)}, s.Separators.Field, n)
	if n == binaryField(s.Format, s.Name) {
		at.to = len(s.Raw)
	}
	return at
}

// repeats returns the repeats of a field. An empty field has none.
func (s Segment) repeats(field int, in span) (all []span) {
	if in.from < in.to && s.whole(field) {
		return []span{in}
	} else if in.from == in.to || s.wrapped && strings.Trim(s.Raw[in.from:in.to], "\r\n") == "" {
		return nil
	}
	for _, at := range s.parts(in, s.Repeat) {
		all = append(all, at)
	}
	return all
}

// value returns a subcomponent of a field's repeat. Both count from 1.
func (s Segment) value(field int, repeat span, component, subcomponent int) string {
	switch raw := s.Raw[repeat.from:repeat.to]; {
	case !s.whole(field):
		at := s.narrow(s.narrow(repeat, s.Component, component-1), s.Subcomponent, subcomponent-1)
		return s.Decode(s.Raw[at.from:at.to])
	case component > 1 || subcomponent > 1:
		return ""
	case s.Name == "ISA":
		return s.Decode(raw)
	default:
		return raw
	}
}

// Field returns a field's encoded text, with all its repeats and components.
func (s Segment) Field(n int) string {
	if s.Syntax == nil {
		return ""
	}
	at := s.field(n)
	return s.Raw[at.from:at.to]
}

// Value returns a component of a field's first repeat. Both count from 1.
func (s Segment) Value(field, component int) string {
	if s.Syntax == nil {
		return ""
	}
	at := s.field(field)
	if !s.whole(field) {
		at = s.narrow(at, s.Repeat, 0)
	}
	return s.value(field, at, component, 1)
}

// code returns a field's first value without its padding.
func (s Segment) code(field int) string { return strings.TrimSpace(s.Value(field, 1)) }

// with returns Raw with one field replaced by the encoded text raw.
func (s Segment) with(field int, raw string) string {
	at := s.field(field)
	return s.Raw[:at.from] + at.gap + raw + s.Raw[at.to:]
}

// A level is one of the three envelopes: the interchange or HL7's file, the group or batch, and the message.
type level int

const (
	interchangeLevel level = iota
	groupLevel
	messageLevel
)

// role reports whether the segment opens or closes an envelope, and which.
func (s Segment) role() (l level, opens, closes bool) {
	var f Format
	switch s.Name {
	case "FHS", "BHS", "MSH":
		f, opens = HL7, true
	case "FTS", "BTS":
		f = HL7
	case "UNB", "UNG", "UNH", "UNO": // a package counts as a message
		f, opens = EDIFACT, true
	case "UNZ", "UNE", "UNT", "UNP":
		f = EDIFACT
	case "ISA", "GS", "ST":
		f, opens = X12, true
	case "IEA", "GE", "SE":
		f = X12
	}
	if f != s.Format {
		return messageLevel, false, false
	}
	switch s.Name {
	case "FHS", "FTS", "UNB", "UNZ", "ISA", "IEA":
		return interchangeLevel, opens, !opens
	case "BHS", "BTS", "UNG", "UNE", "GS", "GE":
		return groupLevel, opens, !opens
	}
	return messageLevel, opens, !opens
}

// IsEnvelope reports whether the segment is a header or a trailer.
func (s Segment) IsEnvelope() bool {
	_, opens, closes := s.role()
	return opens || closes
}
