// Package envelope encrypts and authenticates a dead letter's envelope: a header with the data that is needed to resend
// the message but that brokers do not carry. Package route decides what the envelope contains.
package envelope

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/keyring"
	"github.com/sakia-go/sakia/route/header"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/state"
)

// An envelope consists of this version, the key's ID and the encrypted content in Base64, separated by dots.
const version = "v1"

var (
	// ErrNone is returned for text that is not a valid envelope, or for an envelope that belongs to another dead
	// letter.
	ErrNone     = errors.New("the dead letter's envelope is missing, damaged or from another message")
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
	} else if parts[1] != key.ID && parts[1] != ephemeralKeyID {
		return nil, errOtherKey
	}
	content, err := key.Open(nil, nil, sealed, []byte(parts[0]+"."+parts[1]+"."))
	if err != nil {
		return nil, ErrNone
	}
	return content, nil
}

// Omits reports whether the envelope can omit the value of header i, and take it from the dead letter itself on a
// resend. That applies to long UTF-8 text under a unique name, which every broker returns unchanged.
func Omits(all header.Headers, i int) bool {
	const short = 32
	text, _ := all[i].Value.(string)
	same := func(other header.Header) bool { return headername.Same(other.Name, all[i].Name) }
	return len(text) > short && utf8.ValidString(text) && !slices.ContainsFunc(all[:i], same) && !slices.ContainsFunc(all[i+1:], same)
}

const (
	// ephemeralKeyID is the ID of a key that exists only in the memory of one process.
	ephemeralKeyID = "0"
	// A key is stored in the state layer as this version mark followed by the secret.
	storedKeyMark = "sakia-key-v1 "
	keySubject    = "the key for dead letters"
)

// Sealer encrypts and decrypts envelopes with an engine's key.
type Sealer struct {
	Side *host.Side
	// Secret, if set, returns the secret that the key is derived from.
	Secret func() ([]byte, error)

	mu     sync.Mutex
	key    keyring.Key
	secret []byte
	err    error
	asked  time.Time
}

// Key returns the key. A failure to get it is reported as a health problem and cached for [host.Reminder], so that not
// every dead letter waits for a state layer that is down.
func (k *Sealer) Key() (keyring.Key, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.key.AEAD == nil && (k.err == nil || time.Since(k.asked) > host.Reminder) {
		if k.key, k.err = k.makeKey(); k.err != nil {
			k.err = fmt.Errorf("the key is unavailable, so the headers of dead letters cannot be saved or restored: %w", k.err)
		}
		k.asked = time.Now()
		k.Side.Advise(keySubject, k.err)
	}
	return k.key, k.err
}

// KnownSecret returns the secret that the key is derived from.
func (k *Sealer) KnownSecret() ([]byte, error) {
	if _, err := k.Key(); err != nil {
		return nil, errors.Unwrap(err)
	}
	return k.secret, nil
}

func (k *Sealer) makeKey() (key keyring.Key, err error) {
	secret, ephemeral := []byte(rand.Text()+rand.Text()), false
	switch {
	case k.Secret != nil:
		secret, err = k.Secret()
	case k.Side.State != nil:
		secret, err = storedSecret(k.Side.Work, k.Side.State, secret)
	default:
		ephemeral = true
	}
	if err != nil {
		return key, err
	}
	k.secret = secret
	if key, err = keyring.Derive(secret, "sakia envelope 1"); err != nil {
		return key, err
	}
	if key.ID = hex.EncodeToString(key.HashKey[:4]); ephemeral {
		key.ID = ephemeralKeyID
	}
	return key, nil
}

// storedSecret returns the secret from the state layer. If there is none yet, it stores fresh first.
func storedSecret(ctx context.Context, store state.Store, fresh []byte) ([]byte, error) {
	place := state.Key{Space: "key", ID: "envelopes"}
	data, err := store.Get(ctx, place)
	if data == nil && err == nil {
		if err = store.Write(ctx, state.Batch{Put: []state.Value{{Key: place, Data: append([]byte(storedKeyMark), fresh...), IfAbsent: true}}}); err == nil {
			data, err = store.Get(ctx, place) // another instance may have stored its secret first
		}
	}
	secret, ok := strings.CutPrefix(string(data), storedKeyMark)
	if err == nil && !ok {
		err = errors.New("the stored key is damaged, or from a later Sakia")
	}
	return []byte(secret), err
}
