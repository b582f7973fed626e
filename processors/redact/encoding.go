package redact

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/textio"
)

// encodeText returns redacted text in the charset that it was read in.
func encodeText(text string, c textio.Charset) string {
	data, err := c.Encode(text)
	if err != nil { // a rewritten value has a character from an HL7 escape that the charset lacks
		data, _ = c.Encode(strings.Map(func(r rune) rune {
			if _, err := c.Encode(string(r)); err != nil {
				return '?'
			}
			return r
		}, text))
	}
	return data
}

var otherFiles = []struct{ mark, name string }{
	{"\x1f\x8b", "compressed with gzip"}, {"PK\x03\x04", "a ZIP archive"}, {"\x28\xb5\x2f\xfd", "compressed with zstd"},
	{"BZh9", "compressed with bzip2"}, {"%PDF-", "a PDF file"}, {`{\rtf`, "an RTF file"}, {"\xff\xfe\x00\x00", "UTF-32"},
}

// decodeText returns a body as UTF-8, and the charset that it was stored in. A byte order mark is kept in the text. A
// body that is not text is an error.
func decodeText(body string, given textio.Charset) (text string, c textio.Charset, err error) {
	for _, other := range otherFiles {
		if body != "" && body[0] == other.mark[0] && strings.HasPrefix(body, other.mark) {
			return "", c, fmt.Errorf("the body is %s, which cannot be redacted", other.name)
		}
	}
	if text, c, err = reversibly(body, given); err != nil {
		return "", c, err
	}
	for i := 0; i < len(text); i++ {
		if i+8 <= len(text) {
			controls := controlsIn(binary.LittleEndian.Uint64(frozen.Bytes(text[i:])))
			if i += min(bits.TrailingZeros64(controls)/8, 7); controls == 0 {
				continue
			}
		}
		// Besides white space, EDI and MLLP use the separators from 0x1c up, and DOS ends a file with 0x1a.
		if b := text[i]; b < 0x1a && (b < '\t' || b > '\r') {
			if err = fmt.Errorf("the body is binary, with a control byte at offset %d, and cannot be redacted", i); strings.HasPrefix(text, "\x00\x00") {
				err = fmt.Errorf("%w; if it has a schema in a registry, set schemaRegistryURL on the source", err)
			}
			return "", c, err
		}
	}
	return text, c, nil
}

const ones = 0x0101010101010101

// controlsIn tests eight bytes for control characters. The lowest set bit of the result is in the first byte that is
// below a space. The result is 0 if there is no such byte.
func controlsIn(eight uint64) uint64 { return (eight - ' '*ones) &^ eight & (0x80 * ones) }

func isASCII(text string) bool {
	for ; len(text) >= 8; text = text[8:] {
		if binary.LittleEndian.Uint64(frozen.Bytes(text))&(0x80*ones) != 0 {
			return false
		}
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// reversibly decodes a body so that encoding it again gives the same bytes.
func reversibly(body string, given textio.Charset) (string, textio.Charset, error) {
	// Read non-ASCII text that is valid UTF-8 as UTF-8, whatever it declares. A wrong declaration could otherwise
	// garble a name and hide it from the search.
	valid := utf8.ValidString(body)
	if valid && !isASCII(body) {
		return body, textio.UTF8, nil
	}
	switch c := textio.Of(body, given); {
	case valid && c == textio.UTF8:
		return body, textio.UTF8, nil
	case c != textio.UTF8:
		if text, err := c.Decode(body); err == nil && encodeText(text, c) == body {
			return text, c, nil
		} else if c.IsUTF16() {
			return "", c, errors.New("the body is UTF-16 that is cut short or damaged, or else binary")
		}
	}
	text, err := textio.Windows1252.Decode(body)
	return text, textio.Windows1252, err
}

// isPlain reports whether a value needs no escape in JSON or XML.
func isPlain(value string) bool {
	for i := range len(value) {
		if c := value[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '&' || c == '<' || c == '>' || c == '\'' {
			return false
		}
	}
	return true
}

// escapeAgain escapes each non-ASCII character of a rewritten value that did not appear literally in raw, the value's
// original spelling. The body's charset may have no other way to represent that character.
func escapeAgain(value, raw string, escape func(rune) string) string {
	if isASCII(value) {
		return value
	}
	bare := map[rune]bool{}
	for _, r := range raw {
		bare[r] = true
	}
	var out strings.Builder
	for _, r := range value {
		if r < utf8.RuneSelf || bare[r] {
			out.WriteRune(r)
		} else {
			out.WriteString(escape(r))
		}
	}
	return out.String()
}
