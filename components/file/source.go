package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

type source struct {
	options
	wanted func(name string) bool
	in     *route.Intake
	keys   *routedKeys // nil unless the source is idempotent
	// These are nil unless fileName or move is a template. If move is a template, Move is only its fixed leading
	// folder.
	nameTemplate, moveTemplate route.Expression

	// mu guards the state of the files, which both the polling loop and the lane's acknowledgements change.
	mu    sync.Mutex
	files map[string]*file // by path
	moved []*file          // recently moved files, watched in case a writer still has one open
}

// A file is the state that the source keeps for one file.
type file struct {
	path, name string      // name is relative to the folder, with slashes
	seen       fs.FileInfo // at the last poll
	done       fs.FileInfo // when it was last routed
	routed     int64       // how many of its bytes have been acknowledged
	sum        checksum    // of the acknowledged bytes
	key        string      // for an idempotent source
	inFlight   bool
	cleanUp    func() error // the pending move, or nil
	movedAt    time.Time    // zero until the file is moved
}

func newSource(scope *route.Scope, o options) (route.Source, error) {
	move, template, moveErr := splitMove(scope, o.Move)
	o.Move = move
	s, err := readerOf(o, template)
	var nameErr error
	if strings.Contains(o.FileName, "${") {
		if s.nameTemplate, nameErr = scope.Simple(o.FileName); nameErr != nil {
			nameErr = fmt.Errorf("fileName: %w", nameErr)
		}
	}
	var keysErr error
	s.keys, keysErr = newRoutedKeys(scope, o)
	return s, errors.Join(err, moveErr, nameErr, keysErr)
}

func readerOf(o options, moveTemplate route.Expression) (*source, error) {
	wanted, err := files.Filter(o.Include, o.Exclude)
	if o.Noop && o.Delete {
		err = errors.Join(err, errors.New("noop leaves a file and delete removes it; choose one"))
	}
	if strings.Contains(o.Move, "${") {
		err = errors.Join(err, errors.New("in pollEnrich, move is the name of a folder and not a template"))
	}
	if !filepath.IsAbs(o.Move) {
		o.Move = filepath.Join(o.Dir, o.Move)
	}
	if moveTemplate == nil && filepath.Clean(o.Move) == filepath.Clean(o.Dir) {
		err = errors.Join(err, errors.New("move must name a different folder from the one that is read"))
	}
	return &source{options: o, wanted: wanted, moveTemplate: moveTemplate, files: map[string]*file{}}, err
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	s.in = in
	if err := os.MkdirAll(s.Dir, 0o750); err != nil {
		return err
	}
	lane := in.Lane(s.Dir, s.Dir, s.InFlight)
	defer func() {
		lane.Close(in.Context())
		for _, f := range s.files {
			f.inFlight = false // its message was abandoned, so the file is read again
		}
	}()
	if s.InitialDelay > 0 {
		in.Ready() // files that arrive during the delay are not lost
		if err := backoff.Sleep(ctx, s.InitialDelay); err != nil {
			return err
		}
	}
	// A file counts as finished when two polls see it unchanged. So the first poll only records what is there, and the
	// second follows within a second.
	if _, err := s.look(); err != nil {
		return err
	}
	for wait := min(s.Delay, time.Second); ; wait = s.Delay {
		if err := backoff.Sleep(ctx, wait); err != nil {
			return err
		}
		finished, err := s.look()
		if err != nil {
			return err
		}
		in.Ready()
		if finished, err = s.admitted(ctx, finished); err != nil {
			return err
		}
		for _, f := range finished {
			if err := s.deliver(ctx, lane, f); err != nil {
				return err
			}
		}
	}
}

