package edi

import (
	"errors"
	"io"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// ErrUnknown is the error of a text that is in none of the three formats.
var ErrUnknown = errors.New("it is not HL7 v2, EDIFACT or X12, which start with a segment such as MSH, UNB or ISA")

// Message is a parsed message, batch or interchange. It is immutable: each edit returns a new Message.
type Message struct {
	Text     string
	Format   Format
	Segments []Segment
}

// Parse reads text that has been decoded to UTF-8. It checks no counts: [Walk] does.
func Parse(text string) (*Message, error) {
	m := &Message{Text: text, Format: Detect(text), Segments: make([]Segment, 0, 16)}
	if m.Format == "" {
		return nil, ErrUnknown
	}
	for scanner := Scan(text, m.Format); ; {
		seg, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			return m, nil
		} else if err != nil {
			return nil, err
		}
		m.Segments = append(jsondoc.Room(m.Segments, seg.Offset, len(text)), seg)
	}
}

// Find returns the first segment with the given name, or the zero value. It ignores errors in other segments.
func Find(text string, f Format, name string) Segment {
	for scanner := Scan(text, f); ; {
		if seg, err := scanner.Next(); seg.Name == name || errors.Is(err, io.EOF) {
			return seg
		}
	}
}

// Get returns the values at a path. There are several only if the path contains (*). A path to a whole segment gives
// the segment's original text.
func (m *Message) Get(p Path) (values []string, err error) {
	places, err := m.find(p)
	for _, i := range places {
		seg := m.Segments[i]
		if p.field == 0 {
			values = append(values, seg.Raw)
			continue
		}
		repeats := pick(seg.repeats(p.field, seg.field(p.field)), p.repeat)
		for _, repeat := range repeats {
			values = append(values, seg.value(p.field, repeat, max(p.component, 1), max(p.subcomponent, 1)))
		}
		if len(repeats) == 0 && p.repeat != every { // keeps the lists for two fields aligned
			values = append(values, "")
		}
	}
	return values, err
}

// A splice replaces a part of the text.
type splice struct {
	from, to int
	text     string
}

func (s Segment) splice(at span, text string) splice {
	return splice{s.Offset + at.from, s.Offset + at.to, at.gap + text}
}

// spliced returns the message with the splices applied. They must be sorted by position.
func (m *Message) spliced(all []splice) (*Message, error) {
	if len(all) == 0 {
		return m, nil
	}
	var out strings.Builder
	out.Grow(len(m.Text) + len(all[0].text))
	at := 0
	for _, s := range all {
		out.WriteString(m.Text[at:s.from])
		out.WriteString(s.text)
		at = s.to
	}
	out.WriteString(m.Text[at:])
	return Parse(out.String())
}
