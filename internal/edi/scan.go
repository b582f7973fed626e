package edi

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// layout is the set of characters that are ignored between segments. DOS ends a file with \x1a.
const layout = " \t\r\n\x1a"

// Error is a syntax or envelope error, with its position in the input.
type Error struct {
	Format Format
	// Segment counts from 1, and Offset is in bytes from 0.
	Segment, Offset int
	Problem         string

	kind fault
}

func (e *Error) Error() string {
	return fmt.Sprintf("not valid %s at segment %d (byte %d): %s", e.Format, e.Segment, e.Offset, e.Problem)
}

// errShort tells the caller to read more of the stream and try again.
var errShort = errors.New("the text ends within a segment")

// Scanner finds the segments of a text, and follows the separators that its headers declare.
type Scanner struct {
	format Format
	syntax *Syntax
	text   string
	at     int
	count  int
	before int  // bytes of a stream that are no longer in text
	more   bool // the stream goes on after text
}

// Scan returns a scanner at the start of text.
func Scan(text string, f Format) Scanner { return Scanner{format: f, text: text, at: lead(text)} }

// Next returns the next segment, or [io.EOF]. With an [*Error], it returns the text that it skipped as a segment, and
// scanning can continue.
func (s *Scanner) Next() (Segment, error) {
	rest := s.text[s.at:]
	if s.more && len(rest) < longestHeader {
		return Segment{}, errShort
	} else if rest == "" {
		return Segment{}, io.EOF
	}
	syntax, problem := readSyntax(s.format, rest, s.syntax)
	isHeader, skip := syntax != nil, 0
	if isHeader && strings.HasPrefix(rest, "UNA") {
		skip = len(syntax.advice)
	} else if syntax = s.inForce(syntax); s.syntax == nil && !isHeader {
		problem = "expected " + map[Format]string{HL7: "an MSH, BHS or FHS", EDIFACT: "a UNA, UNB or UNH", X12: "an ISA or ST"}[s.format] + " segment"
	}
	seg, err := syntax.segment(rest[skip:], s.more)
	if errors.Is(err, errShort) {
		return seg, err
	} else if isHeader && seg.Tail != "" {
		syntax.ending = endingOf(seg)
	}
	seg.Offset = s.before + s.at + skip
	s.syntax, s.at, s.count = syntax, s.at+skip+len(seg.Raw)+len(seg.Tail), s.count+1
	if problem == "" && err != nil {
		problem = err.Error()
	}
	if problem != "" {
		return seg, &Error{s.format, s.count, seg.Offset, problem, broken}
	}
	return seg, nil
}

func (s *Scanner) inForce(declared *Syntax) *Syntax {
	if declared != nil {
		return declared
	} else if s.syntax != nil {
		return s.syntax
	}
	return new(usual(s.format))
}

// endingOf returns the terminator and line end that follow a header. Segments that are added later get the same ending.
func endingOf(header Segment) string {
	end := 0
	if header.Format != HL7 {
		end = strings.IndexByte(header.Tail, header.Terminator) + 1
	}
	ending := header.Tail[max(end-1, 0):end]
	for _, lineEnd := range [...]string{"\r\n", "\r", "\n"} {
		if strings.HasPrefix(header.Tail[end:], lineEnd) && !header.wrapped {
			return ending + lineEnd
		}
	}
	if ending == "" {
		return string(rune(header.Terminator))
	}
	return ending
}

var errNoSegment, errPackage = errors.New("expected a segment"), errors.New("a package does not have the length that its UNO segment gives")

