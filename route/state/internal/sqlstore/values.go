package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// leaseSpace keeps each lease as a value whose data is its holder.
const leaseSpace = "lease"

// Get implements [state.Store].
func (s *Store) Get(ctx context.Context, k state.Key) ([]byte, error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	var data []byte
	err := s.db.QueryRowContext(ctx, `SELECT data FROM sakia_values WHERE space = $1 AND id = $2 AND (expires IS NULL OR expires > `+s.now+`)`,
		k.Space, blob(k.ID)).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return blob(data), err
}

// upsert returns the statement that stores a value, in the place of one that has expired or for
// which replace holds.
func (s *Store) upsert(replace string) string {
	return `INSERT INTO sakia_values (space, id, data, expires) VALUES ($1, $2, $3, ` + s.now + ` + CAST($4 AS BIGINT))
		ON CONFLICT (space, id) DO UPDATE SET data = excluded.data, expires = excluded.expires
		WHERE sakia_values.expires <= ` + s.now + ` OR ` + replace
}

func (s *Store) writeValues(ctx context.Context, tx *sql.Tx, b state.Batch) error {
	for _, k := range b.Delete {
		if _, err := tx.ExecContext(ctx, `DELETE FROM sakia_values WHERE space = $1 AND id = $2`, k.Space, blob(k.ID)); err != nil {
			return err
		}
	}
	for _, v := range b.Put {
		lifetime := sql.Null[int64]{V: v.Lifetime.Milliseconds(), Valid: v.Lifetime != 0}
		if _, err := tx.ExecContext(ctx, s.upsert(`$5`), v.Space, blob(v.ID), blob(v.Data), lifetime, !v.IfAbsent); err != nil {
			return err
		}
	}
	if len(b.Put) == 0 {
		return nil
	}
	// Each write clears away more than it adds, so expired values need no job of their own.
	_, err := tx.ExecContext(ctx, `DELETE FROM sakia_values WHERE expires <= `+s.now+` AND (space, id) IN
		(SELECT space, id FROM sakia_values WHERE expires <= `+s.now+` LIMIT $1)`, 2*len(b.Put))
	return err
}

// Lease implements [state.Store].
func (s *Store) Lease(ctx context.Context, name, holder string, term time.Duration) (bool, error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	if term == 0 {
		_, err := s.db.ExecContext(ctx, `DELETE FROM sakia_values WHERE space = $1 AND id = $2 AND data = $3`, leaseSpace, blob(name), blob(holder))
		return false, err
	}
	result, err := s.db.ExecContext(ctx, s.upsert(`sakia_values.data = excluded.data`), leaseSpace, blob(name), blob(holder), term.Milliseconds())
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n == 1, err
}
