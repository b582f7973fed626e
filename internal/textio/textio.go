// Package textio turns bytes into text, by one rule for files and for messages on every transport.
//
// A byte order mark comes first, then the charset that an option or a Content-Type gives, and then the one that the
// message names itself. Start with [Decode].
package textio

import (
	"bufio"
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// ByteOrderMark may lead a text, and is no part of it.
const ByteOrderMark = "\ufeff"

// Declared returns the charset that is declared for data, or "". given is what an option or a Content-Type says.
func Declared(data string, given Charset) Charset {
	if c := marked(data); c != "" {
		return c
	} else if given = given.AsSent(); given != "" && (given != UTF8 || utf8.ValidString(data)) {
		return given
	}
	return Within(data).AsSent()
}

// Of returns the charset to read data in. The guesses for undeclared text are Sakia's own: charset.DetermineEncoding
// looks at 1,024 bytes only, and knows no UTF-16 without a mark, so it would misread files that are in use.
func Of(data string, given Charset) Charset {
	c := Declared(data, given)
	switch valid := utf8.ValidString(data); {
	case c.Is("UTF-16"): // with no mark, so its bytes tell their order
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

// unmarkedUTF16 goes by the first two characters, which are ASCII in every format that Sakia reads.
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

// isDamagedUTF8 reports whether more bytes continue a UTF-8 character than are invalid, as when one value was cut short.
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

// Valid returns a value that has no declaration, such as a header or a field, as UTF-8.
func Valid(value string) string {
	if utf8.ValidString(value) {
		return value
	} else if isDamagedUTF8(value) {
		return strings.ToValidUTF8(value, "\ufffd")
	}
	return fromWindows1252(value)
}

// NewReader is [Decode] for a stream. Undeclared bytes other than UTF-16 pass as they are, since what is yet to come could
// prove a guess wrong; whoever reads a part of them decodes that part.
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
	for n := 1; n <= 4 && !strings.HasSuffix(head, "\n"); n++ { // a short line that is typed must not wait for the next
		start, _ := in.Peek(max(n, min(in.Buffered(), headSize))) // a reader that fails here fails again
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

// Encoded is a body that is not plain UTF-8, as an expression gives it. It is text to whatever reads it, and the same
// bytes again when it becomes a body.
type Encoded struct {
	Data, Text string
	Charset    Charset
}

func (e Encoded) String() string { return e.Text }

// MarshalText has JSON show the text.
func (e Encoded) MarshalText() ([]byte, error) { return []byte(e.Text), nil }
