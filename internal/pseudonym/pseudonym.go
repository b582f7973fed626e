// Package pseudonym makes and recognises the tokens that stand for identifiers in redacted messages.
package pseudonym

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// Mark starts every pseudonym but that of a UUID.
const Mark = "HASH-"

// Func gives the pseudonym of a value, under one key.
type Func func(value string) string

// With returns the function for a key.
func With(key []byte) Func {
	return func(value string) string {
		return Make(value, func(text string) []byte {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(text))
			return mac.Sum(nil)
		})
	}
}

// Fingerprint tells whether two functions have the same key, and nothing else about it.
func (f Func) Fingerprint() string { return strings.TrimPrefix(f("\x00fingerprint"), Mark) }

// OfID returns the pseudonym that an ID is shown as, which even for a UUID is one beyond doubt.
func (f Func) OfID(id string) string {
	if IsUUID(id) {
		id = "urn:uuid:" + id
	}
	return f(id)
}

// Make returns the token for value, given a keyed hash. 64 bits keep a country's patients apart. A UUID
// gets a UUID, since that is all that some fields can hold.
func Make(value string, digest func(string) []byte) string {
	if value = strings.TrimSpace(value); IsUUID(value) {
		x := hex.EncodeToString(digest(strings.ToLower(value))[:16])
		return x[:8] + "-" + x[8:12] + "-4" + x[13:16] + "-8" + x[17:20] + "-" + x[20:]
	}
	var token [len(Mark) + 16]byte
	hex.Encode(token[copy(token[:], Mark):], digest(value)[:8])
	return string(token[:])
}

// IsUUID reports whether s is one, in either case.
func IsUUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' && strings.Trim(s, "0123456789abcdefABCDEF-") == ""
}

var shape = regexp.MustCompile(Mark + `[0-9a-f]{16}|[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}`)

// In returns the parts of text that have the shape of a pseudonym. One random UUID in four has it too.
func In(text string) []string { return shape.FindAllString(text, -1) }

// Is reports whether text is a pseudonym beyond doubt, which cannot be said of a UUID.
func Is(text string) bool {
	return len(text) == len(Mark)+16 && strings.HasPrefix(text, Mark) && strings.Trim(text[len(Mark):], "0123456789abcdef") == ""
}
