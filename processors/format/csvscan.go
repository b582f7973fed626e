package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// longestRecord stops a quote that is never closed from drawing a whole stream into memory.
const longestRecord = 16 << 20

// A csvScanner reads records as Camel's library does. encoding/csv would change the line ends within
// a value, and either refuses the quote in 5" disk or lets one that is never closed swallow the file.
type csvScanner struct {
	in                 *bufio.Reader
	delimiter, comment string
	trim               bool
	line, start        int // where it is, and where the last record began
	field              []byte
}

// findDelimiter takes the one that a header line has, or that Excel's line sep=; before it gives.
func (s *csvScanner) findDelimiter() {
	start, _ := s.in.Peek(s.in.Size()) // a reader that fails here fails again
	first := strings.TrimLeft(string(start), "\r\n") + "\n"
	first = first[:strings.IndexAny(first, "\r\n")]
	if given, ok := strings.CutPrefix(first, "sep="); ok && len(given) == 1 && s.take(first) {
		s.delimiter = given
	} else if i := strings.IndexAny(first, ";\t"); i >= 0 && !strings.Contains(first, ",") {
		s.delimiter = first[i : i+1]
	}
}

// take consumes text if that comes next.
func (s *csvScanner) take(text string) bool {
	next, _ := s.in.Peek(len(text)) // a reader that fails here fails again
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

func (s *csvScanner) skipComment() bool {
	found := s.take(s.comment)
	for found && s.lineEnd() == "" {
		if _, err := s.in.ReadByte(); err != nil {
			break
		}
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
	s.start = s.line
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
