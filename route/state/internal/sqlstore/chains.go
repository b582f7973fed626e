package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/route/state"
)

const (
	columns = "seq, stored, time, channel, tap, message_id, copy, data, link"
	// page is the number of rows that one statement fetches. sweep is how many row numbers one index query returns.
	page, sweep = 100, 100_000
)

// A statement collects its text and its parameters.
type statement struct {
	strings.Builder
	args []any
}

// add appends text, in which each ? stands for the next value.
func (s *statement) add(text string, values ...any) {
	for _, v := range values {
		before, after, _ := strings.Cut(text, "?")
		s.args, text = append(s.args, v), after
		s.WriteString(before + "$" + strconv.Itoa(len(s.args)))
	}
	s.WriteString(text)
}

func addList[T any](s *statement, values []T) {
	for i, v := range values {
		s.add(map[bool]string{true: "(?", false: ", ?"}[i == 0], v)
	}
	s.add(")")
}

// lockChain creates the chain if necessary, and locks its row in sakia_stores to exclude other writers until the
// commit.
func lockChain(ctx context.Context, tx *sql.Tx, name string) (id int64, h state.Head, err error) {
	err = tx.QueryRowContext(ctx, `
		INSERT INTO sakia_stores (name, last, last_link, trimmed, trimmed_link, hold) VALUES ($1, 0, $2, 0, $2, '')
		ON CONFLICT (name) DO UPDATE SET last = sakia_stores.last RETURNING id, last, last_link, trimmed, hold`,
		name, []byte{}).Scan(&id, &h.Last, &h.LastLink, &h.Trimmed, &h.Hold)
	return id, h, err
}

// RowsSize returns the bytes of data in rows.
func RowsSize(rows []state.Row) (size int) {
	for _, r := range rows {
		size += len(r.Data)
	}
	return size
}

// Extend implements [state.Chains].
func (s *Store) Extend(ctx context.Context, chain string, rows []state.Row, link func([]byte, *state.Row)) error {
	ctx, cancel := within(ctx, RowsSize(rows))
	defer cancel()
	return s.transact(ctx, func(tx *sql.Tx) error {
		id, head, err := lockChain(ctx, tx, chain)
		if err != nil {
			return err
		}
		return s.extend(ctx, tx, id, head, rows, link)
	})
}

