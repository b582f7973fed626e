package redact

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
)

// Format names the format of a body: json, ndjson, fhir, xml, ccda, ubl, cii, hl7v2, x12, edifact, csv or text. A
// policy that names a format refuses a body that does not parse in that format.
type Format string

// A reader parses text into a tree, and returns the guide for it. A guide is a function that knows what the fields of a
// format mean, and marks each node as removed, replaced or kept.
type reader func(*tree) (guide func(*tree), err error)

// readerOf returns the reader for a named format, or nil. FHIR, C-CDA, UBL and CII documents identify themselves, so
// those names only select the syntax.
func readerOf(f Format) reader {
	switch f {
	case "json", "ndjson":
		return readJSON
	case "xml", "ccda", "ubl", "cii":
		return readXML
	case "fhir":
		return func(t *tree) (func(*tree), error) {
			if strings.HasPrefix(start(t.text), "<") {
				return readXML(t)
			}
			return readJSON(t)
		}
	case "hl7v2", "hl7":
		return readHL7
	case "x12":
		return readX12
	case "edifact":
		return readEDIFACT
	case "csv":
		return readCSV
	case "text":
		return readText
	}
	return nil
}

var formatNames = strings.Fields("json ndjson fhir xml ccda ubl cii hl7v2 x12 edifact csv text")

const byteOrderMark = "\ufeff"

// start returns text without a leading byte order mark, white space, or the \v that opens an MLLP frame.
func start(text string) string {
	text = strings.TrimPrefix(text, byteOrderMark)
	for text != "" && (isSpace(text[0]) || text[0] == '\v') {
		text = text[1:]
	}
	return text
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// beforeSpace returns the start of the white space that ends at an offset. It is faster than strings.TrimRight, which
// builds a character set first.
func beforeSpace(text string, at int) int {
	for at > 0 && isSpace(text[at-1]) {
		at--
	}
	return at
}

// structured returns the reader for the structured format that text appears to start with, or nil.
func structured(text string) reader {
	s := start(text)
	if s == "" {
		return nil
	}
	switch format := edi.Detect(s); {
	case s[0] == '{' || s[0] == '[':
		return readJSON
	case s[0] == '<':
		return readXML
	case format == edi.X12:
		return readX12
	case format == edi.EDIFACT:
		return readEDIFACT
	case format == edi.HL7, len(s) > 8 && s[3] == '|' && hl7Segments[s[:3]] != nil && strings.Contains(s, "^"):
		return readHL7 // it refuses segments without a header, which the text reader would let through
	}
	return nil
}

// read parses a document and applies the first layer: the policy's paths, then the format's guide.
func (m *message) read(text string, format Format) (*tree, error) {
	read := readerOf(format)
	if read == nil {
		read = structured(text)
	}
	if read == nil {
		read = readCSVOrText
	}
	return m.readWith(text, read)
}

func (m *message) readWith(text string, read reader) (*tree, error) {
	if len(text) > math.MaxInt32 {
		return nil, errors.New("a body of more than 2 GiB cannot be read")
	}
	t := m.newTree(text)
	guide, err := read(t)
	if err != nil {
		return nil, err
	}
	t.close(root)
	t.applyPaths()
	if m.guided() {
		guide(t)
	}
	if len(m.only) > 0 && m.embedded == 0 && !t.isHeaders {
		t.applyOnly(root)
	}
	return t, nil
}

// readEmbedded parses a value that is itself a document, such as JSON in a JSON string, and reports whether it handled
// the value.
func (t *tree) readEmbedded(i int32, value string) bool {
	const deepest = 8
	read := structured(value)
	if read == nil || t.embedded >= deepest || t.nodes[i].settled() {
		return false
	}
	t.embedded++
	defer func() { t.embedded-- }()
	inner, err := t.readWith(value, read)
	switch {
	case err == nil:
		t.setFate(i, embedding, "", nil)
		t.edits[t.nodes[i].edit].inner = inner
	case strings.Contains(value, `":`) || strings.Contains(value, "</") || !strings.ContainsAny(start(value)[:1], "{[<"):
		t.mask(i, unreadable) // a malformed document, and not just text that starts with a bracket
	default:
		return false
	}
	return true
}

// errorAt returns a syntax error that gives the line and column of an offset. It never quotes the text.
func (t *tree) errorAt(offset int, format, problem string) error {
	return fmt.Errorf("not valid %s at line %d, column %d: %s", format, t.line(offset), offset-strings.LastIndexAny(t.text[:offset], "\r\n"), problem)
}

// line returns the line number of an offset. It resumes counting from the offset of the previous call.
func (t *tree) line(offset int) int {
	if offset < t.counted {
		t.counted, t.lines = 0, 0
	}
	for ; t.counted < offset; t.counted++ {
		if c := t.text[t.counted]; c == '\n' || c == '\r' && !strings.HasPrefix(t.text[t.counted+1:], "\n") {
			t.lines++
		}
	}
	return t.lines + 1
}
