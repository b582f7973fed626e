package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/sakia-go/sakia/route/state"
)

// Erase implements [state.Evidence].
func (s *Store) Erase(ctx context.Context, chain string, blanks, added []state.Row, link func([]byte, *state.Row)) (free bool, err error) {
	ctx, cancel := within(ctx, RowsSize(added)+len(blanks)*runBytes) // each row's keys may be in a different run
	defer cancel()
	err = s.transact(ctx, func(tx *sql.Tx) error {
		id, head, err := lockChain(ctx, tx, chain)
		if free = head.Hold == ""; err != nil || !free {
			return err
		}
		var gone []int64
		for _, r := range blanks {
			gone = append(gone, r.Seq)
			if _, err := tx.ExecContext(ctx, `UPDATE sakia_messages SET data = $1, message_id = $2, copy = $2 WHERE store = $3 AND seq = $4`, r.Data, []byte{}, id, r.Seq); err != nil {
				return err
			}
		}
		slices.Sort(gone)
		if err := s.unpost(ctx, tx, id, func(first, last int64) bool {
			i, _ := slices.BinarySearch(gone, first)
			return i < len(gone) && gone[i] <= last
		}); err != nil {
			return err
		}
		return s.extend(ctx, tx, id, head, added, link)
	})
	return free && err == nil, err
}

// Revise implements [state.Evidence].
func (s *Store) Revise(ctx context.Context, l state.List, e state.Entry) error {
	ctx, cancel := within(ctx, len(e.Data))
	defer cancel()
	return s.transact(ctx, func(tx *sql.Tx) error {
		ids, err := adjust(ctx, tx, []total{{List: l}})
		var old total
		if err == nil {
			err = tx.QueryRowContext(ctx, `DELETE FROM sakia_entries WHERE seq = $1 AND list = $2 RETURNING count, bytes`, e.Seq, ids[l]).Scan(&old.count, &old.bytes)
		}
		if err == nil {
			_, err = adjust(ctx, tx, []total{{l, int64(e.Count) - old.count, int64(len(e.Data)) - old.bytes}})
		}
		if err == nil && len(e.Data) > 0 {
			_, err = tx.ExecContext(ctx, `INSERT INTO sakia_entries (seq, list, count, bytes, data) VALUES ($1, $2, $3, $4, $5)`, e.Seq, ids[l], e.Count, len(e.Data), e.Data)
		}
		if err == nil || errors.Is(err, sql.ErrNoRows) {
			_, err = tx.ExecContext(ctx, dropEmptyLists+` id = $1`, ids[l])
		}
		return err
	})
}

// Purge implements [state.Evidence].
func (s *Store) Purge(ctx context.Context) (remains string, err error) {
	return s.dialect.Purge(ctx, s.db)
}
