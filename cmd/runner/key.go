package runner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/sakia-go/sakia/processors/redact"
)

// A key file is one line: this version mark, a space, and the key as $SAKIA_KEY would give it.
const keyFormat = "sakia-key-v1"

func newKey() []byte { return []byte(rand.Text() + rand.Text()) }

func keyFromEnvironment() (key []byte, given bool, err error) {
	key = []byte(os.Getenv("SAKIA_KEY"))
	if len(key) > 0 && len(key) < redact.MinKeySize {
		err = fmt.Errorf("SAKIA_KEY has %d bytes; it needs %d or more", len(key), redact.MinKeySize)
	}
	return key, len(key) > 0, err
}

// pseudonymKey returns $SAKIA_KEY, or else the key in the state folder, which it makes the first time.
func pseudonymKey(state string, logger *slog.Logger) ([]byte, error) {
	if key, given, err := keyFromEnvironment(); given {
		return key, err
	}
	path := filepath.Join(state, "key")
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKey(path); err == nil {
			logger.Warn("SAKIA_KEY is not set, so a key for pseudonyms has been made; keep it, or they will all change", "file", path)
			content, err = os.ReadFile(path)
		}
	} else if err == nil {
		logger.Info("SAKIA_KEY is not set, so pseudonyms use the stored key", "file", path)
	}
	if err != nil {
		return nil, fmt.Errorf("the key for pseudonyms: %w; set SAKIA_KEY, or give another --state folder", err)
	}
	key, ok := strings.CutPrefix(strings.TrimSpace(string(content)), keyFormat+" ")
	if !ok || len(key) < redact.MinKeySize {
		return nil, fmt.Errorf("%s is damaged or from a later version: it should be %q and a key", path, keyFormat)
	}
	return []byte(key), nil
}

// createKey makes the file appear whole, and leaves one that another process has just made.
func createKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".key") // readable by its owner alone
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // the link is what stays
	_, err = fmt.Fprintf(file, "%s %s\n", keyFormat, newKey())
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return os.Rename(file.Name(), path) // a file system without links
	}
	return nil
}
