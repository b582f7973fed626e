package sqlstore

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/sakia-go/sakia/route/state"
)

// The table sakia_keys is the index of the rows' keys. In a B-tree each new key would rewrite a page of its own, so this one
// keeps postings in blobs. A posting is a key and its row's number within an epoch, which is 65,536 rows. New postings are
// appended to an unsorted part, one for every 256 rows. When an epoch is over they are sorted into parts by their first byte.
// A search reads one such part of each epoch, and the unsorted ones.
const (
	epochBits, postingSize = 16, state.KeySize + 2
	// unsorted is the number of the first unsorted part. Those below it are named for a first byte.
	unsorted = 256
)

type posting [postingSize]byte

func (p posting) seq(epoch int64) int64 {
	return epoch<<epochBits | int64(binary.BigEndian.Uint16(p[state.KeySize:]))
}

// A shelf is the key of a row of sakia_keys, within one chain.
type shelf struct{ part, epoch int64 }

func (s *Store) shelve(ctx context.Context, tx *sql.Tx, id int64, postings map[shelf][]byte) error {
	for some := range slices.Chunk(slices.Collect(maps.Keys(postings)), run) {
		var upsert statement
		for _, at := range some {
			upsert.add(",(?, ?, ?, ?)", id, at.part, at.epoch, postings[at])
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO sakia_keys (store, part, epoch, postings) VALUES `+upsert.String()[1:]+`
			ON CONFLICT (store, part, epoch) DO UPDATE SET postings = CAST(sakia_keys.postings || excluded.postings AS `+s.dialect.Bytes+`)`, upsert.args...); err != nil {
			return err
		}
	}
	return nil
}

// post adds the keys of rows that have their numbers.
func (s *Store) post(ctx context.Context, tx *sql.Tx, id int64, rows []state.Row) error {
	postings := map[shelf][]byte{}
	for _, r := range rows {
		at := shelf{unsorted + r.Seq>>8&0xff, r.Seq >> epochBits}
		for _, key := range r.Keys {
			postings[at] = binary.BigEndian.AppendUint16(append(postings[at], key[:]...), uint16(r.Seq))
		}
	}
	return s.shelve(ctx, tx, id, postings)
}

// sortEpoch sorts an epoch's postings into their parts, without repeats and without those of the rows that gone picks.
func (s *Store) sortEpoch(ctx context.Context, tx *sql.Tx, id, epoch int64, gone func(seq int64) bool) error {
	var all []posting
	rows, err := tx.QueryContext(ctx, `DELETE FROM sakia_keys WHERE store = $1 AND epoch = $2 RETURNING epoch, postings`, id, epoch)
	if err := eachPosting(rows, err, func(p posting, epoch int64) {
		if gone == nil || !gone(p.seq(epoch)) {
			all = append(all, p)
		}
	}); err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b posting) int { return bytes.Compare(a[:], b[:]) })
	sorted := map[shelf][]byte{}
	for _, p := range slices.Compact(all) {
		at := shelf{int64(p[0]), epoch}
		sorted[at] = append(sorted[at], p[:]...)
	}
	return s.shelve(ctx, tx, id, sorted)
}

func eachPosting(rows *sql.Rows, err error, visit func(p posting, epoch int64)) error {
	return each(rows, err, func(rows *sql.Rows) error {
		var epoch int64
		var postings sql.RawBytes
		err := rows.Scan(&epoch, &postings)
		for ; len(postings) >= postingSize; postings = postings[postingSize:] {
			visit(posting(postings), epoch)
		}
		return err
	})
}

// Index implements [state.Evidence].
func (s *Store) Index(ctx context.Context, chain string, rows []state.Row) error {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	return s.transact(ctx, func(tx *sql.Tx) error {
		id, _, err := lockChain(ctx, tx, chain)
		if err == nil {
			err = s.post(ctx, tx, id, rows)
		}
		for epoch := range epochsOf(rows) {
			if err == nil {
				err = s.sortEpoch(ctx, tx, id, epoch, nil)
			}
		}
		return err
	})
}

func epochsOf(rows []state.Row) map[int64]bool {
	epochs := map[int64]bool{}
	for _, r := range rows {
		epochs[r.Seq>>epochBits] = true
	}
	return epochs
}

// Find implements [state.Evidence].
func (s *Store) Find(ctx context.Context, chain string, keys [][state.KeySize]byte) iter.Seq2[state.Row, error] {
	return func(yield func(state.Row, error) bool) {
		// One statement sees one moment, so an epoch that is being sorted is not missed.
		const from = `SELECT epoch, postings FROM sakia_keys WHERE ` + ofChain
		var query statement
		query.add(from+" AND part >= ?", chain, unsorted)
		wanted, parts := map[[state.KeySize]byte]bool{}, map[int]bool{-1: true} // so that the list is never empty
		for _, key := range keys {
			wanted[key], parts[int(key[0])] = true, true
		}
		query.add(" UNION ALL "+from+" AND part IN ", chain)
		addList(&query, slices.Collect(maps.Keys(parts)))
		var numbers []int64
		rows, err := s.db.QueryContext(ctx, query.String(), query.args...)
		if err := eachPosting(rows, err, func(p posting, epoch int64) {
			if wanted[[state.KeySize]byte(p[:state.KeySize])] {
				numbers = append(numbers, p.seq(epoch))
			}
		}); err != nil {
			yield(state.Row{}, err)
			return
		}
		slices.Sort(numbers)
		s.yieldRows(ctx, chain, slices.Compact(numbers), yield)
	}
}
