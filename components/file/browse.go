package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

type browsedFile struct {
	path, name string
	fs.FileInfo
	taken bool
}

// newBrowser returns a browser that lists the files in the folder and those that have been moved aside, ordered by
// modification time.
func newBrowser(scope *route.Scope, o options) (route.Browser, error) {
	if before, _, template := strings.Cut(o.Move, "${"); template {
		o.Move = cmp.Or(filepath.Dir(before+"x"), ".")
	}
	s, err := readerOf(o, nil)
	return func(ctx context.Context, r route.Range, visit func(route.Browsed) (bool, error)) error {
		if r.Offsets != "" {
			return errors.New("a folder has no offsets; select files by their times")
		}
		files, err := s.list(s.Dir, s.Recursive, false)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the folder is %w", route.ErrNotFound)
		}
		moved, movedErr := s.list(s.Move, true, true)
		if err != nil || movedErr != nil && !errors.Is(movedErr, fs.ErrNotExist) {
			return cmp.Or(err, movedErr)
		}
		files = slices.DeleteFunc(append(files, moved...), func(f browsedFile) bool { return !r.Has(f.ModTime()) })
		slices.SortStableFunc(files, func(a, b browsedFile) int { return a.ModTime().Compare(b.ModTime()) })
		for _, f := range files {
			if err := cmp.Or(ctx.Err(), s.show(f, scope.Limits().MessageSize, visit)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (s *source) list(dir string, recursive, taken bool) (all []browsedFile, err error) {
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, path)
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (!recursive || strings.HasPrefix(entry.Name(), ".") || sameFolder(path, s.Move)):
			return filepath.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || !entry.Type().IsRegular() || !s.wanted(entry.Name()):
			return nil
		}
		info, err := entry.Info()
		all = append(all, browsedFile{path, filepath.ToSlash(name), info, taken})
		return err
	})
	return all, err
}

// show passes one file to visit, and deletes it if visit asks for that. A file above the size limit is passed without a
// body.
func (s *source) show(f browsedFile, limit int, visit func(route.Browsed) (bool, error)) (err error) {
	var content []byte
	if f.Size() <= int64(limit) {
		if content, err = os.ReadFile(f.path); err != nil {
			return err
		}
	}
	ex := s.message(f.name, f, frozen.String(content))
	if ex.Origin.Channel, ex.Origin.Time = s.Dir, f.ModTime(); f.Size() > int64(limit) {
		ex.Reject(fmt.Errorf("it has %d bytes, above the limit of %d", f.Size(), limit))
	}
	if err := addLabel(ex, f.path); err != nil {
		return err
	} else if remove, err := visit(route.Browsed{Message: ex, Taken: f.taken, Removable: true}); !remove || err != nil {
		return err
	} else if err := os.Remove(f.path); err != nil {
		return err
	}
	moveLabel(f.path, "")
	return nil
}
