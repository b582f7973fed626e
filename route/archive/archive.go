// Package archive implements the message store: an append-only, hash-chained log of messages in the state layer.
//
// Each entry's hash, called its link, covers the previous entry's hash. [Store.Verify] can therefore name the first
// entry that was changed, removed or moved by anything other than [Store.Erase] or retention. A [Seal] that is kept
// elsewhere also reveals a store that was rewritten or truncated. Routes write to a store through store: URIs. Start
// with [Open].
package archive

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/keyring"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// Store is one message store.
type Store struct {
	name   string
	chains state.Chains
	keys   keyring.Ring
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// Open returns the store with the given name. A store exists once it has its first entry.
//
// keys lists the encryption keys as comma-separated ID:SECRET pairs, and may be empty. The first key encrypts new
// entries, and any key in the list can decrypt.
func Open(chains state.Chains, name, keys string) (*Store, error) {
	if !namePattern.MatchString(name) {
		return nil, errors.New("a store's name is up to 100 letters, digits, dots, dashes and underscores")
	}
	ring, err := keyring.Parse(keys, "sakia message store 1")
	return &Store{name, chains, ring}, err
}

// Head returns the start and end of the store's chain. If the store does not exist, the error is [route.ErrNotFound].
func (s *Store) Head(ctx context.Context) (state.Head, error) {
	heads, err := s.chains.Heads(ctx)
	var names []string
	for _, h := range heads {
		if h.Name == s.name {
			return h, nil
		} else if namePattern.MatchString(h.Name) { // the other chains are trails
			names = append(names, h.Name)
		}
	}
	return state.Head{}, cmp.Or(err, error(notFound{option.NotAmong("store", s.name, names)}))
}

type notFound struct{ error }

func (notFound) Is(target error) bool { return target == route.ErrNotFound }

// Row converts a message to a row for [Store.Append].
func (s *Store) Row(ex *route.Exchange, now time.Time, encrypt bool) (state.Row, error) {
	if encrypt && len(s.keys) == 0 {
		return state.Row{}, errors.New("there is no key to encrypt with")
	}
	kept := Keep(ex, now)
	keepSteering(kept, ex)
	r := state.Row{
		Stored: now.UnixMilli(), Time: kept.Origin.Time.UnixMilli(), Channel: label(kept.Origin.Channel), Tap: label(route.Text(ex.Headers.Get("tap_id"))),
		MessageID: idHash(kept.Origin.ID), Copy: s.identity(ex, encrypt), Keys: keysOf(ex).Hashes(),
	}
	const overhead = 256
	if r.Data, _ = kept.AppendBinary(salted(plainForm, kept.Size()+overhead)); encrypt {
		_, plain := content(r)
		key := s.keys[0]
		r.Data = key.Seal(append(salted(encryptedForm, len(plain)+overhead), key.ID+":"...), nil, plain, r.Copy)
	}
	return r, nil
}

// Keep returns the part of a message that a store or a lake keeps: the body, the key, the file name and the headers
// that would be sent to a broker. If ex is a tap's copy, the result has the origin of the original message. Otherwise
// its origin time is now.
func Keep(ex *route.Exchange, now time.Time) *route.Exchange {
	kept := route.NewExchange(nil)
	kept.TakeBody(ex)
	for name, value := range ex.Outbound() {
		kept.Headers.Add(name, value)
	}
	for _, name := range []string{route.KeyHeader, route.FileNameHeader} {
		if value := ex.Headers.Get(name); value != nil {
			kept.Headers.Add(name, value)
		}
	}
	header := func(name string) string { return route.Text(ex.Headers.Get(name)) }
	kept.Origin = route.Origin{Channel: cmp.Or(header("tap_source_channel"), ex.Origin.Channel), ID: header("tap_original_message_id"), Position: header("tap_source_position"), Time: now}
	if captured, err := time.Parse(time.RFC3339, header("tap_captured_at")); err == nil && captured.Unix() > 0 {
		kept.Origin.Time = captured
	}
	if ex.Origin.Hops == 0 { // a copy's Origin.ID is not redacted, so it must not be stored
		kept.Origin.ID = cmp.Or(kept.Origin.ID, ex.Origin.ID)
	}
	if header("tap_id") == "" {
		kept.Origin.Position = ex.Origin.Position
	}
	return kept
}

// steeringProperty is the property that stores a message's control headers (Camel*, kafka.*), as a list of alternating
// names and values. Only a replay uses these headers, so queries do not show them.
const steeringProperty = "SakiaSteering"

func keepSteering(kept, ex *route.Exchange) {
	var pairs []any
	for _, h := range ex.Headers {
		if h.Steers() && kept.Headers.Get(h.Name) == nil {
			pairs = append(pairs, h.Name, h.Value)
		}
	}
	if pairs != nil {
		kept.Properties()[steeringProperty] = pairs
	}
}

func takeSteering(ex *route.Exchange) (headers route.Headers) {
	pairs, _ := ex.Properties()[steeringProperty].([]any)
	for i := 1; i < len(pairs); i += 2 {
		headers.Add(route.Text(pairs[i-1]), pairs[i])
	}
	delete(ex.Properties(), steeringProperty)
	return headers
}

// label makes text from a sender valid for a text column of any database: at most 255 bytes, in UTF-8, without NULs.
func label(text string) string {
	const longest = 255
	return strings.ReplaceAll(strings.ToValidUTF8(text[:min(len(text), longest)], "?"), "\x00", "?")
}

func idHash(id string) []byte {
	sum := sha256.Sum256([]byte(id))
	return sum[:12]
}

// identity returns the deduplication key of ex: a hash that is the same when the message is delivered again.
func (s *Store) identity(ex *route.Exchange, keyed bool) []byte {
	hash := sha256.New()
	if keyed { // an unkeyed hash could confirm a guess at the encrypted content
		hash = hmac.New(sha256.New, s.keys[0].HashKey)
	}
	if id := route.Text(ex.Headers.Get("tap_copy_id")); id != "" {
		// The visit count distinguishes the parts of a split copy. The body is not hashed, since it can differ between
		// redeliveries.
		fmt.Fprintf(hash, "%q %d", id, max(ex.Visit("store:"+s.name+id), 1))
		return hash.Sum(nil)[:16]
	}
	if ex.Headers.Get("tap_original_message_id") == nil {
		fmt.Fprintf(hash, "%q %q %q ", ex.Origin.Channel, ex.Origin.Position, ex.Origin.ID)
	}
	fmt.Fprintf(hash, "%d ", max(ex.Visit("store:"+s.name), 1))
	for name, value := range ex.Outbound() {
		if name != "tap_captured_at" && name != "traceparent" && name != ReplayedHeader && name != route.EnvelopeHeader && name != "tap_source_position" {
			fmt.Fprintf(hash, "%q %q ", name, route.Text(value))
		}
	}
	hash.Write(frozen.Bytes(ex.Text()))
	return hash.Sum(nil)[:16]
}

// Append adds the rows in order, skipping any that the store already contains, and returns once they are on disk.
func (s *Store) Append(ctx context.Context, rows []state.Row) error {
	return s.chains.Extend(ctx, s.name, rows, s.setLink)
}

func (s *Store) setLink(previous []byte, r *state.Row) { r.Link = s.link(previous, *r) }
