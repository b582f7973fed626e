// Package envelope seals what a dead letter needs to be sent again, and the wire does not carry. Package route
// decides what goes in.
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

const (
	// passingKeyID is that of a key which lasts only as long as its process.
	passingKeyID = "0"
	// A key in the state layer is this version mark, and then the secret.
	storedKeyMark = "sakia-key-v1 "
	keySubject    = "the key for dead letters"
)

// Sealer seals and opens envelopes with an engine's key.
type Sealer struct {
	Side *host.Side
	// Secret, if set, gives what the key is derived from.
	Secret func() ([]byte, error)

	mu     sync.Mutex
	key    keyring.Key
	secret []byte
	err    error
	asked  time.Time
}

// Key returns the key. A failure to get it is reported, and stands for a while, so that not
// every dead letter waits for a state layer that is down.
func (k *Sealer) Key() (keyring.Key, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.key.AEAD == nil && (k.err == nil || time.Since(k.asked) > host.Reminder) {
		if k.key, k.err = k.makeKey(); k.err != nil {
			k.err = fmt.Errorf("without it, their headers can be neither sealed nor restored: %w", k.err)
		}
		k.asked = time.Now()
		k.Side.Advise(keySubject, k.err)
	}
	return k.key, k.err
}

// KnownSecret returns what the key is derived from.
func (k *Sealer) KnownSecret() ([]byte, error) {
	if _, err := k.Key(); err != nil {
		return nil, errors.Unwrap(err)
	}
	return k.secret, nil
}

func (k *Sealer) makeKey() (key keyring.Key, err error) {
	secret, passing := []byte(rand.Text()+rand.Text()), false
	switch {
	case k.Secret != nil:
		secret, err = k.Secret()
	case k.Side.State != nil:
		secret, err = storedSecret(k.Side.Work, k.Side.State, secret)
	default:
		passing = true
	}
	if err != nil {
		return key, err
	}
	k.secret = secret
	if key, err = keyring.Derive(secret, "sakia envelope 1"); err != nil {
		return key, err
	}
	if key.ID = hex.EncodeToString(key.HashKey[:4]); passing {
		key.ID = passingKeyID
	}
	return key, nil
}

// storedSecret returns the one in the state layer, and puts fresh there if it has none.
func storedSecret(ctx context.Context, store state.Store, fresh []byte) ([]byte, error) {
	place := state.Key{Space: "key", ID: "envelopes"}
	data, err := store.Get(ctx, place)
	if data == nil && err == nil {
		if err = store.Write(ctx, state.Batch{Put: []state.Value{{Key: place, Data: append([]byte(storedKeyMark), fresh...), IfAbsent: true}}}); err == nil {
			data, err = store.Get(ctx, place) // another instance's may have come first
		}
	}
	secret, ok := strings.CutPrefix(string(data), storedKeyMark)
	if err == nil && !ok {
		err = errors.New("the stored key is damaged, or from a later Sakia")
	}
	return []byte(secret), err
}
