package sqlstore

import (
	"context"
	"database/sql"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/sakia-go/sakia/route/state"
)

// A total is a change to a list's message count and size.
type total struct {
	state.List
	count, bytes int64
}

// adjust applies changes to the totals of distinct lists, and returns the lists' IDs. Every change to a list starts
// with adjust, which locks the list's row. The lock makes entries become visible in the order of their sequence
// numbers, so that a reader never skips one.
func adjust(ctx context.Context, tx *sql.Tx, totals []total) (map[state.List]int64, error) {
	var upsert statement
	for _, t := range totals {
		upsert.add(",(?, ?, ?, ?, ?)", t.Kind, t.Name, blob(t.Part), t.count, t.bytes)
	}
	ids := make(map[state.List]int64, len(totals))
	rows, err := tx.QueryContext(ctx, `INSERT INTO sakia_lists (kind, name, part, count, bytes) VALUES `+upsert.String()[1:]+`
		ON CONFLICT (kind, name, part) DO UPDATE SET count = sakia_lists.count + excluded.count, bytes = sakia_lists.bytes + excluded.bytes
		RETURNING id, kind, name, part`, upsert.args...)
	return ids, each(rows, err, func(rows *sql.Rows) error {
		var id int64
		var l state.List
		err := rows.Scan(&id, &l.Kind, &l.Name, &l.Part)
		ids[l] = id
		return err
	})
}

// runs splits changes into batches that one statement can apply. Within a batch, the changes have distinct keys and are
// alike.
func runs[T any, K comparable](changes []T, key func(T) K, alike func(a, b T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for n := 0; len(changes) > 0; changes, n = changes[n:], 0 {
			for keys := map[K]bool{}; n < min(len(changes), run) && alike(changes[0], changes[n]) && !keys[key(changes[n])]; n++ {
				keys[key(changes[n])] = true
			}
			if !yield(changes[:n]) {
				return
			}
		}
	}
}

// run is the most rows that one statement changes. SQLite's time is quadratic in the number of numbered parameters.
const run = 32

func add(ctx context.Context, tx *sql.Tx, all []state.Addition) error {
	all = slices.DeleteFunc(slices.Clone(all), func(a state.Addition) bool { return len(a.Entries) == 0 })
	for additions := range runs(all, func(a state.Addition) state.List { return a.List }, func(_, _ state.Addition) bool { return true }) {
		totals := make([]total, len(additions))
		for i, a := range additions {
			totals[i].List = a.List
			for _, e := range a.Entries {
				totals[i].count, totals[i].bytes = totals[i].count+int64(e.Count), totals[i].bytes+int64(len(e.Data))
			}
		}
		ids, err := adjust(ctx, tx, totals)
		if err != nil {
			return err
		} else if err := insert(ctx, tx, additions, ids); err != nil {
			return err
		}
	}
	return nil
}

// insert writes the entries. Both databases number the rows of a statement in their order.
func insert(ctx context.Context, tx *sql.Tx, additions []state.Addition, ids map[state.List]int64) error {
	const mostBytes = 1 << 20
	rows, count, size := &statement{}, 0, 0
	for i, a := range additions {
		for j, e := range a.Entries {
			rows.add(",(?, ?, ?, ?)", ids[a.List], e.Count, len(e.Data), blob(e.Data))
			if count, size = count+1, size+len(e.Data); count < run && size < mostBytes && (i < len(additions)-1 || j < len(a.Entries)-1) {
				continue
			}
			if _, err := tx.ExecContext(ctx, `INSERT INTO sakia_entries (list, count, bytes, data) VALUES `+rows.String()[1:], rows.args...); err != nil {
				return err
			}
			rows, count, size = &statement{}, 0, 0
		}
	}
	return nil
}

const dropEmptyLists = `DELETE FROM sakia_lists WHERE NOT EXISTS (SELECT 1 FROM sakia_entries WHERE list = sakia_lists.id) AND`

func remove(ctx context.Context, tx *sql.Tx, all []state.Removal) error {
	for removals := range runs(all, func(r state.Removal) state.List { return r.List }, func(a, b state.Removal) bool { return a.Through == b.Through }) {
		totals := make([]total, len(removals))
		for i, r := range removals {
			totals[i].List = r.List
		}
		ids, err := adjust(ctx, tx, totals)
		if err != nil {
			return err
		}
		byID := map[int64]*total{}
		for i, t := range totals {
			byID[ids[t.List]] = &totals[i]
		}
		var entries, lists statement
		entries.add(`DELETE FROM sakia_entries WHERE seq <= ? AND list IN `, removals[0].Through)
		addList(&entries, slices.Collect(maps.Keys(byID)))
		rows, err := tx.QueryContext(ctx, entries.String()+` RETURNING list, count, bytes`, entries.args...)
		if err := each(rows, err, func(rows *sql.Rows) error {
			var id, count, bytes int64
			if err := rows.Scan(&id, &count, &bytes); err != nil {
				return err
			}
			byID[id].count, byID[id].bytes = byID[id].count-count, byID[id].bytes-bytes
			return nil
		}); err != nil {
			return err
		}
		if removals[0].Through < math.MaxInt64 { // otherwise the list is empty, and is dropped below
			if _, err := adjust(ctx, tx, totals); err != nil {
				return err
			}
		}
		lists.add(dropEmptyLists + ` id IN `)
		addList(&lists, slices.Collect(maps.Keys(byID)))
		if _, err := tx.ExecContext(ctx, lists.String(), lists.args...); err != nil {
			return err
		}
	}
	return nil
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

// extent finds the last entry that a read can return within maxBytes, without fetching any data.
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
		if l.First > 0 { // 0 means that its entries were deleted by hand
			all = append(all, l)
		}
		return err
	})
	return all, err
}
