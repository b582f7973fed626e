package sftp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"

	"github.com/sakia-go/sakia/components/internal/pull"
	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

// stopGrace is how long a stopping source may keep using its connection, to move the files whose messages are safe.
const stopGrace = 3 * time.Second

// A source polls a folder on a server. The mutex of its link also guards files and covered. The map of files survives a
// Read that fails, so that a reconnection does not route a file again.
type source struct {
	*options
	wanted func(name string) bool
	in     *route.Intake
	link   *link
	files  map[string]*file // by name within the folder
	// covered counts the files that each done file applies to. A done file is deleted with the last of its files.
	covered map[string]int
}

// A file is one version of a remote file. Versions are distinguished by size and modification time.
type file struct {
	name   string
	info   fs.FileInfo
	since  time.Time // when this version was first seen
	sum    [sha256.Size]byte
	routed bool
	copy   *os.File // a local copy, if the file is too large for memory
	stuck  error    // why the file cannot be read or has not been moved
}

func newSource(_ *route.Scope, o options) (route.Source, error) {
	wanted, filterErr := files.Filter(o.Include, o.Exclude)
	err := errors.Join(filterErr, o.check())
	if !path.IsAbs(o.Move) {
		o.Move = path.Join(o.Dir, o.Move)
	}
	switch {
	case o.Noop && o.Delete:
		err = errors.Join(err, errors.New("noop leaves a file and delete removes it; choose one"))
	case strings.Contains(o.Move+o.FileName, "${"):
		err = errors.Join(err, errors.New("on a source, move names a folder and fileName a file, and neither is a template"))
	case path.Clean(o.Move) == o.Dir:
		err = errors.Join(err, errors.New("move must name a different folder from the one that is read"))
	}
	return &source{options: &o, wanted: wanted, files: map[string]*file{}}, err
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	life, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(in.Context(), func() { time.AfterFunc(stopGrace, hangUp) })()
	s.in, s.link = in, &link{server: s.server, life: life}
	defer func() {
		for _, f := range s.files {
			f.discardCopy()
		}
	}()
	return pull.Source[*file]{
		Channel: s.host + "/" + s.Dir, InFlight: s.InFlight, Delay: max(s.Delay, time.Millisecond), Fetch: s.look, Open: s.open, Finish: s.finish,
	}.Read(ctx, in)
}

