package redact

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sakia-go/sakia/internal/frozen"
)

// A charset is how a body's text is stored.
type charset uint8

const (
	inUTF8 charset = iota
	inUTF16LE
	inUTF16BE
	inSingleBytes
)

func (c charset) utf16() encoding.Encoding {
	return unicode.UTF16(c == inUTF16LE, unicode.IgnoreBOM)
}

func (c charset) encode(text string) string {
	switch c {
	case inUTF16LE, inUTF16BE:
		text, _ = c.utf16().NewEncoder().String(text)
	case inSingleBytes:
		text = toSingleBytes(text)
	default:
	}
	return text
}

// decodeText returns a body as UTF-8, and how it was stored. A byte order mark stays in the text.
// What is not text is an error.
func decodeText(body string) (text string, c charset, err error) {
	for _, other := range [...]struct{ mark, name string }{
		{"\x1f\x8b", "compressed with gzip"}, {"PK\x03\x04", "a ZIP archive"}, {"\x28\xb5\x2f\xfd", "compressed with zstd"},
		{"BZh9", "compressed with bzip2"}, {"%PDF-", "a PDF file"}, {`{\rtf`, "an RTF file"}, {"\xff\xfe\x00\x00", "UTF-32"},
	} {
		if strings.HasPrefix(body, other.mark) {
			return "", c, fmt.Errorf("the body is %s, which cannot be redacted", other.name)
		}
	}
	switch text, c = body, charsetOf(body); c {
	case inUTF16LE, inUTF16BE:
		if text, _ = c.utf16().NewDecoder().String(body); c.encode(text) != body {
			return "", c, errors.New("the body is UTF-16 that is cut short or damaged, or else binary")
		}
	case inSingleBytes:
		text = fromSingleBytes(body)
	default:
	}
	for i := 0; i < len(text); i++ {
		if i+8 <= len(text) && !hasControl(binary.LittleEndian.Uint64(frozen.Bytes(text[i:]))) {
			i += 7
			continue
		}
		// Besides white space, EDI and MLLP use the separators from 0x1c up, and DOS ends a file with 0x1a.
		if b := text[i]; b < 0x1a && (b < '\t' || b > '\r') {
			if err = fmt.Errorf("the body is binary, with a control byte at offset %d, and cannot be redacted", i); strings.HasPrefix(text, "\x00\x00") {
				err = fmt.Errorf("%w; if it has a schema in a registry, give the source schemaRegistryURL", err)
			}
			return "", c, err
		}
	}
	return text, c, nil
}

// hasControl reports whether any of eight bytes is below a space.
func hasControl(eight uint64) bool {
	const ones = 0x0101010101010101
	return (eight-' '*ones)&^eight&(0x80*ones) != 0
}

func charsetOf(body string) charset {
	switch {
	case strings.HasPrefix(body, "\xff\xfe"), len(body) > 3 && body[0] != 0 && body[1] == 0 && body[3] == 0:
		return inUTF16LE
	case strings.HasPrefix(body, "\xfe\xff"), len(body) > 3 && body[0] == 0 && body[2] == 0 && body[1] != 0:
		return inUTF16BE
	case !utf8.ValidString(body):
		return inSingleBytes
	}
	return inUTF8
}

// fromSingleBytes reads Windows-1252, which has Latin-1 in it. Every byte gets a character of its
// own, so text in any other code page also comes back as it was.
func fromSingleBytes(body string) string {
	var out strings.Builder
	out.Grow(len(body) + len(body)/8)
	for i := range len(body) {
		r := charmap.Windows1252.DecodeByte(body[i])
		if r == utf8.RuneError {
			r = rune(body[i])
		}
		out.WriteRune(r)
	}
	return out.String()
}

// escapeAgain escapes those characters of a rewritten value that its old spelling, raw, had only as
// escapes. The body's encoding may have no other way to hold them.
func escapeAgain(value, raw string, escape func(rune) string) string {
	if utf8.RuneCountInString(value) == len(value) {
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

func toSingleBytes(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok && r < 0x100 {
			b = byte(r)
		} else if !ok {
			b = '?' // it came from one of HL7's escapes, in a value that has been rewritten
		}
		out = append(out, b)
	}
	return string(out)
}
