package archive

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// Selection picks entries. A field that is empty picks all. The period and the message ID go through
// an index.
type Selection struct {
	// After is the number of an entry.
	After int64
	// An entry's time is when it was captured, or else stored. Until is not included.
	Since, Until            time.Time
	Channel, Tap, MessageID string
	// Where leaves out the entries that it does not match, or fails on.
	Where route.Expression
}

// Entry is a stored message.
type Entry struct {
	Seq                     int64
	Time, Stored            time.Time
	Channel, Tap, MessageID string
	// Hash is the entry's link in the chain, in hex.
	Hash    string
	Message *route.Exchange
}

// ParseTime reads one end of a period: a date or a time, in UTC unless it has a zone. Empty text
// gives the zero time.
func ParseTime(text string) (time.Time, error) {
	for _, layout := range []string{"", time.RFC3339, time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateTime} {
		if t, err := time.Parse(layout, text); text == "" {
			return time.Time{}, nil
		} else if err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("use a date or a time, such as 2026-04-07 or 2026-04-07T14:30:00+02:00")
}

func (sel Selection) filter() state.Filter {
	f := state.Filter{After: sel.After, Channel: label(sel.Channel), Tap: label(sel.Tap)}
	if !sel.Since.IsZero() {
		f.Since = sel.Since.UnixMilli()
	}
	if !sel.Until.IsZero() {
		f.Until = sel.Until.UnixMilli()
	}
	if sel.MessageID != "" {
		f.MessageID = idHash(sel.MessageID)
	}
	return f
}

// Query yields the selected entries, oldest first. It ends at an error.
func (s *Store) Query(ctx context.Context, sel Selection) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for r, err := range s.chains.Rows(ctx, s.name, sel.filter()) {
			var e Entry
			if err == nil && isNote(r) {
				continue
			} else if err == nil {
				e, err = s.entry(r)
			}
			if err == nil && sel.Where != nil {
				if match, _ := route.Match(ctx, sel.Where, e.Message); !match { // one store may have bodies of several formats
					continue
				}
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

func (s *Store) entry(r state.Row) (Entry, error) {
	ex := &route.Exchange{}
	data, err := s.plain(r)
	if err == nil {
		err = ex.UnmarshalBinary(data)
	}
	if err != nil {
		return Entry{}, fmt.Errorf("entry %d of %s: %w", r.Seq, s.name, err)
	}
	ex.Origin.Time = time.UnixMilli(r.Time).UTC()
	return Entry{r.Seq, ex.Origin.Time, time.UnixMilli(r.Stored).UTC(), r.Channel, r.Tap, ex.Origin.ID, hex.EncodeToString(r.Link), ex}, nil
}

func (s *Store) plain(r state.Row) ([]byte, error) {
	switch {
	case len(r.Data) > 0 && r.Data[0] == plainForm:
		return r.Data[1:], nil
	case len(r.Data) == 0 || r.Data[0] != encryptedForm:
		return nil, errors.New("it is damaged, or from a later Sakia")
	}
	id, sealed, _ := bytes.Cut(r.Data[1:], []byte(":"))
	key := s.keys.Find(string(id))
	if key == nil {
		return nil, fmt.Errorf("it is encrypted with the key %.32q, which is not among those given in $SAKIA_ENCRYPTION_KEYS", id)
	}
	data, err := key.Open(nil, nil, sealed, r.Copy)
	if err != nil {
		return nil, fmt.Errorf("the key %s does not open it: its secret is wrong, or the entry has been changed", id)
	}
	return data, nil
}
