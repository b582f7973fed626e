package option

import (
	"bytes"
	"errors"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes. The unit is required, because a bare 500 could mean messages or megabytes. A comma is
// rejected, because the library would read 1,5GB as 15GB.
type Size int64

// UnmarshalText parses a size such as 500MB.
func (b *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if *b = Size(n); err != nil || *b <= 0 || bytes.ContainsRune(text, ',') || !bytes.ContainsFunc(text, unicode.IsLetter) {
		return errors.New("use a size with its unit, such as 500MB or 1.5GiB")
	}
	return nil
}
