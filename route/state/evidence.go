package state

import (
	"context"
	"errors"
	"iter"
)

// KeySize is the length of each of a row's [Row.Keys].
const KeySize = 8

// Evidence is a [Store] that can find the rows of a chain by their keys, and take single messages out of what it holds.
type Evidence interface {
	// Find yields the rows that have one of the keys, in the order of their numbers. It ends at an error.
	Find(ctx context.Context, chain string, keys [][KeySize]byte) iter.Seq2[Row, error]
	// Index gives further keys to rows that are there. It reads only their Seq and Keys.
	Index(ctx context.Context, chain string, rows []Row) error
	// Erase replaces the Data of the rows that have the numbers of blanks, takes their hashes and keys away, and extends the
	// chain by added, all or nothing. It reports false if the chain is on hold.
	Erase(ctx context.Context, chain string, blanks, added []Row, link func(previous []byte, r *Row)) (bool, error)
	// Revise replaces the Count and Data of a list's entry, if it is still there. An entry with no data is removed.
	Revise(ctx context.Context, l List, e Entry) error
	// Purge removes from the disk what is left of deleted data, and returns the places that it cannot do that for.
	Purge(ctx context.Context) (remains string, err error)
}

// EvidenceOf returns s as an [Evidence]. A store that wraps another gives that from a method Unwrap() Store.
func EvidenceOf(s Chains) (Evidence, error) {
	switch s := s.(type) {
	case Evidence:
		return s, nil
	case interface{ Unwrap() Store }:
		return EvidenceOf(s.Unwrap())
	}
	return nil, errors.New("this state layer can neither search by keys nor erase; SQLite and PostgreSQL can")
}
