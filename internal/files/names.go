package files

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// IsInside reports whether a relative name stays within its folder. It treats a backslash as a separator on every
// system, because the name may have come from Windows.
func IsInside(name string) bool {
	name = strings.ReplaceAll(name, `\`, "/")
	return filepath.IsLocal(name) && filepath.Clean(name) != "." && !strings.ContainsFunc(name, unicode.IsControl)
}

// NameFromID derives a file name from a message's ID, for a message that has no file name.
func NameFromID(id string) string {
	name := strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '_') {
			return r
		}
		return '-'
	}, id)
	return cmp.Or(strings.TrimLeft(name[:min(len(name), 160)], ".-"), "message")
}

// NamesFor returns the names to try in order, in case a different file already has name: name itself, name with a short
// hash, and name with the full hash.
func NamesFor(name string, sum [sha256.Size]byte) []string {
	const longestStem = 180 // leaves room for the hash within a file system's 255 bytes
	ext := filepath.Ext(name)
	dir, stem := filepath.Split(strings.TrimSuffix(name, ext))
	stem = dir + strings.ToValidUTF8(stem[:min(len(stem), longestStem)], "")
	return []string{name, stem + "-" + hex.EncodeToString(sum[:6]) + ext, stem + "-" + hex.EncodeToString(sum[:]) + ext}
}

// Filter compiles Camel's options include and exclude.
func Filter(include, exclude string) (func(name string) bool, error) {
	compile := func(option, pattern string) (*regexp.Regexp, error) {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("%s is a regular expression, such as .*\\.csv: %w", option, err)
		}
		return regexp.Compile("(?i)^(?:" + pattern + ")$")
	}
	wanted, includeErr := compile("include", include)
	unwanted, excludeErr := compile("exclude", exclude)
	return func(name string) bool {
		return (include == "" || wanted.MatchString(name)) && !unwanted.MatchString(name)
	}, errors.Join(includeErr, excludeErr)
}
