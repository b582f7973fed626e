package archive

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/option"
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
	// Pseudonym, if set, lets MessageID be an ID as it was before a tap redacted it, or the pseudonym of one that is stored in clear.
	// No index has the latter.
	Pseudonym func(string) string
	// Where leaves out the entries that it does not match. Since a store may have bodies of several
	// formats, it also leaves out those that it fails on, and Unfit, if set, is told of each.
	Where route.Expression
	Unfit func(seq int64, err error)
}

// Entry is a stored message.
type Entry struct {
	Seq                     int64
	Time, Stored            time.Time
	Channel, Tap, MessageID string
	// Hash is the entry's link in the chain, in hex.
	Hash    string
	Message *route.Exchange

	steering route.Headers
}

// Position returns the original's place in its source, or "" if that is not known.
func (e Entry) Position() string {
	if e.Message == nil {
		return ""
	}
	// A tap does not repeat an ID that is a partition and an offset.
	if offset, ok := strings.CutPrefix(e.MessageID, e.Message.Origin.Channel+"/"); ok && strings.Trim(offset, "0123456789/") == "" {
		return cmp.Or(e.Message.Origin.Position, e.MessageID)
	}
	return e.Message.Origin.Position
}

// Misfits counts the entries that a condition has failed on. Its method Add is for [Selection.Unfit].
type Misfits struct {
	Count int64
	// First is the first failure, with its entry's number.
	First error
}

// Add counts an entry.
func (m *Misfits) Add(seq int64, err error) {
	if m.Count++; m.First == nil {
		m.First = fmt.Errorf("entry %d: %w", seq, err)
	}
}

// Err says how many entries were left out, or is nil.
func (m *Misfits) Err() error {
	if m.Count == 0 {
		return nil
	}
	return fmt.Errorf("the condition fails on %d of the entries, which are left out; the first is %w", m.Count, m.First)
}

// ParseTime reads one end of a period: a date or a time, in UTC unless it has a zone; today or yesterday, for the start of that
// day in UTC; or how long ago it is, such as 30m, 6h or 7d. Empty text gives the zero time.
func ParseTime(text string) (time.Time, error) {
	const day = 24 * time.Hour
	now := time.Now().UTC()
	if back, ok := map[string]time.Duration{"today": 0, "yesterday": day}[strings.ToLower(text)]; ok {
		return now.Truncate(day).Add(-back), nil
	}
	for _, parse := range []func(string) (time.Duration, error){time.ParseDuration, option.Period} {
		if ago, err := parse(text); err == nil && ago > 0 {
			return now.Add(-ago), nil
		}
	}
	text = strings.TrimSuffix(text, " UTC") // as the console shows it
	for _, layout := range []string{"", time.RFC3339, time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateTime} {
		if t, err := time.Parse(layout, text); text == "" {
			return time.Time{}, nil
		} else if err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("use a date or a time, such as 2026-04-07 or 2026-04-07T14:30:00+02:00; today or yesterday; or how long ago, such as 6h")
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

// Query yields the selected entries, oldest first. It ends at an error. A condition that has failed on
// every entry is one, unless the query began part of the way through.
func (s *Store) Query(ctx context.Context, sel Selection) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var misfits Misfits
		fitted := sel.After > 0
		for r, err := range s.selected(ctx, sel) {
			var e Entry
			if err == nil && !hasMessage(r) {
				continue
			} else if err == nil {
				e, err = s.entry(r)
			}
			if err == nil && sel.Where != nil {
				match, unfit := route.Match(ctx, sel.Where, e.Message)
				if fitted = fitted || unfit == nil; unfit != nil {
					if misfits.Add(e.Seq, unfit); sel.Unfit != nil {
						sel.Unfit(e.Seq, unfit)
					}
				}
				if !match {
					continue
				}
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
		if !fitted && misfits.Count > 0 {
			yield(Entry{}, fmt.Errorf("the condition fails on every entry, of which there are %d; the first is %w", misfits.Count, route.Confidential(misfits.First)))
		}
	}
}

func (s *Store) entry(r state.Row) (Entry, error) {
	ex := &route.Exchange{}
	data, err := s.plain(r)
	if err == nil {
		err = ex.UnmarshalBinary(data)
	}
	e := Entry{Seq: r.Seq, Time: time.UnixMilli(r.Time).UTC(), Stored: time.UnixMilli(r.Stored).UTC(), Channel: r.Channel, Tap: r.Tap, Hash: hex.EncodeToString(r.Link)}
	if err != nil {
		return e, fmt.Errorf("entry %d of %s: %w", r.Seq, s.name, err)
	}
	ex.Origin.Time = e.Time
	e.MessageID, e.Message, e.steering = ex.Origin.ID, ex, takeSteering(ex)
	return e, nil
}

func (s *Store) plain(r state.Row) ([]byte, error) {
	form, data := content(r)
	if form == plainForm {
		return data, nil
	} else if form != encryptedForm {
		return nil, errors.New("it is damaged, or from a later Sakia")
	}
	id, sealed, _ := bytes.Cut(data, []byte(":"))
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
