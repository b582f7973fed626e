// Package files reads small text files in whatever encoding they were saved, writes files atomically, and checks and
// generates file names.
package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sakia-go/sakia/internal/textio"
)

// ReadText is [textio.ReadFile] with the path in its error.
func ReadText(path string) (string, error) {
	text, err := textio.ReadFile(path)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

// Section returns a reader of the first size bytes of r. Its Close does nothing. Unlike [io.NopCloser], it keeps the
// methods ReadAt and Size, which reading a ZIP archive needs.
func Section(r io.ReaderAt, size int64) io.ReadCloser {
	return section{io.NewSectionReader(r, 0, size)}
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

// Draft is a temporary file that readers do not see until it is published.
type Draft struct{ *os.File }

// NewDraft creates a draft in dir, which must be on the same file system as the path that it will be published to.
func NewDraft(dir string) (Draft, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return Draft{}, err
	}
	file, err := os.OpenFile(filepath.Join(dir, "."+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	return Draft{file}, err
}

// Publish flushes the draft to disk and renames it to path, replacing any existing file.
func (d Draft) Publish(path string) error {
	dir := filepath.Dir(path)
	if err := errors.Join(d.Sync(), d.Close(), os.MkdirAll(dir, 0o750)); err != nil {
		return err
	} else if err := os.Rename(d.Name(), path); err != nil {
		return err
	}
	for _, name := range []string{dir, filepath.Dir(dir)} {
		if folder, err := os.Open(name); err == nil {
			_, _ = folder.Sync(), folder.Close() // not every system can sync a folder
		}
	}
	return nil
}

// Discard removes the draft, unless it has been published.
func (d Draft) Discard() { _, _ = d.Close(), os.Remove(d.Name()) }

// Write writes a file atomically, so that readers see all of the content or none of it.
func Write(path string, content []byte) error {
	d, err := NewDraft(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer d.Discard()
	if _, err := d.Write(content); err != nil {
		return err
	}
	return d.Publish(path)
}
