package state

import (
	"context"
	"iter"
)

// Chains is the part of a [Store] that stores message stores and trails. A chain is a named sequence of numbered rows,
// which grows at the end and is trimmed at the start. Package archive defines what the rows mean.
type Chains interface {
	// Extend appends the rows, skipping any whose Copy is already in the chain. While it has exclusive access to the
	// chain, it numbers each row and calls link to set the row's Link from the previous row's.
	Extend(ctx context.Context, chain string, rows []Row, link func(previous []byte, r *Row)) error
	// Rows yields the rows that match f, ordered by number. It stops at the first error.
	Rows(ctx context.Context, chain string, f Filter) iter.Seq2[Row, error]
	// Heads returns the head of every chain, ordered by name.
	Heads(ctx context.Context) ([]Head, error)
	// Trim deletes the rows up to and including last. It reports false, and deletes nothing, if the chain is under a
	// legal hold.
	Trim(ctx context.Context, chain string, last Row) (bool, error)
	// Hold places a chain under a legal hold, so that it cannot be trimmed. An empty reason lifts the legal hold.
	Hold(ctx context.Context, chain, reason string) error
}

// Head is where a chain starts and ends.
type Head struct {
	Name string
	// Last is the number of the newest row, and Trimmed is the number of the newest deleted row. LastLink and
	// TrimmedLink are the links of those rows.
	Last, Trimmed         int64
	LastLink, TrimmedLink []byte
	Hold                  string
}

// Row is one element of a chain. Its times are in milliseconds since 1970.
type Row struct {
	Seq, Stored, Time int64
	Channel, Tap      string
	// MessageID and Copy are short hashes. MessageID is for searches, and Copy is for deduplication.
	MessageID, Copy []byte
	Data, Link      []byte
	// Keys are additional hashes by which [Evidence.Find] finds the row. They are indexed on write, and are not
	// returned on read.
	Keys [][KeySize]byte
}

// Filter selects rows. A field that is empty or 0 matches every row.
type Filter struct {
	After int64
	// Since (inclusive) and Until (exclusive) bound the row's Time.
	Since, Until int64
	Channel, Tap string
	MessageID    []byte
}
