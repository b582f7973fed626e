// Package sqlstore implements the state layer with the SQL that SQLite and PostgreSQL have in common.
package sqlstore

import (
	"context"
	"database/sql"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// Store implements [state.Store].
type Store struct {
	db      *sql.DB
	dialect Dialect
}

// within sets a timeout for a call that transfers the given number of bytes, since a stalled connection returns no
// error.
func within(ctx context.Context, bytes int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, 10*time.Second+time.Duration(bytes>>20)*time.Second)
}

// Write implements [state.Store].
func (s *Store) Write(ctx context.Context, b state.Batch) error {
	ctx, cancel := within(ctx, Size(b))
	defer cancel()
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := remove(ctx, tx, b.Remove); err != nil {
			return err
		} else if err := add(ctx, tx, b.Append); err != nil {
			return err
		}
		return s.writeValues(ctx, tx, b)
	})
}

// Size returns the bytes of data that b adds.
func Size(b state.Batch) (size int) {
	for _, a := range b.Append {
		for _, e := range a.Entries {
			size += len(e.Data)
		}
	}
	for _, v := range b.Put {
		size += len(v.Data)
	}
	return size
}

func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if s.dialect.Begin != "" {
		_, err = tx.ExecContext(ctx, s.dialect.Begin)
	}
	if err == nil {
		err = work(tx)
	}
	if err != nil {
		_ = tx.Rollback() // it fails only if the transaction has already ended
		return err
	}
	return tx.Commit()
}

// change runs one statement that writes, and returns how many rows it has changed.
func (s *Store) change(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, statement, args...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	return rows, err
}

// each calls scan for every row of a query's result.
func each(rows *sql.Rows, err error, scan func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// blob keeps empty data from becoming NULL.
func blob[T string | []byte](data T) []byte {
	if len(data) == 0 {
		return []byte{}
	}
	return []byte(data)
}

// Close implements [state.Store].
func (s *Store) Close() error { return s.db.Close() }
