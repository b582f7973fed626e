package sqlstore

import (
	"context"
	"database/sql"

	"github.com/sakia-go/sakia/route/state"
)

// adjust changes a list's totals and returns its ID. Every change to a list begins here: the lock
// on its row makes entries appear in the order of their numbers, so that a reader skips none.
func adjust(ctx context.Context, tx *sql.Tx, l state.List, count, bytes int64) (id int64, err error) {
	err = tx.QueryRowContext(ctx, `
		INSERT INTO sakia_lists (kind, name, part, count, bytes) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (kind, name, part) DO UPDATE SET count = sakia_lists.count + $4, bytes = sakia_lists.bytes + $5
		RETURNING id`, l.Kind, l.Name, blob(l.Part), count, bytes).Scan(&id)
	return id, err
}

func add(ctx context.Context, tx *sql.Tx, a state.Addition) error {
	if len(a.Entries) == 0 {
		return nil
	}
	var count, bytes int64
	for _, e := range a.Entries {
		count, bytes = count+int64(e.Count), bytes+int64(len(e.Data))
	}
	id, err := adjust(ctx, tx, a.List, count, bytes)
	for _, e := range a.Entries {
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO sakia_entries (list, count, bytes, data) VALUES ($1, $2, $3, $4)`,
				id, e.Count, len(e.Data), blob(e.Data))
		}
	}
	return err
}

func remove(ctx context.Context, tx *sql.Tx, r state.Removal) error {
	id, err := adjust(ctx, tx, r.List, 0, 0)
	if err != nil {
		return err
	}
	var count, bytes int64
	rows, err := tx.QueryContext(ctx, `DELETE FROM sakia_entries WHERE list = $1 AND seq <= $2 RETURNING count, bytes`, id, r.Through)
	err = each(rows, err, func(rows *sql.Rows) error {
		var c, b int64
		err := rows.Scan(&c, &b)
		count, bytes = count+c, bytes+b
		return err
	})
	if err == nil {
		_, err = adjust(ctx, tx, r.List, -count, -bytes)
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, `DELETE FROM sakia_lists WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM sakia_entries WHERE list = $1)`, id)
	}
	return err
}

const entriesAfter = ` FROM sakia_entries
	WHERE list = (SELECT id FROM sakia_lists WHERE kind = $1 AND name = $2 AND part = $3) AND seq > $4 `

// Read implements [state.Store].
func (s *Store) Read(ctx context.Context, l state.List, after int64, maxBytes int) ([]state.Entry, error) {
	through, size, err := s.extent(ctx, l, after, maxBytes)
	if err != nil || through == after {
		return nil, err
	}
	ctx, cancel := within(ctx, size)
	defer cancel()
	var entries []state.Entry
	rows, err := s.db.QueryContext(ctx, `SELECT seq, count, data`+entriesAfter+`AND seq <= $5 ORDER BY seq`, l.Kind, l.Name, blob(l.Part), after, through)
	err = each(rows, err, func(rows *sql.Rows) error {
		var e state.Entry
		err := rows.Scan(&e.Seq, &e.Count, &e.Data)
		entries = append(entries, e)
		return err
	})
	return entries, err
}

// extent finds how far a read may go, without fetching the data.
func (s *Store) extent(ctx context.Context, l state.List, after int64, maxBytes int) (through int64, size int, err error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	through, full := after, false
	rows, err := s.db.QueryContext(ctx, `SELECT seq, bytes`+entriesAfter+`ORDER BY seq LIMIT 256`, l.Kind, l.Name, blob(l.Part), after)
	err = each(rows, err, func(rows *sql.Rows) error {
		var seq int64
		var bytes int
		err := rows.Scan(&seq, &bytes)
		if full = full || through != after && size+bytes > maxBytes; !full {
			through, size = seq, size+bytes
		}
		return err
	})
	return through, size, err
}

// Lists implements [state.Store].
func (s *Store) Lists(ctx context.Context, kind, name string) ([]state.Summary, error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	var all []state.Summary
	rows, err := s.db.QueryContext(ctx, `
		SELECT name, part, count, bytes, COALESCE((SELECT MIN(seq) FROM sakia_entries WHERE list = l.id), 0) AS oldest
		FROM sakia_lists l WHERE kind = $1 AND ($2 = '' OR name = $2) ORDER BY oldest`, kind, name)
	err = each(rows, err, func(rows *sql.Rows) error {
		l := state.Summary{List: state.List{Kind: kind}}
		err := rows.Scan(&l.Name, &l.Part, &l.Count, &l.Bytes, &l.First)
		if l.First > 0 { // else its entries were deleted by hand
			all = append(all, l)
		}
		return err
	})
	return all, err
}
