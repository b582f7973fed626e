package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

var errOutside = errors.New("the file name would lead out of the folder")

type sink options

func newSink(_ *route.Scope, o options) (route.Processor, error) {
	if o.FileName != "" && !files.IsInside(o.FileName) {
		return nil, fmt.Errorf("fileName: %w", errOutside)
	}
	return sink(o), nil
}

func (s sink) Process(_ context.Context, ex *route.Exchange) error {
	name := cmp.Or(s.FileName, route.Text(ex.Headers.Get(route.FileNameHeader)), files.NameFromID(ex.Origin.ID))
	if !files.IsInside(name) {
		return route.Permanent(errOutside)
	}
	content, err := ex.TextIn(string(s.Charset))
	if err != nil {
		return err
	}
	dir, err := openFolder(s.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	err = s.write(dir, filepath.Clean(name), frozen.Bytes(content), ex)
	if err == nil {
		return nil
	}
	// The file name may have come from the message, so remove it from the error and keep only the cause.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	if err = fmt.Errorf("writing the file: %w", err); errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, fs.ErrExist) {
		return route.Permanent(err)
	}
	return err
}

func (s sink) write(dir folder, name string, content []byte, ex *route.Exchange) error {
	switch isLetter := ex.Failure() != nil; {
	case isLetter && (s.FileExist == "Suffix" || ex.Resends() > 0):
		return dir.keepLetter(name, content, ex, false)
	case isLetter && (s.FileExist == "Override" || s.FileExist != "Append" && !dir.has(name)):
		return dir.keepLetter(name, content, ex, s.FileExist == "Override")
	case s.FileExist == "Suffix":
		return dir.keep(name, content)
	case s.FileExist == "Append":
		if err := dir.MkdirAll(filepath.Dir(name), 0o750); err != nil {
			return err
		}
		return dir.put(name, os.O_APPEND, content)
	}
	return dir.write(name, content, s.FileExist == "Override", func() (string, error) {
		_, err := dir.Lstat(name)
		switch {
		case err != nil || s.FileExist == "Override":
			return name, nil
		case s.FileExist == "Ignore":
			return "", nil
		default:
			return "", fs.ErrExist
		}
	})
}
