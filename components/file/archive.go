package file

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A moved file is watched for a while, because a writer that had only paused may keep appending to it in its new
// location. watchFor limits how long each file is watched, and watchMost how many files are.
const (
	watchFor  = 10 * time.Minute
	watchMost = 1000
)

type checksum [sha256.Size]byte

func sumOf(content []byte) checksum { return sha256.Sum256(content) }

// acknowledge records that the message for f is safe, and moves the file aside. info and content describe the file as
// it was read. part is the tail of content that the last message carried.
func (s *source) acknowledge(f *file, info fs.FileInfo, content, part []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.inFlight, f.done, f.routed, f.sum = false, info, int64(len(content)), sumOf(content)
	if f.movedAt.IsZero() {
		s.finish(f, func() error { return s.moveAside(f, part, len(part) == len(content)) })
	}
}

// finish stores the idempotent key of a file whose message is safe, and then calls move unless noop is set.
func (s *source) finish(f *file, move func() error) {
	if s.Noop && s.Idempotent == "false" {
		f.done, f.routed = nil, 0
	}
	f.cleanUp = func() error {
		if err := s.keys.remember(s.in.Context(), f.key); err != nil || s.Noop {
			return err
		}
		return move()
	}
	s.cleanUp(f)
}

// cleanUp attempts the pending move of f. Until the move succeeds, the file is not routed again.
func (s *source) cleanUp(f *file) {
	err := f.cleanUp()
	if err != nil {
		err = fmt.Errorf("it has been routed, but cannot be moved aside: %w", err)
	} else {
		f.cleanUp = nil
	}
	s.in.Report(f.subject(), err)
}

// moveAside archives the bytes that were routed, and removes the file. If the file has changed since it was read, it is
// left in place, and its new bytes are routed next.
func (s *source) moveAside(f *file, part []byte, whole bool) error {
	isAsRouted := func() bool {
		now, err := os.Stat(f.path)
		return err == nil && unchanged(f.done, now)
	}
	if !s.Delete && part != nil {
		archive, err := openFolder(s.Move)
		if err != nil {
			return err
		}
		defer archive.Close()
		name, err := s.archiveName(f)
		if err != nil {
			return err
		}
		if whole && isAsRouted() && s.rename(f, archive, name, part) == nil {
			return nil
		}
		// The file has changed, the archive is on another file system, or the folder is read-only.
		if err := archive.keep(name, part); err != nil {
			return err
		}
	}
	if !isAsRouted() {
		if now, err := os.Stat(f.path); err != nil || !os.SameFile(f.done, now) {
			f.routed = 0 // a new file is routed whole, even if it starts as the old one did
		}
		return nil
	}
	if err := os.Remove(f.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	moveLabel(f.path, "")
	delete(s.files, f.path)
	return nil
}

// rename moves f into the archive and starts watching it there. The watch also catches a write that happened just
// before the move.
func (s *source) rename(f *file, archive folder, name string, content []byte) error {
	if err := archive.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return err
	}
	naming.Lock()
	defer naming.Unlock()
	name, err := archive.freeName(name, content)
	if err != nil {
		return err
	}
	to := filepath.Join(s.Move, name)
	if err := os.Rename(f.path, to); err != nil {
		return err
	}
	moveLabel(f.path, to)
	delete(s.files, f.path)
	// Drop any older watch on this path, which would mistake the new file for a change to the old one.
	s.moved = slices.DeleteFunc(s.moved, func(other *file) bool { return other.path == to })
	s.moved = append(s.moved[max(0, len(s.moved)-watchMost):], &file{
		path: to, name: f.name, seen: f.seen, done: f.done, routed: f.routed, sum: f.sum, movedAt: time.Now(),
	})
	return nil
}

// pollMoved returns the moved files that have been written to since their move and are stable again.
func (s *source) pollMoved() (finished []*file) {
	s.moved = slices.DeleteFunc(s.moved, func(f *file) bool { return time.Since(f.movedAt) > watchFor })
	for _, f := range s.moved {
		if f.isFinished() {
			finished = append(finished, f)
		}
	}
	return finished
}
