// Package redact takes personal data out of a message: its JSON body, its headers and its key.
//
// It fails closed: a body that it cannot read is an error, and is never passed on. Whatever it does
// not change keeps its bytes. Start with [PHI] or [PII], or with [New] for a policy of your own.
package redact

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/sakia-go/sakia/route"
)

// MinKeySize is the least length of a key, in bytes.
const MinKeySize = 16

// Redactor is a step that redacts each exchange by a policy.
type Redactor struct {
	profile Profile
	rules   []rule
	key     []byte
	err     error
}

// PHI returns a redactor for health data. The key makes the pseudonyms: with the same key, one
// patient gets the same pseudonym in every process.
func PHI(key []byte) *Redactor { return New(Policy{Profile: ProfilePHI}, key) }

// PII returns a redactor for personal data in business messages. The key is as for [PHI].
func PII(key []byte) *Redactor { return New(Policy{Profile: ProfilePII}, key) }

// New returns a redactor for a policy. A wrong policy or key is reported when the route is added.
func New(p Policy, key []byte) *Redactor {
	r := &Redactor{profile: p.Profile, key: slices.Clone(key)}
	r.rules, r.err = p.compile()
	if len(key) < MinKeySize {
		r.err = errors.Join(r.err, fmt.Errorf("redact: the key has %d bytes; it needs %d or more", len(key), MinKeySize))
	}
	return r
}

// Check returns what is wrong with the policy or the key.
func (r *Redactor) Check() error { return r.err }

// Process redacts ex. After an error ex is unchanged, and must not be sent on.
func (r *Redactor) Process(_ context.Context, ex *route.Exchange) error {
	if r.err != nil {
		return r.err
	}
	m := &message{Redactor: r, maxDepth: ex.Limits().Depth}
	var body *document
	if text := ex.Text(); text != "" {
		var err error
		if body, err = m.read(text); err != nil {
			return route.Permanent(fmt.Errorf("redact: body: %w", err))
		}
	}
	m.redactHeaders(ex)
	ex.Origin.ID = m.scrub(ex.Origin.ID)
	if body == nil {
		return nil
	}
	return ex.SetBody(body.finish())
}

// A message is the redaction of one exchange. It first takes out what names and structure point to,
// and learns those values; then it scrubs them, and what the detectors find, from all other text.
type message struct {
	*Redactor
	maxDepth int
	learned  phrases
}

// pseudonym returns a token that stands for value. 64 bits keep a country's patients apart.
func (r *Redactor) pseudonym(value string) string {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte(value))
	return "HASH-" + hex.EncodeToString(mac.Sum(nil)[:8])
}
