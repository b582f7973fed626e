package state

import (
	"context"
	"iter"
)

// Chains is the part of a [Store] that message stores lie in: named runs of numbered rows, which
// grow at the end and are trimmed at the start. Package archive gives the rows their meaning.
type Chains interface {
	// Extend appends the rows whose Copy the chain does not have yet. While no other can extend the
	// chain, it numbers each and has link set its Link from the one before.
	Extend(ctx context.Context, chain string, rows []Row, link func(previous []byte, r *Row)) error
	// Rows yields those that match, in the order of their numbers. It ends at an error.
	Rows(ctx context.Context, chain string, f Filter) iter.Seq2[Row, error]
	// Heads returns the chains, by name.
	Heads(ctx context.Context) ([]Head, error)
	// Trim deletes the rows up to and including last, and reports false if the chain is on hold.
	Trim(ctx context.Context, chain string, last Row) (bool, error)
	// Hold sets why a chain may not be trimmed. An empty reason lifts that.
	Hold(ctx context.Context, chain, reason string) error
}

// Head is where a chain starts and ends.
type Head struct {
	Name string
	// Last numbers the newest row, and Trimmed the newest that has been deleted. Each has its link.
	Last, Trimmed         int64
	LastLink, TrimmedLink []byte
	Hold                  string
}

// Row is one element of a chain. Its times are in milliseconds since 1970.
type Row struct {
	Seq, Stored, Time int64
	Channel, Tap      string
	// MessageID and Copy are short hashes, to find rows by.
	MessageID, Copy []byte
	Data, Link      []byte
	// Keys are further hashes to find the row by, with [Evidence.Find]. They are written and not read back.
	Keys [][KeySize]byte
}

// Filter selects rows. A field that is empty or 0 selects all.
type Filter struct {
	After int64
	// Time is at or after Since, and before Until.
	Since, Until int64
	Channel, Tap string
	MessageID    []byte
}
