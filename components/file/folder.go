package file

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/sakia-go/sakia/internal/files"
)

// A folder writes files below one directory. No file name can escape that directory, either with ".." or through a
// symbolic link.
type folder struct{ *os.Root }

func openFolder(dir string) (folder, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return folder{}, err
	}
	root, err := os.OpenRoot(dir)
	return folder{root}, err
}

// freeName returns a name under which content can be stored without overwriting different content: name itself, or name
// with a hash of the content added. A redelivered message gets the same name, and so creates no second file.
func (f folder) freeName(name string, content []byte) (string, error) {
	for _, candidate := range files.NamesFor(name, sumOf(content)) {
		if free, err := f.isFreeFor(candidate, content); free || err != nil {
			return candidate, err
		}
	}
	return "", fs.ErrExist
}

func (f folder) isFreeFor(name string, content []byte) (bool, error) {
	info, err := f.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
		return false, err
	}
	existing, err := f.ReadFile(name)
	return bytes.Equal(existing, content), err
}

// naming makes choosing a name and claiming it atomic within this process, for the cases that cannot use a hard link.
var naming sync.Mutex

// write stores content atomically under the name that choose returns, or stores nothing if choose returns "". The
// temporary file is created in the same directory as near. Unless replace is set, write does not overwrite a file that
// another process creates under the chosen name in the meantime.
func (f folder) write(near string, content []byte, replace bool, choose func() (string, error)) error {
	dir := filepath.Dir(near)
	if err := f.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	// Sources skip names that start with a dot, so no source reads this file before it is complete.
	temporary := filepath.Join(dir, ".sakia-"+rand.Text())
	defer f.Remove(temporary) //nolint:errcheck // after a rename it is gone already
	if err := f.put(temporary, os.O_EXCL, content); err != nil {
		return err
	}
	if err := f.publish(temporary, content, replace, choose); err != nil {
		return err
	}
	f.sync(dir)
	return nil
}

func (f folder) publish(temporary string, content []byte, replace bool, choose func() (string, error)) error {
	naming.Lock()
	defer naming.Unlock()
	for {
		name, err := choose()
		if err != nil || name == "" {
			return err
		}
		if replace {
			return f.Rename(temporary, name)
		}
		switch err = f.Link(temporary, name); {
		case err == nil:
			return nil
		case !errors.Is(err, fs.ErrExist):
			return f.Rename(temporary, name) // the file system has no hard links
		}
		if same, err := f.isFreeFor(name, content); same || err != nil {
			return err
		}
	}
}

// keep stores content under name, or under a name with a hash suffix if a different file already has that name.
func (f folder) keep(name string, content []byte) error {
	return f.write(name, content, false, func() (string, error) { return f.freeName(name, content) })
}

// put writes content to a file, and returns once it is on disk.
func (f folder) put(name string, flag int, content []byte) error {
	file, err := f.OpenFile(name, os.O_WRONLY|os.O_CREATE|flag, 0o640)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// sync flushes a directory, so that a new name in it survives a power cut. Not every system supports this.
func (f folder) sync(dir string) {
	if d, err := f.Open(dir); err == nil {
		_, _ = d.Sync(), d.Close()
	}
}
