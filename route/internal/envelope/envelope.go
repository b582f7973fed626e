// Package envelope seals what a dead letter needs to be sent again, and the wire does not carry. Package route
// decides what goes in.
package envelope

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/route/header"
)

// An envelope is this version, the key's ID and the sealed content in Base64, with dots between them.
const version = "v1"

var (
	// ErrNone is the error of text that is no envelope, or not that of its letter.
	ErrNone     = errors.New("it has no envelope that is its own")
	errOtherKey = errors.New("its headers are sealed with another key")
)

// Seal returns the envelope for content, or "" if there is no key.
func (k *Sealer) Seal(content []byte) string {
	key, err := k.Key()
	if err != nil {
		return ""
	}
	prefix := version + "." + key.ID + "."
	return prefix + base64.RawURLEncoding.EncodeToString(key.Seal(nil, nil, content, []byte(prefix)))
}

// Open returns the content of an envelope.
func (k *Sealer) Open(text string) ([]byte, error) {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || parts[0] != version {
		return nil, ErrNone
	}
	sealed, err := base64.RawURLEncoding.DecodeString(parts[2])
	if err != nil {
		return nil, ErrNone
	}
	key, err := k.Key()
	if err != nil {
		return nil, err
	} else if parts[1] != key.ID && parts[1] != passingKeyID {
		return nil, errOtherKey
	}
	content, err := key.Open(nil, nil, sealed, []byte(parts[0]+"."+parts[1]+"."))
	if err != nil {
		return nil, ErrNone
	}
	return content, nil
}

// Omits reports whether an envelope may leave the value of one of the headers to its letter: it is long, and comes
// back from any broker as it was sent.
func Omits(all header.Headers, i int) bool {
	const short = 32
	text, _ := all[i].Value.(string)
	same := func(other header.Header) bool { return headername.Same(other.Name, all[i].Name) }
	return len(text) > short && utf8.ValidString(text) && !slices.ContainsFunc(all[:i], same) && !slices.ContainsFunc(all[i+1:], same)
}
