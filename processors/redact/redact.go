// Package redact takes personal data out of a message: its body, its headers and its key.
//
// It works in three layers: the structure of the body's format, detectors for what is personal in any
// text, and a scrub of the values that the first layer found from wherever else they appear. It
// fails closed, and what it does not change keeps its bytes. Start with [PHI] or [PII], or with
// [New] for a policy of your own.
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

// MinKeySize is the least length of a key, in bytes.
const MinKeySize = 16

// Redactor is a step that redacts each exchange by a policy.
type Redactor struct {
	settings
	unknown  *tally // or nil
	messages sync.Pool
}

// settings are a policy, ready for use.
type settings struct {
	profile      Profile
	format       Format
	dates        Dates
	dropsProse   bool
	masksUnknown bool
	paths        []pathRule
	only         [][]string
	vocabularies []*vocabulary
	forAll       uint8 // the place from 1 of the vocabulary for every document, or 0
	detector     Detector
	key          []byte
	keyring      Keyring
	err          error
}

// PHI returns a redactor for health data. The key makes the pseudonyms: with the same key, one
// patient gets the same pseudonym in every process and every format.
func PHI(key []byte) *Redactor { return New(Policy{Profile: ProfilePHI}, key) }

// PII returns a redactor for personal data in business messages. The key is as for [PHI].
func PII(key []byte) *Redactor { return New(Policy{Profile: ProfilePII}, key) }

// New returns a redactor for a policy. A wrong policy or key is reported when the route is added.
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

// Check returns what is wrong with the policy or the key.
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

// Hash returns a hash under the redactor's key, for an ID that must not give away what it was made of.
func (r *Redactor) Hash() hash.Hash {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte("\x00hash\x00")) // so that no sum is a pseudonym
	return mac
}

// Pseudonym returns the token that stands for an identifier in redacted messages.
func (r *Redactor) Pseudonym(value string) string {
	m := r.newMessage(context.Background(), 0, listNothing)
	defer m.release()
	return m.pseudonym(value)
}

// guided reports whether a profile's rules apply.
func (r *Redactor) guided() bool { return r.profile != "" && r.profile != ProfileTagged }

func (r *Redactor) redact(ctx context.Context, ex *route.Exchange, explain listing) ([]Change, error) {
	if r.err != nil {
		return nil, r.err
	}
	value, err := ex.Typed(ctx)
	if err != nil {
		return nil, fmt.Errorf("redact: %w", err)
	}
	// A key that only looks as if it had a schema, as a large number may, gets a pseudonym like any other.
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

	// All that the message gives away is known only now, so only now can the rest be scrubbed.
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

// readBody returns nil for an empty one.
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
