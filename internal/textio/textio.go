// Package textio decodes bytes into text, by the same rules for files and for messages on every transport.
//
// A byte order mark takes precedence. Next comes the charset from an option or a Content-Type, and then the charset
// that the message declares in its own content. Start with [Decode].
package textio

import (
	"bufio"
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// ByteOrderMark may precede a text, but is not part of it.
const ByteOrderMark = "\ufeff"

// Declared returns the charset that is declared for data, or "". given is the charset from an option or a Content-Type.
func Declared(data string, given Charset) Charset {
	if c := marked(data); c != "" {
		return c
	} else if given = given.AsSent(); given != "" && (given != UTF8 || utf8.ValidString(data)) {
		return given
	}
	return Within(data).AsSent()
}

// Of returns the charset to decode data with, guessing if none is declared. It does not use charset.DetermineEncoding,
// which examines only 1,024 bytes and does not detect UTF-16 without a byte order mark, and so would misread real
// files.
func Of(data string, given Charset) Charset {
	c := Declared(data, given)
	switch valid := utf8.ValidString(data); {
	case c.Is("UTF-16"): // there is no byte order mark, so infer the order from the bytes
		return cmp.Or(unmarkedUTF16(data), utf16BE)
	case c != "" && c != UTF8 && (!valid || c.IsKnown()):
		return c
	case unmarkedUTF16(data) != "":
		return unmarkedUTF16(data)
	case valid || isDamagedUTF8(data):
		return UTF8
	}
	return Windows1252
}

// unmarkedUTF16 detects UTF-16 from the first two characters, which are ASCII in every format that Sakia reads.
func unmarkedUTF16(data string) Charset {
	switch {
	case len(data) < 4:
	case data[0] != 0 && data[1] == 0 && data[2] != 0 && data[3] == 0:
		return utf16LE
	case data[0] == 0 && data[1] != 0 && data[2] == 0 && data[3] != 0:
		return utf16BE
	}
	return ""
}

// isDamagedUTF8 reports whether data is mostly UTF-8, as when one value in it was truncated. The test is that it has
// more valid continuation bytes than invalid bytes.
func isDamagedUTF8(data string) bool {
	valid := strings.ToValidUTF8(data, "")
	return len(valid)-utf8.RuneCountInString(valid) > len(data)-len(valid)
}

// Decode returns data as UTF-8, without a byte order mark. It fails if the charset is unknown and the bytes are not UTF-8.
func Decode(data string, given Charset) (text string, err error) {
	if c := Of(data, given); c != UTF8 || !utf8.ValidString(data) {
		data, err = c.Decode(data)
	}
	return strings.TrimPrefix(data, ByteOrderMark), err
}

// Valid converts a value with no charset declaration, such as a header or a field, to valid UTF-8.
func Valid(value string) string {
	if utf8.ValidString(value) {
		return value
	} else if isDamagedUTF8(value) {
		return strings.ToValidUTF8(value, "\ufffd")
	}
	return fromWindows1252(value)
}

// NewReader is like [Decode], for a stream. If no charset is declared and the stream is not UTF-16, its bytes pass
// through unchanged, because later bytes could prove a guess wrong. The caller then decodes each part that it reads.
func NewReader(r io.Reader, given Charset) io.Reader {
	return newReader(r, func(head string) Charset { return cmp.Or(given.AsSent(), Within(head).AsSent()) })
}

// NewLineReader is [NewReader] for a stream whose lines are messages, each of which may declare a charset of its own.
func NewLineReader(r io.Reader) io.Reader {
	return newReader(r, func(string) Charset { return "" })
}

func newReader(r io.Reader, declared func(head string) Charset) io.Reader {
	in := bufio.NewReader(r)
	var head string
	for n := 1; n <= 4 && !strings.HasSuffix(head, "\n"); n++ { // a short typed line must not block until the next one arrives
		start, _ := in.Peek(max(n, min(in.Buffered(), headSize))) // a read error here recurs on the next read
		head = string(start)
	}
	c := marked(head)
	if c != "" {
		mark, _ := c.Encode(ByteOrderMark)
		_, _ = in.Discard(len(mark))
	}
	c = cmp.Or(c, declared(head), unmarkedUTF16(head), UTF8)
	if e, err := c.Encoding(); err == nil && c != UTF8 {
		return transform.NewReader(in, e.NewDecoder())
	}
	return in
}

// Encoded is the value that an expression gives for a body that is not plain UTF-8. It behaves as the decoded Text when
// it is read, and restores the original bytes in Data when it becomes a body again.
type Encoded struct {
	Data, Text string
	Charset    Charset
}

func (e Encoded) String() string { return e.Text }

// MarshalText returns the decoded text, so that JSON shows the value as a string.
func (e Encoded) MarshalText() ([]byte, error) { return []byte(e.Text), nil }
