// Package edi reads and writes HL7 v2, EDIFACT and X12. All three consist of segments of fields, which may repeat and
// may have components. So one [Scanner] serves expressions, redaction, splitting and MLLP.
//
// An error gives a position and a cause, and never quotes a value. Start with [Parse], or with [Walk] for a stream.
package edi

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/sakia-go/sakia/internal/textio"
)

// Format is one of the three formats. Its value is the name that errors use.
type Format string

// The formats.
const (
	HL7     Format = "HL7 v2"
	EDIFACT Format = "EDIFACT"
	X12     Format = "X12"
)

// Detect returns the format of text, judging by its first segment, or "" if it is none of the three.
func Detect(text string) Format {
	s := text[lead(text):]
	if len(s) < 9 || isAlphanumeric(s[3]) || s[3] == ' ' || s[3] >= 0x80 {
		if len(s) >= 9 && s[:2] == "ST" && strings.IndexByte("*|^+\x1d", s[2]) >= 0 && isDigits(s[3:6]) && s[6] == s[2] {
			return X12 // a transaction set with no envelope
		}
		return ""
	}
	switch s[:3] {
	case "MSH", "BHS", "FHS":
		return HL7
	case "UNA", "UNB", "UNH":
		return EDIFACT
	case "ISA":
		return X12
	}
	return ""
}

// lead returns the length of the byte order mark and white space before the first segment. \v opens an MLLP frame.
func lead(text string) int {
	if text != "" && isAlphanumeric(text[0]) { // fast path: redaction calls this for every value, and TrimLeft is slow
		return 0
	}
	return len(text) - len(strings.TrimLeft(strings.TrimPrefix(text, textio.ByteOrderMark), " \t\r\n\v"))
}

// Separators are the characters that have a special meaning in a message. A separator that the format lacks is 0.
type Separators struct {
	Field, Repeat, Component, Subcomponent, Terminator byte
	// Escape is HL7's escape character, which encloses a code, as in \F\. Release is EDIFACT's, which makes the next
	// character literal.
	Escape, Release byte
}

// Syntax describes how the segments under one header are encoded.
type Syntax struct {
	Format Format
	Separators
	truncation byte   // HL7 2.7's fifth encoding character
	wrapped    bool   // the text is wrapped at a fixed width, so line ends are ignored
	advice     string // the UNA segment that has set the separators, with its line end
	ending     string // what follows the header: its terminator, and any line end
}

// usual returns the default syntax of a format.
func usual(f Format) Syntax {
	switch f {
	case HL7:
		return Syntax{Format: f, Separators: Separators{Field: '|', Component: '^', Repeat: '~', Escape: '\\', Subcomponent: '&', Terminator: '\r'}, ending: "\r"}
	case EDIFACT:
		return Syntax{Format: f, Separators: Separators{Field: '+', Component: ':', Release: '?', Terminator: '\''}, ending: "'"}
	}
	return Syntax{Format: f, Separators: Separators{Field: '*', Component: ':', Repeat: '^', Terminator: '~'}, ending: "~"}
}

// Special reports whether c is one of the separators.
func (s *Separators) Special(c byte) bool {
	return c != 0 && (c == s.Field || c == s.Repeat || c == s.Component || c == s.Subcomponent || c == s.Terminator || c == s.Escape || c == s.Release)
}

// Index returns the offset of the first separator in text[from:to] that no release character escapes. It returns to if
// there is none.
func (s *Separators) Index(text string, from, to int, separator byte) int {
	for at := from; separator != 0; {
		i := strings.IndexByte(text[at:to], separator)
		if i < 0 {
			break
		}
		i += at
		released := false
		for j := i - 1; s.Release != 0 && j >= from && (text[j] == s.Release || isLineEnd(text[j])); j-- {
			released = released != (text[j] == s.Release)
		}
		if at = i + 1; !released {
			return i
		}
	}
	return to
}

// hl7Escapes are the letters by which HL7 escapes the characters that escapable returns.
const hl7Escapes = "FRSTEP"

func (s *Syntax) escapable() [6]byte {
	return [...]byte{s.Field, s.Repeat, s.Component, s.Subcomponent, s.Escape, s.truncation}
}

