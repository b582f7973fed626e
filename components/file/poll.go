package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

// polled is the set of paths that pollEnrich has read and whose messages are not yet safe.
type polled struct{ sync.Map }

// newPoller returns the poller for pollEnrich, which reads the first file of a folder in name order. It ignores
// subfolders.
func newPoller(scope *route.Scope, o options) (route.Poller, error) {
	s, err := readerOf(o, nil)
	if o.isIdempotent() {
		err = errors.Join(err, errors.New("pollEnrich does not support idempotent; follow it with an idempotentConsumer on the header CamelFileName"))
	}
	taken := route.Shared(scope, (*polled)(nil), func() *polled { return &polled{} })
	return func(patience context.Context, ex *route.Exchange) (*route.Exchange, error) {
		for {
			message, err := s.poll(ex, taken)
			if message != nil || err != nil || backoff.Sleep(patience, s.Delay) != nil {
				return message, err
			}
		}
	}, err
}

func (s *source) poll(ex *route.Exchange, taken *polled) (*route.Exchange, error) {
	entries, err := s.candidates()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(s.Dir, entry.Name())
		info, infoErr := entry.Info()
		if strings.HasPrefix(name, ".") || !entry.Type().IsRegular() || !s.wanted(name) || infoErr != nil {
			continue
		}
		content, err := read(path, info, ex.Limits().MessageSize)
		if err != nil {
			return nil, err
		} else if content == nil {
			continue
		} else if s.Noop {
			return s.message(name, info, frozen.String(content)), nil
		} else if _, other := taken.LoadOrStore(path, true); other {
			continue
		}
		logger := ex.Logger()
		ex.WhenSafe(func(err error, release func(error)) {
			defer release(nil)
			if err == nil {
				if err := s.putAway(path, name, content); err != nil {
					logger.Error("a polled file cannot be moved aside, and is not polled again", "file", path, "error", err)
					return
				}
			}
			taken.Delete(path)
		})
		return s.message(name, info, frozen.String(content)), nil
	}
	return nil, err
}

// candidates returns the directory entries that a poll considers. With fileName set it does not list the folder,
// because a folder that stores claim checks may contain millions of files.
func (s *source) candidates() ([]fs.DirEntry, error) {
	if s.FileName == "" {
		return os.ReadDir(s.Dir)
	} else if filepath.Base(s.FileName) != s.FileName { // the name may come from a message, so refuse a path
		return nil, nil
	}
	info, err := os.Lstat(filepath.Join(s.Dir, s.FileName))
	if err != nil {
		return nil, err
	}
	return []fs.DirEntry{fs.FileInfoToDirEntry(info)}, nil
}

func (s *source) putAway(path, name string, content []byte) error {
	if !s.Delete {
		archive, err := openFolder(s.Move)
		if err != nil {
			return err
		}
		defer archive.Close()
		if err := archive.keep(name, content); err != nil {
			return err
		}
	}
	return os.Remove(path)
}
