package edi

import (
	"strings"
)

// longestHeader is the number of bytes that is always enough to determine the separators.
const longestHeader = 256

// readSyntax returns the syntax that text declares, or nil if text does not start with a header. before is the previous
// syntax, which is nil at the start of the input. If the declared separators are unusable, the result is a guess, and
// problem says why.
func readSyntax(f Format, text string, before *Syntax) (_ *Syntax, problem string) {
	text = text[:min(len(text), longestHeader)]
	var s Syntax
	switch name := text[:min(len(text), 3)]; {
	case len(text) < 4:
		return nil, ""
	case f == HL7 && isHL7Header(name):
		s, problem = hl7Syntax(text)
	case f == X12 && name == "ISA":
		s, problem = x12Syntax(text)
	case f == X12 && strings.HasPrefix(name, "ST") && before == nil:
		s = bareX12Syntax(text)
	case f == EDIFACT && (name == "UNA" || name == "UNB" || name == "UNH" && before == nil):
		s, problem = edifactSyntax(text, before)
	default:
		return nil, ""
	}
	if before != nil {
		s.wrapped = before.wrapped
	} else if f != HL7 && !isLineEnd(s.Terminator) {
		s.wrapped = isWrapped(text, s.Terminator)
	}
	return new(s), problem // copy s here, so that it does not escape and allocate for every segment
}

// isWrapped reports whether the text has been wrapped into lines of a fixed width. The alternative is one segment on
// each line, in which case a line end inside a note is part of the note.
func isWrapped(head string, terminator byte) bool {
	lines := strings.SplitN(head, "\n", 3)
	for _, line := range lines[:len(lines)-1] {
		if !strings.HasSuffix(strings.TrimRight(line, layout), string(rune(terminator))) && strings.TrimSpace(line) != "" {
			return true
		}
	}
	return len(lines) == 3 && len(lines[0]) == len(lines[1]) && strings.Count(lines[0]+lines[1], string(rune(terminator))) > 2
}

func isHL7Header(name string) bool { return name == "MSH" || name == "FHS" || name == "BHS" }

// usable reports whether the characters are punctuation or control characters, and all different.
func usable(all string) bool {
	for i := range len(all) {
		if c := all[i]; isAlphanumeric(c) || c >= 0x80 || c == ' ' || c == 0 || strings.IndexByte(all[:i], c) >= 0 {
			return false
		}
	}
	return true
}

func hl7Syntax(header string) (s Syntax, problem string) {
	s = usual(HL7)
	s.Field = header[3]
	end := 4
	for end < len(header) && header[end] != s.Field && !isLineEnd(header[end]) {
		end++
	}
	all := header[3:end]
	if len(all) < 3 || len(all) > 6 || !usable(all) || strings.ContainsFunc(all, func(r rune) bool { return r < ' ' }) {
		return s, "the separators are missing, repeated or not ASCII"
	}
	var padded [6]byte // a message may omit the last separators
	copy(padded[:], all)
	s.Component, s.Repeat, s.Escape, s.Subcomponent, s.truncation = padded[1], padded[2], padded[3], padded[4], padded[5]
	return s, ""
}

func x12Syntax(header string) (s Syntax, problem string) {
	s = usual(X12)
	var elements [17]string
	elements[16] = header
	for i := range 16 {
		elements[i], elements[16], _ = strings.Cut(elements[16], header[3:4])
	}
	if len(strings.TrimLeft(elements[16], "\r\n")) < 2 {
		return s, "expected an ISA segment of 16 elements"
	}
	last := strings.TrimLeft(elements[16], "\r\n")
	s.Field, s.Component, s.Terminator, s.Repeat = header[3], last[0], last[1], 0
	if rest := strings.TrimLeft(last[1:], "\r\n"); rest != "" && rest[0] > ' ' && usable(rest[:1]) { // the text was wrapped just before the terminator
		s.Terminator = rest[0]
	}
	all := string([]byte{s.Field, s.Component, s.Terminator})
	if r := strings.Trim(elements[11], "\r\n"); len(r) == 1 && usable(all+r) { // before version 4020, ISA-11 is a letter
		s.Repeat = r[0]
	}
	if strings.IndexByte(header[:len(header)-len(last)], s.Terminator) >= 0 && usable(all) {
		return s, "expected an ISA segment of 16 elements"
	} else if !usable(all) {
		return usual(X12), "the separators in ISA must be ASCII, all different, and no letter, digit or space"
	}
	return s, ""
}

// bareX12Syntax returns the syntax of a transaction set that has no ISA. It infers the field separator and the
// terminator from the first segment.
func bareX12Syntax(text string) Syntax {
	s := usual(X12)
	s.Field, s.Repeat = text[2], 0
	if end := strings.IndexFunc(text[3:], func(r rune) bool { return r < 0x80 && r != ':' && usable(string([]byte{s.Field, byte(r)})) }); end >= 0 {
		s.Terminator = text[3+end]
	}
	return s
}

func edifactSyntax(text string, before *Syntax) (s Syntax, problem string) {
	switch s = usual(EDIFACT); {
	case strings.HasPrefix(text, "UNA") && len(text) < 9:
		return s, "UNA ends before its six characters"
	case strings.HasPrefix(text, "UNA"):
		if !usable(text[3:5]+strings.ReplaceAll(text[6:8], " ", "")+text[8:9]) || isAlphanumeric(text[5]) || isLineEnd(text[3]) || isLineEnd(text[4]) || isLineEnd(text[6]) {
			return s, "the separators in UNA are not usable"
		}
		s.Component, s.Field, s.Release, s.Repeat, s.Terminator = text[3], text[4], text[6], text[7], text[8]
		s.advice = text[:len(text)-len(strings.TrimLeft(text[9:], layout))]
	case text[3] == 0x1d: // the separators of syntax level B
		s.Component, s.Field, s.Release, s.Terminator = 0x1f, 0x1d, 0, 0x1c
	case before != nil && text[3] != s.Field: // several interchanges share one UNA
		s = *before
	}
	if s.Release == ' ' {
		s.Release = 0
	}
	// Version 4 of the syntax introduced repeats. In earlier versions, that position in UNA is reserved.
	if header := text[min(len(s.advice), len(text)):]; strings.HasPrefix(header, "UNB") && len(header) > 9 {
		if header[9] != '4' {
			s.Repeat = 0
		} else if s.advice == "" {
			s.Repeat = '*'
		}
	}
	if s.Repeat == ' ' {
		s.Repeat = 0
	}
	return s, ""
}
