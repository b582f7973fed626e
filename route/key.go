package route

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/keyring"
	"github.com/sakia-go/sakia/route/state"
)

// WithKey gives the secret, of 16 bytes or more, that seals the [EnvelopeHeader] of dead letters. It is
// asked for when it is first needed. Without it the engine keeps a key of its own in the state layer. If
// there is none, letters from before a restart are sent again without their headers.
func WithKey(secret func() ([]byte, error)) Option { return func(e *Engine) { e.key.secret = secret } }

const (
	// passingKeyID is that of a key which lasts only as long as its process.
	passingKeyID = "0"
	// A key in the state layer is this version mark, and then the secret.
	storedKeyMark = "sakia-key-v1 "
	keySubject    = "the key for dead letters"
)

type engineKey struct {
	secret func() ([]byte, error)

	mu    sync.Mutex
	key   keyring.Key
	err   error
	asked time.Time
}

// envelopeKey returns the key. A failure to get it is reported, and stands for a while, so that not
// every dead letter waits for a state layer that is down.
func (e *Engine) envelopeKey() (keyring.Key, error) {
	k := &e.key
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.key.AEAD == nil && (k.err == nil || time.Since(k.asked) > reminder) {
		if k.key, k.err = e.makeKey(); k.err != nil {
			k.err = fmt.Errorf("without it, their headers can be neither sealed nor restored: %w", k.err)
		}
		k.asked = time.Now()
		e.Scope().Advise(keySubject, k.err)
	}
	return k.key, k.err
}

// loadKey gets the key while the state layer is known to be up, if a route is likely to need it.
func (e *Engine) loadKey() {
	if slices.ContainsFunc(e.routes, func(r *runningRoute) bool { return r.deadLetter.Scheme != "" }) {
		_, _ = e.envelopeKey() // it reports a failure itself
	}
}

func (e *Engine) makeKey() (key keyring.Key, err error) {
	secret, passing := []byte(rand.Text()+rand.Text()), false
	switch {
	case e.key.secret != nil:
		secret, err = e.key.secret()
	case e.state != nil:
		secret, err = storedSecret(e.work, e.state, secret)
	default:
		passing = true
	}
	if err != nil {
		return key, err
	}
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