// look polls the folder. It returns the files that have bytes to route and have not changed since the last poll.
func (s *source) look() ([]*file, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	only, err := s.onlyName()
	if err != nil {
		return nil, err
	}
	finished := s.pollMoved()
	present := map[string]bool{}
	// The trailing separator makes WalkDir follow the folder itself if it is a symbolic link.
	err = filepath.WalkDir(s.Dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(s.Dir, path)
		switch {
		case name == ".":
			return err
		case entry.IsDir() && (!s.Recursive || strings.HasPrefix(entry.Name(), ".") || sameFolder(path, s.Move)):
			return filepath.SkipDir
		case entry.IsDir():
			s.in.Advise("folder "+path, err)
			return nil
		case strings.HasPrefix(entry.Name(), ".") || !entry.Type().IsRegular() || !s.wanted(entry.Name()):
			return nil
		case s.FileName != "" && entry.Name() != only && filepath.ToSlash(name) != only:
			return nil
		}
		present[path] = true
		if s.files[path] == nil {
			s.files[path] = &file{path: path, name: filepath.ToSlash(name)}
		}
		if f := s.files[path]; f.cleanUp != nil {
			s.cleanUp(f)
		} else if f.isFinished() {
			finished = append(finished, f)
		}
		return nil
	})
	for path, f := range s.files {
		if !present[path] && !f.inFlight {
			s.in.Report(f.subject(), nil)
			delete(s.files, path)
		}
	}
	return finished, err
}

func sameFolder(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

func (f *file) subject() string { return "file " + f.path }

func unchanged(before, now fs.FileInfo) bool {
	return before != nil && os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func (f *file) isFinished() bool {
	now, err := os.Stat(f.path)
	if err != nil || f.inFlight {
		return false
	}
	before := f.seen
	f.seen = now
	return unchanged(before, now) && !unchanged(f.done, now)
}

// deliver routes the bytes of f that have not been routed yet. A file that cannot be read is reported and left in
// place, and does not block other files.
func (s *source) deliver(ctx context.Context, lane *route.Lane, f *file) error {
	info := f.seen
	if info.Size() > int64(s.in.Limits().MessageSize) && s.in.Streams() && f.movedAt.IsZero() {
		return s.deliverLarge(ctx, lane, f)
	}
	content, err := read(f.path, info, s.in.Limits().MessageSize)
	if s.in.Report(f.subject(), err); content == nil {
		return nil
	}
	rest := content
	if f.routed > 0 && f.routed <= int64(len(content)) && sumOf(content[:f.routed]) == f.sum {
		rest = content[f.routed:] // the file has grown
	}
	if len(rest) == 0 && f.routed > 0 { // only the modification time has changed
		s.acknowledge(f, info, content, nil)
		return nil
	}
	ex := s.message(f.name, info, frozen.String(rest))
	if route.Internal(private.Key).Resending(s.in) {
		if err := addLabel(ex, f.path); err != nil {
			return err
		}
	}
	f.inFlight = true
	return lane.Deliver(ctx, ex, func() { s.acknowledge(f, info, content, rest) })
}

func (s *source) message(name string, info fs.FileInfo, body string) *route.Exchange {
	ex := route.NewExchange(nil)
	_ = ex.SetBody(body)
	ex.SetCharset(string(s.Charset))
	ex.Origin.ID = name
	ex.Origin.Position = fmt.Sprintf("%d bytes, modified %s", info.Size(), route.Text(info.ModTime().UTC()))
	ex.Headers = route.Headers{
		{Name: route.FileNameHeader, Value: name},
		{Name: "CamelFileNameOnly", Value: filepath.Base(name)},
		{Name: "CamelFileLength", Value: len(body)},
		{Name: "CamelFileLastModified", Value: info.ModTime().UnixMilli()},
	}
	return ex
}

// read returns the content of a file. It returns nil if the file has changed since it was seen, or is open for writing.
func read(path string, seen fs.FileInfo, limit int) ([]byte, error) {
	if seen.Size() > int64(limit) {
		return nil, fmt.Errorf("it has %d bytes, above the limit of %d, and is left where it is; a streaming split could read it", seen.Size(), limit)
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if hasWriter(file) {
		return nil, nil
	}
	content := make([]byte, seen.Size())
	_, readErr := io.ReadFull(file, content)
	if now, err := file.Stat(); err != nil || !unchanged(seen, now) {
		return nil, err
	}
	if readErr != nil {
		return nil, readErr
	}
	return content, nil
}
