package sqlstore

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/sakia-go/sakia/route/state"
)

// The table sakia_keys is an inverted index from business keys to rows. In a B-tree, each new key would rewrite a
// different page. This index batches its writes instead, much as an LSM tree does:
//   - A posting is a key and the number of a row that has the key.
//   - A shelf is a blob of postings, stored as one row of sakia_keys. New postings are appended to unsorted shelves.
//   - When the unsorted shelves are full, they are sorted into a run, which has one shelf for each first byte of a key.
//
// A search reads the unsorted shelves, and one shelf of each run.
const (
	postingSize = state.KeySize + 6
	// unsorted is the value of the column part for an unsorted shelf. In a run, part is the first byte of the keys.
	unsorted = 256
	// An append rewrites the whole shelf, so a new shelf is started at shelfBytes. The unsorted shelves become a run
	// when they total runBytes.
	shelfBytes, runBytes = 2 << 10, 1 << 20
)

type posting [postingSize]byte

func (p posting) seq() int64 { return int64(binary.BigEndian.Uint64(p[postingSize-8:]) << 16 >> 16) }

func postingsOf(rows []state.Row) (all []posting) {
	for _, r := range rows {
		for _, key := range r.Keys {
			var p posting
			binary.BigEndian.PutUint64(p[postingSize-8:], uint64(r.Seq))
			copy(p[:], key[:])
			all = append(all, p)
		}
	}
	return all
}

// extentOf returns the lowest and the highest row number in the postings.
func extentOf(all []posting) (first, last int64) {
	first = all[0].seq()
	for _, p := range all {
		first, last = min(first, p.seq()), max(last, p.seq())
	}
	return first, last
}

func eachPosting(rows *sql.Rows, err error, visit func(posting)) error {
	return each(rows, err, func(rows *sql.Rows) error {
		var shelf sql.RawBytes
		err := rows.Scan(&shelf)
		for ; len(shelf) >= postingSize; shelf = shelf[postingSize:] {
			visit(posting(shelf))
		}
		return err
	})
}

