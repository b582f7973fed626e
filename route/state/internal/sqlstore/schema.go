package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// Dialect is what differs between the databases.
type Dialect struct {
	// Serial is the column type of an increasing primary key whose values are never reused. Bytes is the column type of
	// a blob.
	Serial, Bytes string
	// Now is an expression for the database's clock, in milliseconds since 1970.
	Now string
	// Exclude is a statement that keeps other processes from migrating until the transaction ends. It is empty if the
	// database needs none.
	Exclude string
	// Begin, if set, is the first statement of each transaction.
	Begin string
	// Tune maps a schema version to extra statements that run after the migration to that version.
	Tune map[int]string
	// ByID and ByCopy name the table or view to query for a fast look-up of sakia_messages by message_id and by copy.
	ByID, ByCopy string
	// Inserts is how many rows one statement inserts into sakia_messages.
	Inserts int
	// Purge implements [state.Evidence.Purge].
	Purge func(context.Context, *sql.DB) (remains string, err error)
}

// migrations upgrade the schema from each version to the next. Never edit a migration that has been released. Add a new
// migration instead, and add a sample of the new version to the tests.
var migrations = []string{`
CREATE TABLE sakia_lists (
	id {serial}, kind TEXT NOT NULL, name TEXT NOT NULL, part {bytes} NOT NULL,
	count BIGINT NOT NULL, bytes BIGINT NOT NULL, UNIQUE (kind, name, part));
CREATE TABLE sakia_entries (
	seq {serial}, list BIGINT NOT NULL, count BIGINT NOT NULL, bytes BIGINT NOT NULL, data {bytes} NOT NULL);
CREATE INDEX sakia_entries_by_list ON sakia_entries (list, seq);
CREATE TABLE sakia_values (
	space TEXT NOT NULL, id {bytes} NOT NULL, expires BIGINT, data {bytes} NOT NULL, PRIMARY KEY (space, id));
CREATE INDEX sakia_values_by_expiry ON sakia_values (expires) WHERE expires IS NOT NULL`, `
CREATE TABLE sakia_stores (
	id {serial}, name TEXT NOT NULL UNIQUE, last BIGINT NOT NULL, last_link {bytes} NOT NULL,
	trimmed BIGINT NOT NULL, trimmed_link {bytes} NOT NULL, hold TEXT NOT NULL);
CREATE TABLE sakia_messages (
	store BIGINT NOT NULL, seq BIGINT NOT NULL, stored BIGINT NOT NULL, time BIGINT NOT NULL, channel TEXT NOT NULL, tap TEXT NOT NULL,
	message_id {bytes} NOT NULL, copy {bytes} NOT NULL, link {bytes} NOT NULL, data {bytes} NOT NULL, PRIMARY KEY (store, seq));
CREATE INDEX sakia_messages_by_time ON sakia_messages (store, time, seq);
CREATE INDEX sakia_messages_by_id ON sakia_messages (message_id);
CREATE INDEX sakia_messages_by_copy ON sakia_messages (copy)`,
	``, // version 3 changes only SQLite's schema; see Dialect.Tune
	`
CREATE TABLE sakia_keys (
	store BIGINT NOT NULL, part BIGINT NOT NULL, first BIGINT NOT NULL, last BIGINT NOT NULL, postings {bytes} NOT NULL, PRIMARY KEY (store, part, first));
CREATE INDEX sakia_keys_by_extent ON sakia_keys (store, first, last, part)`,
}

// Open brings the schema of db up to date, and returns the store in it.
func Open(ctx context.Context, db *sql.DB, d Dialect) (*Store, error) {
	s := &Store{db: db, dialect: d}
	// A store that is up to date opens without a write, so it opens even on a full disk.
	if version, err := schemaVersion(ctx, db.QueryRowContext); err == nil && version == len(migrations) {
		return s, nil
	}
	return s, s.transact(ctx, func(tx *sql.Tx) error { return migrate(ctx, tx, d, migrations) })
}

func schemaVersion(ctx context.Context, query func(context.Context, string, ...any) *sql.Row) (version int, err error) {
	err = query(ctx, `SELECT COALESCE(MAX(version), 0) FROM sakia_schema`).Scan(&version)
	return version, err
}

func migrate(ctx context.Context, tx *sql.Tx, d Dialect, steps []string) error {
	if _, err := tx.ExecContext(ctx, d.Exclude+`CREATE TABLE IF NOT EXISTS sakia_schema (version BIGINT PRIMARY KEY)`); err != nil {
		return err
	}
	version, err := schemaVersion(ctx, tx.QueryRowContext)
	if err != nil {
		return err
	}
	if version > len(steps) {
		return fmt.Errorf("its schema is version %d, from a later Sakia; this one knows up to %d", version, len(steps))
	}
	types := strings.NewReplacer("{serial}", d.Serial, "{bytes}", d.Bytes)
	for _, step := range steps[version:] {
		version++
		script := fmt.Sprintf("%s; %s INSERT INTO sakia_schema VALUES (%d)", types.Replace(step), d.Tune[version], version)
		if _, err := tx.ExecContext(ctx, script); err != nil {
			return fmt.Errorf("migrating to version %d: %w", version, err)
		}
	}
	return nil
}