// Decode resolves the escapes in raw. HL7's formatting escapes, other than the line break, are kept as they are.
func (s *Syntax) Decode(raw string) string { return s.DecodeWith(raw, nil) }

// DecodeWith is like [Syntax.Decode], but if formatting is not nil, it supplies the text for each HL7 escape that does
// not stand for a character.
func (s *Syntax) DecodeWith(raw string, formatting func(code string) string) string {
	if strings.IndexByte(raw, s.Escape|s.Release) < 0 && (!s.wrapped || !strings.ContainsAny(raw, "\r\n")) {
		return raw
	}
	var out strings.Builder
	out.Grow(len(raw))
	for i, released := 0, false; i < len(raw); i++ {
		switch c := raw[i]; {
		case s.wrapped && isLineEnd(c):
		case released || c == 0:
			released = false
			out.WriteByte(c)
		case c == s.Release && i+1 < len(raw):
			released = true
		case c == s.Escape:
			text, length := s.unescape(raw[i:], formatting)
			out.WriteString(text)
			i += length - 1
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// unescape returns the text for the escape that raw starts with, and the length of that escape.
func (s *Syntax) unescape(raw string, formatting func(string) string) (text string, length int) {
	code, _, closed := strings.Cut(raw[1:], raw[:1])
	length = len(code) + 2
	if !closed {
		return raw[:1], 1
	} else if i := strings.Index(hl7Escapes, code); len(code) == 1 && i >= 0 && s.escapable()[i] != 0 {
		return string(rune(s.escapable()[i])), length
	} else if data, err := hex.DecodeString(strings.TrimPrefix(code, "X")); err == nil && strings.HasPrefix(code, "X") {
		if len(data) == 2 && data[0] == 0 { // HAPI writes a carriage return as 000d
			data = data[1:]
		}
		return textio.Valid(string(data)), length
	}
	switch {
	case formatting != nil:
		return formatting(code), length
	case code == ".br":
		return "\n", length
	case code == "H" || code == "N" || code != "" && strings.IndexByte(".CMZ", code[0]) >= 0:
		return raw[:length], length
	}
	return raw[:1], 1 // not an escape, but a literal backslash as in a Windows path
}

// Quote returns the escaped form of separator c, or "" if the syntax cannot escape it.
func (s *Syntax) Quote(c byte) string {
	if s.Release != 0 {
		return string([]byte{s.Release, c})
	}
	for i, escapable := range s.escapable() {
		if c == escapable && s.Escape != 0 {
			return string([]byte{s.Escape, hl7Escapes[i], s.Escape})
		}
	}
	return ""
}

// Encode escapes a value for use in a segment.
func (s *Syntax) Encode(value string) (string, error) {
	var out strings.Builder
	for i := range len(value) {
		switch c := value[i]; {
		case c == '\n' && s.Escape != 0 && !s.Special('.'):
			out.Write([]byte{s.Escape, '.', 'b', 'r', s.Escape})
		case c < ' ' && c != '\t' && s.Escape != 0:
			fmt.Fprintf(&out, "%cX%02X%[1]c", s.Escape, c)
		case c < ' ' && c != '\t':
			return "", errors.New("the value has a line end or a control character, which this message cannot hold")
		case !s.Special(c) && c != s.truncation:
			out.WriteByte(c)
		case s.Quote(c) == "":
			return "", errors.New("the value has one of the message's separators, and the message has no way to escape it")
		default:
			out.WriteString(s.Quote(c))
		}
	}
	return out.String(), nil
}

// join builds a segment, with its terminator, from fields that are already encoded. It omits trailing empty fields.
func (s *Syntax) join(fields ...string) string {
	for fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return strings.Join(fields, string(rune(s.Field))) + s.ending
}

// Unwrap removes every line end.
var Unwrap = strings.NewReplacer("\r", "", "\n", "").Replace

func isLineEnd(c byte) bool      { return c == '\r' || c == '\n' }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isUpper(c&^0x20) }
func isDigits(s string) bool     { return s != "" && strings.Trim(s, "0123456789") == "" }

// isName reports whether s is a valid segment name.
func isName(s string) bool {
	return len(s) >= 2 && len(s) <= 3 && isUpper(s[0]) && (isUpper(s[1]) || isDigit(s[1])) && (isUpper(s[len(s)-1]) || isDigit(s[len(s)-1]))
}
