package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sakia-go/sakia/internal/environment"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// keyFormat marks the version of a stored key. A stored key is one line: this mark, a space, and the key in the same
// form as in $SAKIA_KEY.
const keyFormat = "sakia-key-v1"

func newKey() []byte { return []byte(rand.Text() + rand.Text()) }

func keyFromEnvironment() (key []byte, given bool, err error) {
	text, _, err := environment.Lookup("SAKIA_KEY")
	if key = []byte(text); len(key) > 0 && len(key) < redact.MinKeySize {
		err = fmt.Errorf("SAKIA_KEY has %d bytes; it needs %d or more", len(key), redact.MinKeySize)
	}
	return key, len(key) > 0 || err != nil, err
}

// encryptionKeys returns the value of $SAKIA_ENCRYPTION_KEYS, unparsed.
func encryptionKeys() (string, error) {
	keys, _, err := environment.Lookup("SAKIA_ENCRYPTION_KEYS")
	return keys, err
}

func keyring() (redact.Keyring, error) {
	keys, err := encryptionKeys()
	ring, parseErr := redact.ParseKeyring(keys)
	if parseErr != nil {
		err = fmt.Errorf("SAKIA_ENCRYPTION_KEYS: %w", parseErr)
	}
	return ring, err
}

var sharedKey = state.Key{Space: "key", ID: "pseudonyms"}

func (l *stateLayer) keyPlace() string {
	if l.shared() {
		return "the table sakia_values"
	}
	return filepath.Join(l.location, "key")
}

// knownKey returns the key for pseudonyms: $SAKIA_KEY if it is set, and otherwise the key stored in the state layer. It
// returns nil if there is neither.
func (l *stateLayer) knownKey(ctx context.Context) ([]byte, error) {
	key, given, err := keyFromEnvironment()
	if given {
		return key, err
	} else if !l.shared() {
		key, err = os.ReadFile(l.keyPlace())
	} else if err = l.open(ctx); err != nil {
		return nil, err
	} else {
		key, err = l.Get(ctx, sharedKey)
	}
	if key == nil && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return nil, nil
	} else if err != nil {
		return nil, keyError(err)
	}
	text, ok := strings.CutPrefix(strings.TrimSpace(string(key)), keyFormat+" ")
	if !ok || len(text) < redact.MinKeySize {
		return nil, fmt.Errorf("the key in %s is damaged or from a later version: it should be %q and a key", l.keyPlace(), keyFormat)
	}
	return []byte(text), nil
}

func keyError(err error) error {
	return fmt.Errorf("the key for pseudonyms: %w; set SAKIA_KEY, or give another --state", err)
}

// pseudonymKey is like knownKey, but generates and stores a key if there is none.
func (l *stateLayer) pseudonymKey(ctx context.Context) ([]byte, error) {
	key, err := l.knownKey(ctx)
	if _, given, _ := keyFromEnvironment(); key != nil && !given {
		l.logger.Info("SAKIA_KEY is not set, so pseudonyms use the stored key", "in", l.keyPlace())
	}
	if key != nil || err != nil {
		return key, err
	}
	if line := fmt.Appendf(nil, "%s %s\n", keyFormat, newKey()); l.shared() {
		err = l.Write(ctx, state.Batch{Put: []state.Value{{Key: sharedKey, Data: line, IfAbsent: true}}})
	} else {
		err = createKey(l.keyPlace(), line)
	}
	if err != nil {
		return nil, keyError(err)
	}
	l.logger.Warn("SAKIA_KEY is not set, so a key for pseudonyms and dead letters has been made; back it up, because without it pseudonyms will change and dead letters will lose their headers", "in", l.keyPlace())
	return l.knownKey(ctx) // read it back, since another instance may have stored its key first
}

// A lateRedactor redacts with the phi profile. It is built on first use, so that no key is loaded or generated until an
// operator views a message.
type lateRedactor func() *redact.Redactor

func (r lateRedactor) Process(ctx context.Context, ex *route.Exchange) error {
	return r().Process(ctx, ex)
}
func (r lateRedactor) Pseudonym(value string) string { return r().Pseudonym(value) }
func (r lateRedactor) String() string                { return r().String() }

// redactor returns the redactor for the admin API. It uses the same key as the taps and the commands, so operators see
// the same pseudonyms everywhere. Without $SAKIA_KEY or a state layer, it uses a random key.
func (l *stateLayer) redactor(ctx context.Context, engine *route.Engine) lateRedactor {
	return sync.OnceValue(func() *redact.Redactor {
		key, _, _ := keyFromEnvironment() // already validated
		if engine.State() != nil {
			key, _ = l.pseudonymKey(ctx) // any failure is reported by the routes that need the key
		}
		if len(key) == 0 {
			key = newKey()
		}
		return redact.PHI(key)
	})
}

// withKey makes an engine encrypt the envelopes of its dead letters with the key for pseudonyms. The engine may need
// the key during a shutdown, so the lookup ignores the cancellation of ctx.
func (l *stateLayer) withKey(ctx context.Context) route.Option {
	return route.WithKey(func() ([]byte, error) { return l.pseudonymKey(context.WithoutCancel(ctx)) })
}

// createKey creates the key file atomically. If another process has just created the file, that file is kept.
func createKey(path string, line []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".key") // readable by its owner alone
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // the key remains under its linked name
	_, err = file.Write(line)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return os.Rename(file.Name(), path) // a file system without links
	}
	return nil
}
