package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// longestRecord limits a record's size, so that an unclosed quote cannot pull a whole stream into memory.
const longestRecord = 16 << 20

// A csvScanner reads records as Camel's CSV library does. encoding/csv is not used, for two reasons. It changes the
// line endings inside a value. It also either rejects the quote in a value such as 5" disk or, with LazyQuotes, lets an
// unclosed quote swallow the rest of the file.
type csvScanner struct {
	in                 *bufio.Reader
	delimiter, comment string
	trim, spaced       bool // spaced means that a space after the delimiter is part of it
	line, start        int  // the current line, and the line on which the last record began
	quoted             bool // whether the last record had a value in quotes
	field              []byte
}

// findDelimiter detects the delimiter from the header line, or from a line such as Excel's "sep=;" before the header.
//
// It also detects a title: lines without a delimiter, followed by a table in which no line has fewer columns than the
// first. It returns the line number of the title's last line, or 0 if there is no title.
func (s *csvScanner) findDelimiter() (title int) {
	start, _ := s.in.Peek(s.in.Size()) // a read error recurs at the next read
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(start)), "\n")
	if len(start) == s.in.Size() && len(lines) > 1 {
		lines = lines[:len(lines)-1] // the last line may be incomplete
	}
	isBlank := func(line string) bool { return line == "" || s.comment != "" && strings.HasPrefix(line, s.comment) }
	first := append(slices.DeleteFunc(slices.Clone(lines), isBlank), "")[0]
	if given, ok := strings.CutPrefix(first, "sep="); ok && len(given) == 1 && s.take(first) {
		s.delimiter = given
	} else if i := strings.IndexAny(first, ";\t"); i >= 0 && !strings.Contains(first, ",") {
		s.delimiter = first[i : i+1]
	} else if wide := slices.IndexFunc(lines, func(line string) bool { return strings.ContainsAny(line, ";\t") && !isBlank(line) }); wide > 0 {
		columns := func(line string) int { return strings.Count(line, ";") + strings.Count(line, "\t") }
		table := slices.DeleteFunc(lines[wide:], isBlank)
		if !strings.Contains(table[0], ",") && len(table) > 1 && !slices.ContainsFunc(table, func(line string) bool { return columns(line) < columns(table[0]) }) {
			return s.line + wide - 1
		}
	}
	// In a header typed as "a, b, c", the spaces belong to the delimiter and not to the names.
	s.spaced = strings.Contains(first, s.delimiter) && strings.Count(first, s.delimiter+" ") == strings.Count(first, s.delimiter)
	return 0
}

// take consumes text if the input continues with it, and reports whether it did.
func (s *csvScanner) take(text string) bool {
	next, _ := s.in.Peek(len(text)) // a read error recurs at the next read
	if text == "" || string(next) != text {
		return false
	}
	_, _ = s.in.Discard(len(text))
	return true
}

func (s *csvScanner) lineEnd() string {
	for _, end := range [...]string{"\n", "\r\n", "\r"} {
		if s.take(end) {
			s.line++
			return end
		}
	}
	return ""
}

func (s *csvScanner) skipLine() {
	for s.lineEnd() == "" {
		if _, err := s.in.ReadByte(); err != nil {
			return
		}
	}
}

func (s *csvScanner) skipComment() bool {
	found := s.take(s.comment)
	if found {
		s.skipLine()
	}
	return found
}

// record returns the next record that is neither empty nor a comment, or io.EOF.
func (s *csvScanner) record() (fields []string, err error) {
	for skipping := true; skipping; {
		skipping = s.lineEnd() != "" || s.skipComment()
	}
	if _, err := s.in.Peek(1); err != nil {
		return nil, err
	}
	s.start, s.quoted = s.line, false
	for size, more := 0, true; more && err == nil; size += len(s.field) + 1 {
		more, err = s.value(longestRecord - size)
		fields = append(fields, string(s.field))
	}
	return fields, err
}

// value reads one value into s.field, and reports whether the record has another.
func (s *csvScanner) value(room int) (more bool, err error) {
	s.field = s.field[:0]
	for skipping := s.trim && s.delimiter != " "; skipping; {
		skipping = s.take(" ")
	}
	quoted := s.take(`"`)
	s.quoted = s.quoted || quoted
	for open := quoted; len(s.field) < room; {
		next, err := s.in.Peek(1)
		switch {
		case errors.Is(err, io.EOF) && open:
			return false, fmt.Errorf("line %d: a quote is never closed", s.start)
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		}
		switch b := next[0]; {
		case b == '\n' || b == '\r':
			end := s.lineEnd()
			if !open {
				return false, nil
			}
			s.field = append(s.field, end...)
		case open && b == '"':
			_, _ = s.in.Discard(1)
			if open = s.take(`"`); open {
				s.field = append(s.field, '"')
			}
		case !open && b == s.delimiter[0] && s.take(s.delimiter):
			_ = s.spaced && s.take(" ")
			return true, nil
		case open || !quoted:
			s.field = append(s.field, b)
			_, _ = s.in.Discard(1)
		case b == ' ' || b == '\t':
			_, _ = s.in.Discard(1)
		default:
			return false, fmt.Errorf("line %d: text follows a closing quote; is the delimiter right?", s.line)
		}
	}
	return false, fmt.Errorf("line %d: the record has more than %d MiB; is a quote left open?", s.start, longestRecord>>20)
}