func (s *Store) extend(ctx context.Context, tx *sql.Tx, id int64, head state.Head, rows []state.Row, link func([]byte, *state.Row)) error {
	var keyed []state.Row
	for rows := range slices.Chunk(rows, s.dialect.Inserts) {
		known, err := s.copiesAmong(ctx, tx, id, rows)
		if err != nil {
			return err
		}
		var insert statement
		for _, r := range rows {
			if known[string(r.Copy)] {
				continue
			}
			known[string(r.Copy)], r.Seq = true, head.Last+1
			link(head.LastLink, &r)
			if head.Last, head.LastLink = r.Seq, r.Link; r.Keys != nil {
				keyed = append(keyed, state.Row{Seq: r.Seq, Keys: r.Keys})
			}
			insert.add(",(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", id, r.Seq, r.Stored, r.Time, r.Channel, r.Tap, blob(r.MessageID), r.Copy, blob(r.Data), r.Link)
		}
		if insert.Len() == 0 {
			continue
		} else if _, err := tx.ExecContext(ctx, "INSERT INTO sakia_messages (store, "+columns+") VALUES "+insert.String()[1:], insert.args...); err != nil {
			return err
		}
	}
	err := s.post(ctx, tx, id, keyed)
	if err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE sakia_stores SET last = $1, last_link = $2 WHERE id = $3`, head.Last, blob(head.LastLink), id)
	}
	return err
}

func (s *Store) copiesAmong(ctx context.Context, tx *sql.Tx, id int64, rows []state.Row) (map[string]bool, error) {
	var query statement
	copies, known := make([][]byte, len(rows)), map[string]bool{}
	for i, r := range rows {
		copies[i] = r.Copy
	}
	// The + 0 keeps a planner with no statistics from walking the whole chain by its primary key.
	query.add("SELECT copy FROM "+s.dialect.ByCopy+" WHERE store + 0 = ? AND copy IN ", id)
	addList(&query, copies)
	found, err := tx.QueryContext(ctx, query.String(), query.args...)
	return known, each(found, err, func(found *sql.Rows) error {
		var copied []byte
		err := found.Scan(&copied)
		known[string(copied)] = true
		return err
	})
}

// Rows implements [state.Chains].
func (s *Store) Rows(ctx context.Context, chain string, f state.Filter) iter.Seq2[state.Row, error] {
	return func(yield func(state.Row, error) bool) {
		for limit := page; ; limit = sweep { // most callers want only the first few
			numbers, err := s.numbers(ctx, chain, f, limit)
			if err != nil {
				yield(state.Row{}, err)
			}
			if err != nil || !s.yieldRows(ctx, chain, numbers, yield) || len(numbers) < limit {
				return
			}
			f.After = numbers[len(numbers)-1]
		}
	}
}

// yieldRows yields the rows with the given numbers, and reports whether the iteration should continue.
func (s *Store) yieldRows(ctx context.Context, chain string, numbers []int64, yield func(state.Row, error) bool) bool {
	for some := range slices.Chunk(numbers, page) {
		rows, err := s.fetch(ctx, chain, some)
		if err != nil {
			yield(state.Row{}, err)
			return false
		}
		for _, r := range rows {
			if !yield(r, nil) {
				return false
			}
		}
	}
	return true
}

const ofChain = "store = (SELECT id FROM sakia_stores WHERE name = ?)"

// numbers returns the numbers of the matching rows, using the index that suits the filter. It adds 0 to some columns to
// keep the query planner from choosing the primary key instead.
func (s *Store) numbers(ctx context.Context, chain string, f state.Filter, limit int) (all []int64, err error) {
	var query statement
	table, store, seq := "sakia_messages", ofChain, "seq"
	if f.MessageID != nil {
		table, store = s.dialect.ByID, strings.Replace(ofChain, "store", "store + 0", 1)
	}
	if f.MessageID != nil || f.Since != 0 || f.Until != 0 {
		seq = "seq + 0"
	}
	query.add(fmt.Sprintf("SELECT seq FROM %s WHERE %s AND %s > ?", table, store, seq), chain, f.After)
	for _, c := range []struct {
		given bool
		test  string
		value any
	}{
		{f.Since != 0, "time >= ?", f.Since}, {f.Until != 0, "time < ?", f.Until}, {f.MessageID != nil, "message_id = ?", f.MessageID},
		{f.Channel != "", "channel = ?", f.Channel}, {f.Tap != "", "tap = ?", f.Tap},
	} {
		if c.given {
			query.add(" AND "+c.test, c.value)
		}
	}
	query.add(fmt.Sprintf(" ORDER BY %s LIMIT %d", seq, limit))
	rows, err := s.db.QueryContext(ctx, query.String(), query.args...)
	err = each(rows, err, func(rows *sql.Rows) error {
		all = append(all, 0)
		return rows.Scan(&all[len(all)-1])
	})
	return all, err
}

func (s *Store) fetch(ctx context.Context, chain string, numbers []int64) (all []state.Row, err error) {
	var query statement
	query.add("SELECT "+columns+" FROM sakia_messages WHERE "+ofChain, chain)
	if first, last := numbers[0], numbers[len(numbers)-1]; last-first < sweep { // a planner might read all of a wider range
		query.add(" AND seq BETWEEN ? AND ?", first, last)
	}
	query.add(" AND seq IN ")
	addList(&query, numbers)
	rows, err := s.db.QueryContext(ctx, query.String()+" ORDER BY seq", query.args...)
	err = each(rows, err, func(rows *sql.Rows) error {
		var r state.Row
		err := rows.Scan(&r.Seq, &r.Stored, &r.Time, &r.Channel, &r.Tap, &r.MessageID, &r.Copy, &r.Data, &r.Link)
		all = append(all, r)
		return err
	})
	return all, err
}

// Heads implements [state.Chains].
func (s *Store) Heads(ctx context.Context) (all []state.Head, err error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	rows, err := s.db.QueryContext(ctx, `SELECT name, last, last_link, trimmed, trimmed_link, hold FROM sakia_stores ORDER BY name`)
	err = each(rows, err, func(rows *sql.Rows) error {
		var h state.Head
		err := rows.Scan(&h.Name, &h.Last, &h.LastLink, &h.Trimmed, &h.TrimmedLink, &h.Hold)
		all = append(all, h)
		return err
	})
	return all, err
}

// Trim implements [state.Chains].
func (s *Store) Trim(ctx context.Context, chain string, last state.Row) (free bool, err error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	err = s.transact(ctx, func(tx *sql.Tx) error {
		id, head, err := lockChain(ctx, tx, chain)
		if free = head.Hold == ""; err != nil || !free || head.Trimmed >= last.Seq {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM sakia_messages WHERE store = $1 AND seq > $2 AND seq <= $3`, id, head.Trimmed, last.Seq); err != nil {
			return err
		}
		if err := s.unpost(ctx, tx, id, func(first, _ int64) bool { return first <= last.Seq }); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE sakia_stores SET trimmed = $1, trimmed_link = $2 WHERE id = $3`, last.Seq, last.Link, id)
		return err
	})
	return free && err == nil, err
}

// Hold implements [state.Chains].
func (s *Store) Hold(ctx context.Context, chain, reason string) error {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	_, err := s.change(ctx, `UPDATE sakia_stores SET hold = $1 WHERE name = $2`, reason, chain)
	return err
}
