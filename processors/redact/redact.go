// Package redact removes personal data from a message's body, headers and key.
//
// Redaction has three layers. The first uses the structure and field names of the body's format. The second searches
// every text value for personal data. The third, the scrub, removes the values that the first layer found from wherever
// else they appear in the message.
//
// Redaction fails closed: a body that cannot be parsed is an error. Everything that is not redacted keeps its exact
// bytes. Start with [PHI] or [PII], or with [New] for a policy of your own.
package redact

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"slices"
	"sync"

	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// MinKeySize is the minimum length of a key, in bytes.
const MinKeySize = 16

// Redactor is a step that redacts each exchange according to a policy.
type Redactor struct {
	settings
	unknown  *tally // nil unless the redactor came from Counting
	messages sync.Pool
}

// settings is a compiled [Policy].
type settings struct {
	profile      Profile
	format       Format
	dates        Dates
	dropsProse   bool
	masksUnknown bool
	paths        []pathRule
	only         [][]string
	vocabularies []*vocabulary
	forAll       uint8 // 1-based index of the vocabulary that applies to every document, or 0
	detector     Detector
	key          []byte
	keyring      Keyring
	err          error
}

// PHI returns a redactor for health data. Pseudonyms are derived from key, so with the same key a patient gets the same
// pseudonym in every process and every format.
func PHI(key []byte) *Redactor { return New(Policy{Profile: ProfilePHI}, key) }

// PII returns a redactor for personal data in business messages. The key is as for [PHI].
func PII(key []byte) *Redactor { return New(Policy{Profile: ProfilePII}, key) }

// New returns a redactor for a policy. An invalid policy or key is reported by [Redactor.Check] when the route is
// added.
func New(p Policy, key []byte) *Redactor {
	r := &Redactor{settings: settings{
		profile: p.Profile, format: p.Format, dates: p.Dates, detector: p.Detector, key: slices.Clone(key), keyring: p.Keyring,
		dropsProse: p.FreeText == FreeTextDrop || p.FreeText == "" && p.Profile == ProfilePHI, masksUnknown: p.Unknown == UnknownMask,
	}}
	r.err = p.compile(r)
	if len(key) < MinKeySize {
		r.err = errors.Join(r.err, fmt.Errorf("redact: the key has %d bytes; it needs %d or more", len(key), MinKeySize))
	}
	return r
}

// Check returns an error if the policy or the key is invalid.
func (r *Redactor) Check() error { return r.err }

// Process redacts ex. After an error ex is unchanged, and must not be sent on.
func (r *Redactor) Process(ctx context.Context, ex *route.Exchange) error {
	_, err := r.redact(ctx, ex, listNothing)
	return err
}

// String names the profile, for a catalogue of taps.
func (r *Redactor) String() string {
	if len(r.paths) == 0 && len(r.only) == 0 && (r.dropsProse || r.profile != ProfilePHI) {
		return string(r.profile)
	} else if r.profile == "" {
		return "a policy"
	}
	return string(r.profile) + " with a policy"
}

// Hash returns an HMAC that uses the redactor's key. Use it to derive an ID that must not reveal its input.
func (r *Redactor) Hash() hash.Hash {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte("\x00hash\x00")) // a prefix, so that no sum equals a pseudonym
	return mac
}

// Pseudonym returns the token that stands for an identifier in redacted messages.
func (r *Redactor) Pseudonym(value string) string {
	m := r.newMessage(context.Background(), 0, listNothing)
	defer m.release()
	return m.pseudonym(value)
}

// guided reports whether the formats' guides run, which they do under the profiles phi and pii.
func (r *Redactor) guided() bool { return r.profile != "" && r.profile != ProfileTagged }

func (r *Redactor) redact(ctx context.Context, ex *route.Exchange, explain listing) ([]Change, error) {
	if r.err != nil {
		return nil, r.err
	}
	value, err := ex.Typed(ctx)
	if err != nil {
		return nil, fmt.Errorf("redact: %w", err)
	}
	// Ignore a permanent error here. A key that only looks like a value with a schema, as a large number may, gets a
	// pseudonym like any other key.
	key, err := ex.TypedKey(ctx)
	if err != nil && !route.IsPermanent(err) {
		return nil, fmt.Errorf("redact: %w", err)
	}
	m := r.newMessage(ctx, ex.Limits().Depth, explain)
	defer m.release()
	if err := m.redact(ex, value, key); m.failure != nil {
		return nil, fmt.Errorf("redact: the policy's detector: %w", route.Confidential(m.failure))
	} else if err != nil {
		return nil, route.Permanent(fmt.Errorf("redact: %w", err))
	}
	return m.changes, nil
}

func (m *message) redact(ex *route.Exchange, value, key *route.Typed) error {
	body, err := m.readBody(ex, value)
	var keyTree *tree
	if key != nil && err == nil {
		keyTree, err = m.readTyped(key, true)
	}
	if err != nil {
		return err
	}
	headers := m.readHeaders(ex.Headers, configuredIn(ex), key != nil)

	// Scrub only after the key, the body and the headers have all been read, so that every personal value is known.
	for _, t := range [...]*tree{keyTree, body, headers.tree} {
		if t != nil {
			t.scrubValues()
		}
	}
	if m.failure != nil {
		return m.failure
	}
	m.unknown.count(m)
	var newKey string
	if key != nil {
		newKey, err = key.Revised(keyTree.revisions())
	}
	if value != nil && err == nil {
		err = ex.Revise(value, body.revisions())
	} else if body != nil && err == nil {
		if redacted := body.finish(); redacted != body.text {
			err = ex.SetBody(textio.Encoded{Data: encodeText(redacted, m.charset), Charset: textio.Charset(ex.Charset())})
		}
	}
	if err != nil {
		return err
	}
	if ex.Headers = headers.apply(); key != nil {
		ex.Headers.Set(route.KeyHeader, newKey)
	}
	ex.Origin.ID, _ = m.scrub(ex.Origin.ID, open, masked)
	return nil
}

// readBody parses the body and applies the first layer. It returns nil for an empty body.
func (m *message) readBody(ex *route.Exchange, value *route.Typed) (_ *tree, err error) {
	var text string
	if value != nil {
		m.charset = textio.UTF8
		return m.readTyped(value, false)
	} else if text, m.charset, err = decodeText(ex.Text(), textio.Charset(ex.Charset())); err != nil || text == "" {
		return nil, err
	} else if m.profile == ProfileTagged && len(m.paths)+len(m.only) == 0 {
		return nil, errors.New("the body has no schema, so the profile tagged cannot tell what is personal in it")
	}
	return m.read(text, m.format)
}
