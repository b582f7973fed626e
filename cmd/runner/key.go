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

	"github.com/sakia-go/sakia/internal/environment"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// A stored key is one line: this version mark, a space, and the key as $SAKIA_KEY would give it.
const keyFormat = "sakia-key-v1"

func newKey() []byte { return []byte(rand.Text() + rand.Text()) }

func keyFromEnvironment() (key []byte, given bool, err error) {
	text, _, err := environment.Lookup("SAKIA_KEY")
	if key = []byte(text); len(key) > 0 && len(key) < redact.MinKeySize {
		err = fmt.Errorf("SAKIA_KEY has %d bytes; it needs %d or more", len(key), redact.MinKeySize)
	}
	return key, len(key) > 0 || err != nil, err
}

// encryptionKeys returns them as they are written.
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

// pseudonymKey returns $SAKIA_KEY, or else the key that is kept with the state, which it makes the
// first time.
func (l *stateLayer) pseudonymKey(ctx context.Context) ([]byte, error) {
	if key, given, err := keyFromEnvironment(); given {
		return key, err
	}
	place := filepath.Join(l.location, "key")
	read := func() ([]byte, error) { return os.ReadFile(place) }
	create := func(line []byte) error { return createKey(place, line) }
	if l.shared() {
		if err := l.open(ctx); err != nil {
			return nil, err
		}
		place = "the table sakia_values"
		k := state.Key{Space: "key", ID: "pseudonyms"}
		read = func() ([]byte, error) { return l.Get(ctx, k) }
		create = func(line []byte) error {
			return l.Write(ctx, state.Batch{Put: []state.Value{{Key: k, Data: line, IfAbsent: true}}})
		}
	}
	content, err := read()
	if content == nil && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		if err = create(fmt.Appendf(nil, "%s %s\n", keyFormat, newKey())); err == nil {
			l.logger.Warn("SAKIA_KEY is not set, so a key for pseudonyms and dead letters has been made; keep it, or pseudonyms will change and dead letters lose their headers", "in", place)
			content, err = read() // another instance's may have come first
		}
	} else if err == nil {
		l.logger.Info("SAKIA_KEY is not set, so pseudonyms use the stored key", "in", place)
	}
	if err != nil {
		return nil, fmt.Errorf("the key for pseudonyms: %w; set SAKIA_KEY, or give another --state", err)
	}
	key, ok := strings.CutPrefix(strings.TrimSpace(string(content)), keyFormat+" ")
	if !ok || len(key) < redact.MinKeySize {
		return nil, fmt.Errorf("the key in %s is damaged or from a later version: it should be %q and a key", place, keyFormat)
	}
	return []byte(key), nil
}

// withKey has an engine seal its dead letters with the same secret, which it may ask for during a shutdown too.
func (l *stateLayer) withKey(ctx context.Context) route.Option {
	return route.WithKey(func() ([]byte, error) { return l.pseudonymKey(context.WithoutCancel(ctx)) })
}

// createKey makes the file appear whole, and leaves one that another process has just made.
func createKey(path string, line []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".key") // readable by its owner alone
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // the link is what stays
	_, err = file.Write(line)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return os.Rename(file.Name(), path) // a file system without links
	}
	return nil
}
