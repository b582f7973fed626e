package option

import (
	"bytes"
	"errors"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes. It must have its unit: a bare 500 could be meant as copies or as megabytes. A comma is
// refused, since the library would read 1,5GB as 15GB.
type Size int64

// UnmarshalText reads such as 500MB.
func (b *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if *b = Size(n); err != nil || *b <= 0 || bytes.ContainsRune(text, ',') || !bytes.ContainsFunc(text, unicode.IsLetter) {
		return errors.New("use a size with its unit, such as 500MB or 1.5GiB")
	}
	return nil
}
