package mllp

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/textio"
)

// A segment's fields are numbered as HL7 has them.
type segment []string

func (s segment) field(n int) string {
	if n < len(s) {
		return s[n]
	}
	return ""
}

// separators returns the field separator of a header segment, and its four encoding characters.
func (s segment) separators() (field, marks string) {
	return cmp.Or(s.field(1), "|"), cmp.Or(s.field(2), `^~\&`)
}

// component returns a part of a field of MSH, from 1 on.
func (s segment) component(field, n int) string {
	_, marks := s.separators()
	return segment(strings.Split(s.field(field), marks[:1])).field(n - 1)
}

func isHeader(line string) bool {
	return len(line) > 3 && slices.Contains([]string{"MSH", "BHS", "FHS"}, line[:3])
}

func withoutLead(text string) string {
	return strings.TrimLeft(strings.TrimPrefix(text, textio.ByteOrderMark), "\r\n")
}

// lines yields the segments of text, each with its offset.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for rest := withoutLead(text); rest != ""; {
			line := rest
			if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
				line = rest[:end]
			}
			if !yield(len(text)-len(rest), line) {
				return
			}
			rest = strings.TrimLeft(rest[len(line):], "\r\n")
		}
	}
}

// segmentOf returns the first segment of a name, or nil. The fourth byte of HL7 is its separator. A line is decoded
// before it is split, since in some charsets the separator's byte also ends other characters.
func segmentOf(text, name string, charset textio.Charset) segment {
	if text = withoutLead(text); !isHeader(text) {
		return nil
	}
	separator := text[3:4]
	for _, line := range lines(text) {
		if !strings.HasPrefix(line, name+separator) {
			continue
		} else if decoded, err := charset.Decode(line); err == nil {
			line = decoded
		}
		fields := strings.Split(line, separator)
		if isHeader(line) {
			return slices.Insert(fields, 1, separator)
		}
		return fields
	}
	return nil
}

func isBatch(text string) bool {
	return isHeader(withoutLead(text)) && !strings.HasPrefix(withoutLead(text), "MSH")
}

// messagesOf returns the messages of a batch, or else text itself. It fails if a trailer shows that some are missing.
func messagesOf(text string) (messages []string, err error) {
	if !isHeader(withoutLead(text)) {
		return nil, errNotHL7
	} else if !isBatch(text) {
		return []string{text}, nil
	}
	separator, start, before := withoutLead(text)[3:4], -1, 0
	end := func(at int) {
		if start >= 0 {
			messages, start = append(messages, text[start:at]), -1
		}
	}
	for at, line := range lines(text) {
		switch fields := segment(strings.SplitN(line, separator, 3)); {
		case strings.HasPrefix(line, "MSH") && isHeader(line):
			end(at)
			start = at
		case fields[0] == "BTS":
			end(at)
			if count, notNumber := strconv.Atoi(fields.field(1)); notNumber == nil && count != len(messages)-before {
				err = fmt.Errorf("BTS-1 counts %d messages, and the batch has %d", count, len(messages)-before)
			}
			before = len(messages)
		case fields[0] == "FHS" || fields[0] == "BHS" || fields[0] == "FTS":
			end(at)
			before = len(messages)
		case start < 0 && strings.TrimSpace(strings.TrimSuffix(line, "\x1a")) != "":
			err = fmt.Errorf("the segment at byte %d of the batch is in no message", at)
		}
	}
	end(len(text))
	return messages, err
}
