// Package sqlite keeps an engine's state in a folder, with no server and no cgo.
//
// The folder belongs to one process, and its files to one user. Start with [Open].
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/internal/sqlstore"
)

const fileName = "state.db"

var dialect = sqlstore.Dialect{
	Serial: "INTEGER PRIMARY KEY AUTOINCREMENT", Bytes: "BLOB", Now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
	Tune: map[int]string{3: hashes, 4: erasedHashes}, ByID: "sakia_by_id", ByCopy: "sakia_by_copy", Purge: purge,
	Inserts: 25, // its time for a statement grows with the square of the parameters
}

// hashes takes the place of the indexes on a message store's two hashes, in which each new entry would rewrite a page of
// its own. New hashes gather in a part that stays small. Every 512th entry settles those with one first byte, which are
// neighbours among the old ones, and so share pages.
const hashes = `
CREATE TABLE sakia_hashes (settled INT, hash BLOB, store INT, seq INT, PRIMARY KEY (settled, hash, store, seq)) WITHOUT ROWID;
INSERT OR IGNORE INTO sakia_hashes
	SELECT 1, message_id, store, seq FROM sakia_messages UNION ALL SELECT 1, copy, store, seq FROM sakia_messages ORDER BY 2;
DROP INDEX sakia_messages_by_id;
DROP INDEX sakia_messages_by_copy;
CREATE TRIGGER sakia_hashes_add AFTER INSERT ON sakia_messages BEGIN
	INSERT OR IGNORE INTO sakia_hashes VALUES (0, NEW.message_id, NEW.store, NEW.seq), (0, NEW.copy, NEW.store, NEW.seq);
END;
CREATE TRIGGER sakia_hashes_settle AFTER INSERT ON sakia_messages WHEN NEW.seq % 512 = 0 BEGIN
	UPDATE OR REPLACE sakia_hashes SET settled = 1 WHERE settled = 0
		AND hash BETWEEN unhex(printf('%02x', NEW.seq / 512 % 256)) AND unhex(printf('%02xffffffff', NEW.seq / 512 % 256));
END;
CREATE TRIGGER sakia_hashes_remove AFTER DELETE ON sakia_messages BEGIN
	DELETE FROM sakia_hashes WHERE settled IN (0, 1) AND hash IN (OLD.message_id, OLD.copy) AND store = OLD.store AND seq = OLD.seq;
END;
CREATE VIEW sakia_by_id AS SELECT hash AS message_id, store, seq, time, channel, tap
	FROM sakia_hashes CROSS JOIN sakia_messages m USING (store, seq) WHERE settled IN (0, 1) AND m.message_id = hash;
CREATE VIEW sakia_by_copy AS SELECT hash AS copy, store
	FROM sakia_hashes CROSS JOIN sakia_messages m USING (store, seq) WHERE settled IN (0, 1) AND m.copy = hash;`

// The page size and auto_vacuum, which returns freed pages to the disk, must precede the first table.
const creation = `PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL`

var settings = url.Values{
	"mode": {"rw"}, "_txlock": {"immediate"},
	"_pragma": {
		"busy_timeout(2000)", "synchronous(FULL)", "wal_autocheckpoint(256)", "journal_size_limit(4194304)", "secure_delete(FAST)",
		"cache_size(-12288)", "temp_store(MEMORY)", // or one commit to a message store writes the same pages many times over
	},
}

type store struct {
	*sqlstore.Store
	path string
	file os.FileInfo
	lock *flock.Flock // nil for a visit

	mu      sync.Mutex
	holders map[string]string // by lease
}

// Open returns the store in dir, which it makes if need be. If another process has it open, the
// error is [state.ErrInUse].
func Open(ctx context.Context, dir string) (state.Store, error) {
	lock, err := claim(dir)
	if err != nil {
		return nil, fmt.Errorf("state folder %s: %w", dir, err)
	}
	s, err := open(ctx, dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s.lock = lock
	return s, nil
}

// Visit opens an existing store for a tool, while an engine may be running on it. If there is none,
// the error is [os.ErrNotExist].
func Visit(ctx context.Context, dir string) (state.Store, error) {
	s, err := open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// claim locks the folder, and makes the database's file. SQLite would let others read one that it
// made itself, and gives its further files the same mode.
func claim(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o600))
	if free, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !free {
		return nil, fmt.Errorf("%w; give each instance a folder of its own, or let them share PostgreSQL", state.ErrInUse)
	}
	file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_RDWR|os.O_CREATE, 0o600)
	if err == nil {
		err = errors.Join(file.Chmod(0o600), file.Close())
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func open(ctx context.Context, dir string) (s *store, err error) {
	s = &store{holders: map[string]string{}}
	if s.path, err = filepath.Abs(filepath.Join(dir, fileName)); err != nil {
		return nil, err
	}
	if s.file, err = os.Stat(s.path); err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/"), RawQuery: settings.Encode()}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)                 // SQLite has one writer, and its own waiting for a turn is by sleeping
	before := "PRAGMA temp_store = FILE;" // a migration may sort more than fits in memory
	if s.file.Size() == 0 {
		before += creation
	}
	if _, err = db.ExecContext(ctx, before); err == nil {
		s.Store, err = sqlstore.Open(ctx, db, dialect)
	}
	if err == nil {
		_, err = db.ExecContext(ctx, "PRAGMA temp_store = MEMORY")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", s.path, err), db.Close())
	}
	return s, nil
}

// Write refuses to add what would not be safe. It always lets a removal through, which is how a
// spool drains.
func (s *store) Write(ctx context.Context, b state.Batch) error {
	if len(b.Remove) > 0 {
		return s.Store.Write(ctx, b)
	}
	if err := s.check(sqlstore.Size(b)); err != nil {
		return err
	}
	if err := s.Store.Write(ctx, b); err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

// Extend refuses what Write would.
func (s *store) Extend(ctx context.Context, chain string, rows []state.Row, link func([]byte, *state.Row)) error {
	if err := s.check(sqlstore.RowsSize(rows)); err != nil {
		return err
	}
	return s.Store.Extend(ctx, chain, rows, link)
}

// check looks for two things that SQLite does not. It goes on writing to a file that has been
// deleted. And it fills the disk to the brim, after which it has no room to record a removal.
func (s *store) check(size int) error {
	file, fileErr := os.Stat(s.path)
	log, logErr := os.Stat(s.path + "-wal")
	if fileErr != nil || logErr != nil || !os.SameFile(file, s.file) {
		return fmt.Errorf("%s has been moved or deleted; put it back, or restart once the spools are empty", s.path)
	}
	const reserve = 2 << 20
	if free, err := freeSpace(filepath.Dir(s.path)); err == nil && free < uint64(log.Size())+2*uint64(size)+reserve {
		return fmt.Errorf("the disk of %s is full", s.path)
	}
	return nil
}

// Lease needs no clock and no disk, since every holder is in this process.
func (s *store) Lease(_ context.Context, name, holder string, term time.Duration) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other, held := s.holders[name]; held && other != holder {
		return false, nil
	}
	if s.holders[name] = holder; term == 0 {
		delete(s.holders, name)
	}
	return term != 0, nil
}

func (s *store) Close() error {
	err := s.Store.Close()
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return err
}
