//go:build linux

package faults

import (
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite"

	"github.com/sakia-go/sakia/internal/testenv"
)

// A store is the runners' state layer. Each of its faults returns the function that mends it.
type store struct {
	location           string         // for --state
	proxy              *testenv.Proxy // nil unless it is shared
	fill, lock, remove func(*rig) (mend func())
	size               func() int64 // on disk
}

func newSQLite(t testing.TB) store {
	dir := filepath.Join(t.TempDir(), "state")
	return store{
		location: dir,
		size: func() (bytes int64) {
			for _, file := range testenv.Must(os.ReadDir(dir)) {
				bytes += testenv.Must(file.Info()).Size()
			}
			return bytes
		},
		// A limit on the size of files fails the runner's writes as a full disk would, and needs no root.
		fill: func(r *rig) func() {
			limit := func(bytes uint64) {
				testenv.Check(t, unix.Prlimit(r.runners[0].ID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
			}
			limit(4096)
			return func() { limit(unix.RLIM_INFINITY) }
		},
		lock: func(*rig) func() {
			db := testenv.Must(sql.Open("sqlite", filepath.Join(dir, "state.db")+"?_txlock=immediate"))
			var tx *sql.Tx
			testenv.Eventually(t, "the lock", func() bool { var err error; tx, err = db.Begin(); return err == nil })
			return func() { _, _ = tx.Rollback(), db.Close() }
		},
		remove: func(*rig) func() {
			testenv.Check(t, os.Rename(dir, dir+".gone"))
			return func() { testenv.Check(t, os.Rename(dir+".gone", dir)) }
		},
	}
}

func newPostgres(t testing.TB) store {
	direct := testenv.FragilePostgres(t)
	u := testenv.Must(url.Parse(direct))
	proxy := testenv.NewProxy(t, "127.0.0.1:0", u.Host)
	u.Host = proxy.Address
	return store{
		location: u.String(), proxy: proxy,
		size: func() (bytes int64) {
			db := testenv.Must(sql.Open("pgx", direct))
			defer db.Close()
			testenv.Check(t, db.QueryRow(`SELECT pg_total_relation_size('sakia_entries')`).Scan(&bytes))
			return bytes
		},
		// The server gives the error that it has for a full disk.
		fill: func(*rig) func() {
			testenv.SQL(t, direct, `
				CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
				CREATE TRIGGER no_space BEFORE INSERT ON sakia_entries EXECUTE FUNCTION no_space()`)()
			return func() { testenv.SQL(t, direct, `DROP FUNCTION no_space CASCADE`)() }
		},
		// A runner may have one of the two tables and want the other.
		lock: func(*rig) func() {
			return testenv.SQL(t, direct, `BEGIN; DO $$ BEGIN LOOP
				BEGIN LOCK sakia_values, sakia_lists; EXIT; EXCEPTION WHEN deadlock_detected THEN END;
			END LOOP; END $$`)
		},
		remove: func(*rig) func() {
			testenv.Brokers(t, "crash", "postgres3")
			return func() { testenv.Brokers(t, "start", "postgres3") }
		},
	}
}
