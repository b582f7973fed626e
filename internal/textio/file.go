package textio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is that of the largest file that [ReadFile] reads.
const MaxFileSize = 8 << 20

// ReadFile returns a file as UTF-8, however it was saved: with a byte order mark, as UTF-16, or in
// the Windows code page that Latin-1 is a part of. Its lines end in LF, and an error leaves the path out.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return "", withoutPath(err)
	}
	if len(raw) > MaxFileSize {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	var fallback transform.Transformer = transform.Nop
	switch {
	case len(raw) > 1 && raw[0] == 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case len(raw) > 1 && raw[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case !utf8.Valid(raw):
		fallback = charmap.Windows1252.NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(fallback), raw)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}

// withoutPath drops the path from an error that will be given its place.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
