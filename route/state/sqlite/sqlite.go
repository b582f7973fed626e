// Package sqlite keeps an engine's state in a folder, with no server and no cgo.
//
// Only one engine can use a folder at a time, and only the files' owner can read them. Start with [Open].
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
	Inserts: 25, // a statement's time is quadratic in its number of parameters
}

// hashes replaces the indexes on a message store's two hash columns. Hashes are random, so in an ordinary index each
// new entry would rewrite a different page. In sakia_hashes, new hashes collect in a small section (settled = 0). Every
// 512th entry moves the new hashes that have one particular first byte to the main section (settled = 1). They are
// neighbours there, so they share pages.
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

// The page size and auto_vacuum, which returns freed pages to the file system, must be set before the first table is
// created.
const creation = `PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL`

var settings = url.Values{
	"mode": {"rw"}, "_txlock": {"immediate"},
	"_pragma": {
		"busy_timeout(2000)", "synchronous(FULL)", "wal_autocheckpoint(256)", "journal_size_limit(4194304)", "secure_delete(FAST)",
		// Without these two, one commit to a message store would write the same pages many times.
		"cache_size(-12288)", "temp_store(MEMORY)",
	},
}

type store struct {
	*sqlstore.Store
	path string
	file os.FileInfo
	lock *flock.Flock // nil if opened with Visit

	mu      sync.Mutex
	holders map[string]string // by lease name
}

// Open returns the store in dir, creating the folder if necessary. If another process has the store open, the error is
// [state.ErrInUse].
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

// Visit opens an existing store without locking its folder, so that a command-line tool can use it while an engine is
// running. If there is no store, the error is [os.ErrNotExist].
func Visit(ctx context.Context, dir string) (state.Store, error) {
	s, err := open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// claim locks the folder, and creates the database file with mode 0600. If SQLite created the file, other users could
// read it. SQLite gives its auxiliary files the same mode as the database file.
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
	db.SetMaxOpenConns(1)                 // SQLite allows one writer, and its own lock waits by sleeping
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

// Write refuses a batch if the disk is nearly full or the database file has been moved or deleted. It always allows a
// batch that removes list entries, so that a spool can still drain.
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

// Extend makes the same checks as Write.
func (s *store) Extend(ctx context.Context, chain string, rows []state.Row, link func([]byte, *state.Row)) error {
	if err := s.check(sqlstore.RowsSize(rows)); err != nil {
		return err
	}
	return s.Store.Extend(ctx, chain, rows, link)
}

// check detects two conditions that SQLite ignores. SQLite keeps writing to a file that has been deleted. It also fills
// the disk completely, and then has no room left to record a removal.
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

// Lease keeps leases in memory and never expires them, since every holder is in this process.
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