// shelve adds postings to the shelves that cover the rows from first to last. partOf chooses the shelf for each
// posting.
func (s *Store) shelve(ctx context.Context, tx *sql.Tx, id, first, last int64, all []posting, partOf func(posting) int) error {
	shelves := map[int][]byte{}
	for _, p := range all {
		shelves[partOf(p)] = append(shelves[partOf(p)], p[:]...)
	}
	for parts := range slices.Chunk(slices.Sorted(maps.Keys(shelves)), run) {
		var upsert statement
		for _, part := range parts {
			upsert.add(",(?, ?, ?, ?, ?)", id, part, first, last, shelves[part])
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO sakia_keys (store, part, first, last, postings) VALUES `+upsert.String()[1:]+` ON CONFLICT (store, part, first)
			DO UPDATE SET last = excluded.last, postings = CAST(sakia_keys.postings || excluded.postings AS `+s.dialect.Bytes+`)`, upsert.args...); err != nil {
			return err
		}
	}
	return nil
}

// post indexes the keys of rows that have just been appended.
func (s *Store) post(ctx context.Context, tx *sql.Tx, id int64, rows []state.Row) error {
	all := postingsOf(rows)
	if all == nil {
		return nil
	}
	const ofUnsorted = ` FROM sakia_keys WHERE store = $1 AND part = $2`
	first, last := extentOf(all)
	var newest, size int64
	err := tx.QueryRowContext(ctx, `SELECT first, length(postings)`+ofUnsorted+` ORDER BY first DESC LIMIT 1`, id, unsorted).Scan(&newest, &size)
	if err == nil && size < shelfBytes {
		first = newest
	} else if err == nil {
		err = tx.QueryRowContext(ctx, `SELECT SUM(length(postings))`+ofUnsorted, id, unsorted).Scan(&size)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	} else if size < runBytes {
		return s.shelve(ctx, tx, id, first, last, all, func(posting) int { return unsorted })
	}
	found, err := tx.QueryContext(ctx, `DELETE`+ofUnsorted+` RETURNING postings`, id, unsorted)
	if err := eachPosting(found, err, func(p posting) { all = append(all, p) }); err != nil {
		return err
	}
	return s.addRun(ctx, tx, id, all)
}

// addRun stores postings as a run. It merges them with any run that starts at the same row, so that indexing the same
// rows again adds no duplicates.
func (s *Store) addRun(ctx context.Context, tx *sql.Tx, id int64, all []posting) error {
	first, _ := extentOf(all)
	found, err := tx.QueryContext(ctx, `DELETE FROM sakia_keys WHERE store = $1 AND first = $2 AND part <> $3 RETURNING postings`, id, first, unsorted)
	if err := eachPosting(found, err, func(p posting) { all = append(all, p) }); err != nil {
		return err
	}
	_, last := extentOf(all)
	slices.SortFunc(all, func(a, b posting) int { return bytes.Compare(a[:], b[:]) })
	return s.shelve(ctx, tx, id, first, last, slices.Compact(all), func(p posting) int { return int(p[0]) })
}

// unpost removes the postings of deleted or erased rows. gone reports whether any such row has a number from first to
// last.
func (s *Store) unpost(ctx context.Context, tx *sql.Tx, id int64, gone func(first, last int64) bool) error {
	type extent struct {
		first, last int64
		unsorted    bool
	}
	var extents []extent
	rows, err := tx.QueryContext(ctx, `SELECT DISTINCT first, last, part = $2 FROM sakia_keys WHERE store = $1`, id, unsorted)
	if err := each(rows, err, func(rows *sql.Rows) error {
		var e extent
		err := rows.Scan(&e.first, &e.last, &e.unsorted)
		if gone(e.first, e.last) {
			extents = append(extents, e)
		}
		return err
	}); err != nil {
		return err
	}
	for _, e := range extents {
		var kept []posting
		parts, partOf := "part <> $3", func(p posting) int { return int(p[0]) }
		if e.unsorted {
			parts, partOf = "part = $3", func(posting) int { return unsorted }
		}
		found, err := tx.QueryContext(ctx, `DELETE FROM sakia_keys WHERE store = $1 AND first = $2 AND `+parts+` RETURNING postings`, id, e.first, unsorted)
		if err := eachPosting(found, err, func(p posting) {
			if !gone(p.seq(), p.seq()) {
				kept = append(kept, p)
			}
		}); err != nil {
			return err
		} else if err := s.shelve(ctx, tx, id, e.first, e.last, kept, partOf); err != nil {
			return err
		}
	}
	return nil
}

// Index implements [state.Evidence].
func (s *Store) Index(ctx context.Context, chain string, rows []state.Row) error {
	all := postingsOf(rows)
	if all == nil {
		return nil
	}
	ctx, cancel := within(ctx, len(all)*postingSize)
	defer cancel()
	return s.transact(ctx, func(tx *sql.Tx) error {
		id, _, err := lockChain(ctx, tx, chain)
		if err != nil {
			return err
		}
		return s.addRun(ctx, tx, id, all)
	})
}

// Find implements [state.Evidence].
func (s *Store) Find(ctx context.Context, chain string, keys [][state.KeySize]byte) iter.Seq2[state.Row, error] {
	return func(yield func(state.Row, error) bool) {
		wanted, parts := map[[state.KeySize]byte]bool{}, map[int]bool{unsorted: true}
		for _, key := range keys {
			wanted[key], parts[int(key[0])] = true, true
		}
		// A single statement reads a single snapshot, so it cannot miss postings that are being moved into a run.
		var query statement
		query.add(`SELECT postings FROM sakia_keys WHERE `+ofChain+` AND part IN `, chain)
		addList(&query, slices.Collect(maps.Keys(parts)))
		var numbers []int64
		rows, err := s.db.QueryContext(ctx, query.String(), query.args...)
		if err := eachPosting(rows, err, func(p posting) {
			if wanted[[state.KeySize]byte(p[:state.KeySize])] {
				numbers = append(numbers, p.seq())
			}
		}); err != nil {
			yield(state.Row{}, err)
			return
		}
		slices.Sort(numbers)
		s.yieldRows(ctx, chain, slices.Compact(numbers), yield)
	}
}
