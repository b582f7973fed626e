package redact

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
)

// Format names the form of a body: json, ndjson, fhir, xml, ccda, ubl, cii, hl7v2, x12, edifact, csv
// or text. A body of another form is then refused.
type Format string

// A reader parses text into a tree, and returns the guide that knows what its parts mean.
type reader func(*tree) (guide func(*tree), err error)

// readerOf returns the reader of a named format, or nil. FHIR, C-CDA, UBL and CII say what they are,
// so their names only fix the syntax.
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

// start returns text from its first character that matters. \v opens an MLLP frame.
func start(text string) string {
	text = strings.TrimPrefix(text, byteOrderMark)
	for text != "" && (isSpace(text[0]) || text[0] == '\v') {
		text = text[1:]
	}
	return text
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// beforeSpace returns where the white space starts that ends at an offset. strings.TrimRight would first build a set.
func beforeSpace(text string, at int) int {
	for at > 0 && isSpace(text[at-1]) {
		at--
	}
	return at
}

// structured returns the reader for a text that starts as one of the formats does, or nil.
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
		return readHL7 // which refuses segments with no header, where text would let them through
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

// readEmbedded reads the document within a value, such as JSON in a JSON string, if there is one.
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
		t.mask(i, unreadable) // a broken document, and not just text that starts with a bracket
	default:
		return false
	}
	return true
}

// errorAt names a place in the text, and never quotes it.
func (t *tree) errorAt(offset int, format, problem string) error {
	return fmt.Errorf("not valid %s at line %d, column %d: %s", format, t.line(offset), offset-strings.LastIndexAny(t.text[:offset], "\r\n"), problem)
}

// line returns the line that an offset is on, counting on from the last one asked for.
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
