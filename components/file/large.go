package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/route"
)

// deliverLarge routes a file that is above the size limit as a stream. If the file changes afterwards, the whole file
// is routed again.
func (s *source) deliverLarge(ctx context.Context, lane *route.Lane, f *file) error {
	info := f.seen
	file, err := os.Open(f.path)
	if s.in.Report(f.subject(), err); err != nil {
		return nil
	}
	if hasWriter(file) {
		return file.Close()
	}
	// Every attempt reads through this descriptor, so it gets the same file even if another file takes over the name.
	stop := context.AfterFunc(s.in.Context(), func() { _ = file.Close() })
	ex := s.message(f.name, info, "")
	ex.Headers.Set("CamelFileLength", int(info.Size()))
	_ = ex.SetBody(&route.Stream{Open: func() (io.ReadCloser, error) { return files.Section(file, info.Size()), nil }})
	ex.SetCharset(string(s.Charset))
	f.inFlight = true
	return lane.Deliver(ctx, ex, func() {
		stop()
		_ = file.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		f.inFlight, f.done, f.routed = false, info, 0
		s.finish(f, func() error { return s.moveLarge(f) })
	})
}

func (s *source) moveLarge(f *file) error {
	if now, err := os.Stat(f.path); err != nil || !unchanged(f.done, now) {
		return nil
	} else if s.Delete {
		return os.Remove(f.path)
	}
	name, err := s.archiveName(f)
	if err != nil {
		return err
	}
	to := filepath.Join(s.Move, name)
	if err := os.MkdirAll(filepath.Dir(to), 0o750); err != nil {
		return err
	}
	naming.Lock()
	defer naming.Unlock()
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		to = strings.TrimSuffix(to, filepath.Ext(to)) + f.done.ModTime().UTC().Format("-20060102T150405.000000000") + filepath.Ext(to)
	}
	return os.Rename(f.path, to)
}
