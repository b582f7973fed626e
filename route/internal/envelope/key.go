package envelope

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/keyring"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/state"
)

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

	mu    sync.Mutex
	key   keyring.Key
	err   error
	asked time.Time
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