func unchanged(before, now fs.FileInfo) bool {
	return before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

// list adds the files in dir to all. dir is relative to the folder that the source reads.
func (s *source) list(c *sftp.Client, dir string, all map[string]fs.FileInfo) error {
	entries, err := c.ReadDir(path.Join(s.Dir, dir))
	if errors.Is(err, fs.ErrNotExist) && dir == "" {
		return c.MkdirAll(s.Dir)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name := path.Join(dir, entries[i].Name()); {
		case entries[i].Mode().IsRegular():
			all[name] = entries[i]
		case entries[i].IsDir() && s.Recursive && !strings.HasPrefix(entries[i].Name(), ".") && path.Join(s.Dir, name) != path.Clean(s.Move):
			if err = s.list(c, name, all); err == nil || isFileError(err) {
				s.in.Advise("sftp: folder "+name, err)
				err = nil
			}
		}
	}
	return err
}

func (s *source) isDoneFile(name string) bool {
	if !nameVariable.MatchString(s.DoneFile) {
		return path.Base(name) == s.DoneFile
	}
	around := nameVariable.Split(s.DoneFile, -1)
	return strings.HasPrefix(path.Base(name), around[0]) && strings.HasSuffix(name, around[len(around)-1])
}

func (s *source) wants(name string) bool {
	base := path.Base(name)
	return !strings.HasPrefix(base, ".") && s.wanted(base) && !s.isDoneFile(name) && (s.FileName == "" || s.FileName == name || s.FileName == base)
}

// look polls the folder, and returns the finished files in name order. It also retries the move of files that have been
// routed.
func (s *source) look(context.Context) (due []*file, err error) {
	err = s.link.do(func(c *sftp.Client) error {
		present := map[string]fs.FileInfo{}
		if err := s.list(c, "", present); err != nil {
			return fmt.Errorf("listing %s: %w", s.Dir, err)
		}
		maps.DeleteFunc(s.files, func(name string, f *file) bool { return present[name] == nil || !unchanged(f.info, present[name]) })
		seen := slices.Sorted(maps.Keys(s.files)) // the files that an earlier poll also saw
		s.covered = map[string]int{}
		for name, info := range present {
			if s.wants(name) {
				s.files[name] = cmp.Or(s.files[name], &file{name: name, info: info, since: time.Now()})
				s.covered[beside(name, s.DoneFile)]++
			}
		}
		var stuck []error
		for _, name := range seen {
			f := s.files[name]
			switch {
			case f.routed && f.stuck != nil:
				if err := s.putAway(c, f); err != nil {
					return err
				}
			case !f.routed && (s.DoneFile == "" && time.Since(f.since) >= s.Settle || s.DoneFile != "" && present[beside(name, s.DoneFile)] != nil):
				due = append(due, f)
			}
			if f.stuck != nil {
				stuck = append(stuck, fmt.Errorf("%s stays where it is: %w", name, f.stuck))
			}
		}
		s.in.Report("route "+s.in.RouteID()+": files on "+s.host, errors.Join(stuck[:min(len(stuck), 5)]...))
		return nil
	})
	return due, err
}

// open downloads a file and returns its message. It returns nil for a file that cannot be read or has changed since the
// poll, so that such a file does not block the others.
func (s *source) open(_ context.Context, f *file) (ex *route.Exchange, err error) {
	var content bytes.Buffer
	size, limit := f.info.Size(), s.in.Limits().MessageSize
	err = s.link.do(func(c *sftp.Client) (err error) {
		var to io.Writer = &content
		if f.stuck = nil; size <= int64(limit) {
			content.Grow(int(size))
		} else if !s.in.Streams() {
			f.stuck = fmt.Errorf("it has %d bytes, above the limit of %d; a streaming split could read it", size, limit)
			return nil
		} else if f.copy, f.stuck = os.CreateTemp("", "sakia-sftp-"); f.stuck != nil {
			return nil
		} else {
			to, _ = f.copy, os.Remove(f.copy.Name()) // unlink it now, where the system allows, so that a crash leaves nothing
		}
		var now fs.FileInfo
		if f.sum, err = download(c, path.Join(s.Dir, f.name), size, to); err == nil {
			now, err = c.Lstat(path.Join(s.Dir, f.name))
		}
		if err == nil && unchanged(f.info, now) {
			ex = s.message(f, content.Bytes())
			return nil
		} else if f.discardCopy(); isFileError(err) {
			f.stuck, err = cause(err), nil
		}
		return err
	})
	return ex, err
}

func (f *file) discardCopy() {
	if f.copy != nil {
		_, _, f.copy = f.copy.Close(), os.Remove(f.copy.Name()), nil
	}
}

func (s *source) message(f *file, content []byte) *route.Exchange {
	ex := route.NewExchange(nil)
	if _ = ex.SetBody(frozen.String(content)); f.copy != nil { // setting these body types cannot fail
		local := f.copy
		_ = ex.SetBody(&route.Stream{Open: func() (io.ReadCloser, error) { return files.Section(local, f.info.Size()), nil }})
	}
	ex.SetCharset(string(s.Charset))
	ex.Origin.ID, ex.Origin.Position = f.name, fmt.Sprintf("%d bytes, modified %s", f.info.Size(), route.Text(f.info.ModTime().UTC()))
	ex.Headers = route.Headers{
		{Name: route.FileNameHeader, Value: f.name}, {Name: "CamelFileNameOnly", Value: path.Base(f.name)}, {Name: "CamelFileLength", Value: int(f.info.Size())},
		{Name: "CamelFileLastModified", Value: f.info.ModTime().UnixMilli()}, {Name: "CamelFileHost", Value: s.host[:strings.LastIndexByte(s.host, ':')]},
	}
	return ex
}

func (s *source) finish(_ context.Context, all []*file) error {
	s.link.mu.Lock()
	for _, f := range all { // mark them first, so that a connection failure cannot cause a file to be routed again
		if f.discardCopy(); !f.routed && !s.Noop {
			f.stuck = errors.New("it has been routed, and is yet to be moved aside")
		}
		f.routed = true
	}
	s.link.mu.Unlock()
	return s.link.do(func(c *sftp.Client) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			if all[i].stuck != nil {
				err = s.putAway(c, all[i])
			}
		}
		return err
	})
}

// putAway moves or deletes a file that has been routed, and its done file. An error that affects only this file is
// recorded in f.stuck. Only a connection error is returned.
func (s *source) putAway(c *sftp.Client, f *file) error {
	from := path.Join(s.Dir, f.name)
	now, err := c.Lstat(from)
	switch {
	case err == nil && !unchanged(f.info, now): // the file has changed, so all of it is routed again
		f.stuck = nil
		return nil
	case err == nil:
		err = s.moveAside(c, f, from)
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	done := beside(f.name, s.DoneFile)
	if err == nil && s.DoneFile != "" && s.covered[done] <= 1 {
		if err = c.Remove(path.Join(s.Dir, done)); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err == nil {
		f.stuck = nil
		delete(s.files, f.name)
		s.covered[done]--
	} else if isFileError(err) {
		f.stuck, err = fmt.Errorf("it has been routed, but cannot be moved aside: %w", cause(err)), nil
	}
	return err
}

func (s *source) moveAside(c *sftp.Client, f *file, from string) error {
	if s.Delete {
		return c.Remove(from)
	}
	to, same, err := freeName(c, path.Join(s.Move, f.name), f.info.Size(), f.sum)
	if err != nil {
		return err
	} else if same {
		return c.Remove(from)
	} else if err := c.MkdirAll(path.Dir(to)); err != nil {
		return err
	}
	return c.Rename(from, to)
}
