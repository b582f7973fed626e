// Package pseudonym makes and recognises the tokens that stand for identifiers in redacted messages.
package pseudonym

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// Mark is the prefix of every pseudonym, except the pseudonym of a UUID.
const Mark = "HASH-"

// Func returns the pseudonym of a value under one key.
type Func func(value string) string

// With returns the Func for a key.
func With(key []byte) Func {
	return func(value string) string {
		return Make(value, func(text string) []byte {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(text))
			return mac.Sum(nil)
		})
	}
}

// Fingerprint returns a string that is the same for two Funcs with the same key, and reveals nothing else about the
// key.
func (f Func) Fingerprint() string { return strings.TrimPrefix(f("\x00fingerprint"), Mark) }

// OfID returns the pseudonym under which an ID is displayed. The result starts with [Mark] even for a UUID, so that it
// cannot be mistaken for a real ID.
func (f Func) OfID(id string) string {
	if IsUUID(id) {
		id = "urn:uuid:" + id
	}
	return f(id)
}

// Make returns the pseudonym of value, using the keyed hash digest. A pseudonym has 64 bits, which is enough to
// distinguish all the patients of a country. The pseudonym of a UUID is a UUID, since some fields accept nothing else.
func Make(value string, digest func(string) []byte) string {
	if value = strings.TrimSpace(value); IsUUID(value) {
		x := hex.EncodeToString(digest(strings.ToLower(value))[:16])
		return x[:8] + "-" + x[8:12] + "-4" + x[13:16] + "-8" + x[17:20] + "-" + x[20:]
	}
	var token [len(Mark) + 16]byte
	hex.Encode(token[copy(token[:], Mark):], digest(value)[:8])
	return string(token[:])
}

// IsUUID reports whether s is a UUID, in upper or lower case.
func IsUUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' && strings.Trim(s, "0123456789abcdefABCDEF-") == ""
}

var shape = regexp.MustCompile(Mark + `[0-9a-f]{16}|[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}`)

// In returns the parts of text that look like pseudonyms. One random UUID in four looks like a pseudonym too.
func In(text string) []string { return shape.FindAllString(text, -1) }

// Is reports whether text is certainly a pseudonym. It returns false for a UUID, which could be a real ID.
func Is(text string) bool {
	return len(text) == len(Mark)+16 && strings.HasPrefix(text, Mark) && strings.Trim(text[len(Mark):], "0123456789abcdef") == ""
}
