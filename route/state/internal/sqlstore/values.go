package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// leaseSpace is the key space for leases. A lease is stored as a value whose data is the holder's name.
const leaseSpace = "lease"

// Get implements [state.Store].
func (s *Store) Get(ctx context.Context, k state.Key) ([]byte, error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	var data []byte
	err := s.db.QueryRowContext(ctx, `SELECT data FROM sakia_values WHERE space = $1 AND id = $2 AND (expires IS NULL OR expires > `+s.dialect.Now+`)`,
		k.Space, blob(k.ID)).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return blob(data), err
}

// GetAll implements [state.BulkGetter].
func (s *Store) GetAll(ctx context.Context, space string, ids []string) (map[string][]byte, error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	found := map[string][]byte{}
	for ids := range slices.Chunk(ids, page) {
		blobs := make([][]byte, len(ids))
		for i, id := range ids {
			blobs[i] = blob(id)
		}
		var query statement
		query.add(`SELECT id, data FROM sakia_values WHERE space = ? AND (expires IS NULL OR expires > `+s.dialect.Now+`) AND id IN `, space)
		addList(&query, blobs)
		rows, err := s.db.QueryContext(ctx, query.String(), query.args...)
		if err := each(rows, err, func(rows *sql.Rows) error {
			var id, data []byte
			err := rows.Scan(&id, &data)
			found[string(id)] = blob(data)
			return err
		}); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// upsert returns a statement that stores values. It overwrites an existing value only if that value has expired, or if
// the SQL condition replace is true.
func (s *Store) upsert(replace string, values ...state.Value) *statement {
	var insert statement
	insert.add(`INSERT INTO sakia_values (space, id, data, expires) VALUES `)
	for i, v := range values {
		if i > 0 {
			insert.add(", ")
		}
		insert.add(`(?, ?, ?, `+s.dialect.Now+` + CAST(? AS BIGINT))`, v.Space, blob(v.ID), blob(v.Data), sql.Null[int64]{V: v.Lifetime.Milliseconds(), Valid: v.Lifetime != 0})
	}
	insert.add(` ON CONFLICT (space, id) DO UPDATE SET data = excluded.data, expires = excluded.expires
		WHERE sakia_values.expires <= ` + s.dialect.Now + ` OR ` + replace)
	return &insert
}

func (s *Store) writeValues(ctx context.Context, tx *sql.Tx, b state.Batch) error {
	for _, k := range b.Delete {
		if _, err := tx.ExecContext(ctx, `DELETE FROM sakia_values WHERE space = $1 AND id = $2`, k.Space, blob(k.ID)); err != nil {
			return err
		}
	}
	for values := range runs(b.Put, func(v state.Value) state.Key { return v.Key }, func(a, b state.Value) bool { return a.IfAbsent == b.IfAbsent }) {
		insert := s.upsert(strconv.FormatBool(!values[0].IfAbsent), values...)
		if _, err := tx.ExecContext(ctx, insert.String(), insert.args...); err != nil {
			return err
		}
	}
	if len(b.Put) == 0 {
		return nil
	}
	// Each write deletes up to twice as many expired values as it adds, so no clean-up job is needed. The ORDER BY
	// keeps a query planner that has no statistics from reading the whole table.
	_, err := tx.ExecContext(ctx, `DELETE FROM sakia_values WHERE expires <= `+s.dialect.Now+` AND (space, id) IN
		(SELECT space, id FROM sakia_values WHERE expires <= `+s.dialect.Now+` ORDER BY expires LIMIT $1)`, 2*len(b.Put))
	return err
}

// Lease implements [state.Store].
func (s *Store) Lease(ctx context.Context, name, holder string, term time.Duration) (bool, error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	if term == 0 {
		_, err := s.change(ctx, `DELETE FROM sakia_values WHERE space = $1 AND id = $2 AND data = $3`, leaseSpace, blob(name), blob(holder))
		return false, err
	}
	insert := s.upsert(`sakia_values.data = excluded.data`, state.Value{Key: state.Key{Space: leaseSpace, ID: name}, Data: blob(holder), Lifetime: term})
	n, err := s.change(ctx, insert.String(), insert.args...)
	return n == 1 && err == nil, err
}
