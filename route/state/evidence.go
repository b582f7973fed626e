package state

import (
	"context"
	"errors"
	"iter"
)

// KeySize is the length of each of a row's [Row.Keys].
const KeySize = 8

// Evidence is an optional extension of [Store] that can search a chain by business keys and erase individual messages.
type Evidence interface {
	// Find yields the rows that have one of the keys, ordered by number. It stops at the first error.
	Find(ctx context.Context, chain string, keys [][KeySize]byte) iter.Seq2[Row, error]
	// Index adds keys to existing rows. It uses only the Seq and Keys of its arguments.
	Index(ctx context.Context, chain string, rows []Row) error
	// Erase replaces the Data of each stored row with that of the row in blanks with the same Seq, and removes the
	// stored row's hashes and keys. In the same transaction, it appends added to the chain. It reports false, and
	// changes nothing, if the chain is under a legal hold.
	Erase(ctx context.Context, chain string, blanks, added []Row, link func(previous []byte, r *Row)) (bool, error)
	// Revise replaces the Count and Data of a list's entry, if the entry still exists. If e.Data is empty, the entry is
	// removed.
	Revise(ctx context.Context, l List, e Entry) error
	// Purge removes the traces of deleted data from the disk. It returns a description of the places where traces may
	// remain.
	Purge(ctx context.Context) (remains string, err error)
}

// EvidenceOf returns s as an [Evidence], or an error if s is not one. A store that wraps another store can expose it
// with a method Unwrap() Store.
func EvidenceOf(s Chains) (Evidence, error) {
	switch s := s.(type) {
	case Evidence:
		return s, nil
	case interface{ Unwrap() Store }:
		return EvidenceOf(s.Unwrap())
	}
	return nil, errors.New("this state layer can neither search by keys nor erase; SQLite and PostgreSQL can")
}
