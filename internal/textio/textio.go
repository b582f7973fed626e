// Package textio reads text as people save it.
package textio

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Unicode drops a byte order mark, and converts UTF-16 to UTF-8, which it reports. Other bytes pass
// as they are.
func Unicode(r io.Reader) (_ io.Reader, converted bool) {
	in := bufio.NewReader(r)
	var start []byte
	for n := 1; n <= 4 && !bytes.HasSuffix(start, []byte("\n")); n++ { // a short line that is typed must not wait for the next
		start, _ = in.Peek(min(max(n, in.Buffered()), 4)) // a reader that fails here fails again
	}
	order := unicode.LittleEndian
	switch head := string(start) + "\x01\x01\x01\x01"; {
	case head[:3] == "\ufeff":
		_, _ = in.Discard(3)
		return in, false
	case head[:2] == "\xfe\xff" || head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		order = unicode.BigEndian
	case head[:2] != "\xff\xfe" && (head[0] == 0 || head[1] != 0 || head[2] == 0 || head[3] != 0):
		return in, false
	}
	return transform.NewReader(in, unicode.UTF16(order, unicode.UseBOM).NewDecoder()), true
}

// UTF8 returns text that is not UTF-8 as read in the Windows code page that Latin-1 is a part of.
func UTF8(text string) string {
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text) // every byte has a meaning
	}
	return text
}