// segment returns the first segment of text. more reports whether the stream continues after text.
func (s *Syntax) segment(text string, more bool) (seg Segment, err error) {
	seg.Syntax = s
	var end, next int
	if s.Format == HL7 {
		end = s.endOfLine(text)
		seg.Raw, next = trimEnd(text[:end], '\x1c', '\x1a'), s.skipLayout(text, end)
	} else {
		end = s.Index(text, s.binaryEnd(text, more), len(text), s.Terminator)
		seg.Raw, next = trimEnd(text[:end], '\r', '\n'), min(end+1, len(text))
		if end == len(text) {
			seg.Raw = strings.TrimRight(text, "\r\n\x1a")
		}
	}
	if seg.Name = seg.Raw[:s.Index(seg.Raw, 0, len(seg.Raw), s.Field)]; !isName(seg.Name) && s.Format != HL7 {
		seg.Name = Unwrap(seg.Name)
	}
	if !isName(seg.Name) || s.Format == HL7 && len(seg.Name) != 3 {
		seg.Name, err = "", errNoSegment
	}
	if seg.Name == "UNO" && s.Format == EDIFACT {
		length, lengthErr := strconv.Atoi(seg.Value(4, 1))
		if fits := lengthErr == nil && length >= 0 && length <= len(text)-next; fits && strings.HasPrefix(strings.TrimLeft(text[next+length:], layout), "UNP") {
			next += length
		} else if err = errPackage; more && lengthErr == nil && length > len(text)-next-longestHeader {
			return seg, errShort
		}
	}
	if next = s.skipLayout(text, next); more && len(text)-next < 4 {
		return seg, errShort
	}
	seg.Tail = text[len(seg.Raw):next]
	return seg, err
}

// skipLayout and trimEnd replace strings.Trim, which would spend a fifth of the scanning time on its character sets.
func (s *Syntax) skipLayout(text string, at int) int {
	for at < len(text) && text[at] <= ' ' && (strings.IndexByte(layout, text[at]) >= 0 || s.Format == HL7 && (text[at] == '\v' || text[at] == '\x1c')) {
		at++
	}
	return at
}

func trimEnd(text string, a, b byte) string {
	for text != "" && (text[len(text)-1] == a || text[len(text)-1] == b) {
		text = text[:len(text)-1]
	}
	return text
}

// endOfLine returns where an HL7 segment ends. Files may use any line end. But if the message ends its segments with a
// carriage return, a bare line feed may be part of a report's text, and ends the segment only if another segment
// follows.
func (s *Syntax) endOfLine(text string) int {
	for at := 0; ; {
		end := at
		for end < len(text) && (text[end] > '\r' || !isLineEnd(text[end])) {
			end++
		}
		if end == len(text) || text[end] == '\r' || s.ending != "\r" {
			return end
		}
		rest := text[s.skipLayout(text, end):]
		if isHL7Header(text[:min(len(text), 3)]) || len(rest) < 4 || isName(rest[:3]) && !isAlphanumeric(rest[3]) && rest[3] != ' ' {
			return end
		} else if at = len(text) - len(rest); strings.Contains(text[end:at], "\r") {
			return end
		}
	}
}

// binaryEnd returns the end of the data in an X12 BIN or BDS segment, whose data may contain the terminator. It returns
// 0 for any other segment.
func (s *Syntax) binaryEnd(text string, more bool) int {
	field := 0
	if len(text) > 4 && text[3] == s.Field {
		field = binaryField(s.Format, text[:3])
	}
	if field == 0 {
		return 0
	}
	fields := strings.SplitN(text, text[3:4], field+1)
	if len(fields) <= field {
		return 0
	}
	data := fields[field]
	switch length, err := strconv.Atoi(fields[field-1]); {
	case err != nil || length < 0:
	case length >= len(data) && more:
		return len(text)
	case length < len(data) && data[length] == s.Terminator:
		return len(text) - len(data) + length
	}
	return 0
}

// binaryField returns the number of a segment's binary field, or 0 if it has none. The preceding field gives the binary
// field's length, so separators have no meaning inside it.
func binaryField(f Format, name string) int {
	switch {
	case f == X12 && name == "BIN":
		return 2
	case f == X12 && name == "BDS":
		return 3
	}
	return 0
}
