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

// Selection selects entries. An empty field matches every entry. The time range and the message ID are looked up in an
// index.
type Selection struct {
	// After selects the entries with a higher number.
	After int64
	// Since (inclusive) and Until (exclusive) bound the entry's time. That is when a tap captured the message, or when
	// it was stored if it did not come from a tap.
	Since, Until            time.Time
	Channel, Tap, MessageID string
	// Pseudonym, if set, lets MessageID match in two more ways. MessageID can be the original form of an ID that a tap
	// redacted. It can also be the pseudonym of an ID that is stored unredacted, but that search cannot use an index.
	Pseudonym func(string) string
	// Where selects the entries that it matches. An entry on which Where fails to evaluate is skipped, since a store
	// may contain bodies in several formats. Unfit, if set, is called for each entry that is skipped for this reason.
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

// Position returns the position of the original message in its source, or "" if it is unknown.
func (e Entry) Position() string {
	if e.Message == nil {
		return ""
	}
	// If the message ID is already TOPIC/PARTITION/OFFSET, a tap does not repeat it as the position.
	if offset, ok := strings.CutPrefix(e.MessageID, e.Message.Origin.Channel+"/"); ok && strings.Trim(offset, "0123456789/") == "" {
		return cmp.Or(e.Message.Origin.Position, e.MessageID)
	}
	return e.Message.Origin.Position
}

// Misfits counts the entries on which a condition failed to evaluate. Use its Add method as [Selection.Unfit].
type Misfits struct {
	Count int64
	// First is the first failure, with its entry's number.
	First error

	fitted bool // whether the condition could be evaluated on any entry
}

// Add records the outcome of evaluating the condition on an entry. It counts the entry unless err is nil.
func (m *Misfits) Add(seq int64, err error) {
	if err == nil {
		m.fitted = true
	} else if m.Count++; m.First == nil {
		m.First = fmt.Errorf("entry %d: %w", seq, err)
	}
}

// All reports whether the condition has failed on every entry that was given to Add, and there was at least one.
func (m *Misfits) All() bool { return m.Count > 0 && !m.fitted }

// Err returns an error that says how many entries were skipped, or nil if none were.
func (m *Misfits) Err() error {
	if m.Count == 0 {
		return nil
	}
	return fmt.Errorf("the condition fails on %d of the entries, which are left out; the first failure is at %w", m.Count, m.First)
}

// ParseTime parses the start or end of a time range. Empty text gives the zero time. It accepts:
//   - a date or a time, in UTC unless it has a zone
//   - today or yesterday, meaning the start of that day in UTC
//   - a duration before now, such as 30m, 6h or 7d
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

// Query yields the selected entries, oldest first, and stops at the first error. It also yields an error if sel.Where
// fails to evaluate on every entry, unless sel.After is set.
func (s *Store) Query(ctx context.Context, sel Selection) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var misfits Misfits
		for r, err := range s.selected(ctx, sel) {
			var e Entry
			if err == nil && !hasMessage(r) {
				continue
			} else if err == nil {
				e, err = s.entry(r)
			}
			if err == nil && sel.Where != nil {
				match, unfit := route.Match(ctx, sel.Where, e.Message)
				if misfits.Add(e.Seq, unfit); unfit != nil && sel.Unfit != nil {
					sel.Unfit(e.Seq, unfit)
				}
				if !match {
					continue
				}
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
		if misfits.All() && sel.After <= 0 { // on an earlier page the condition may have worked
			yield(Entry{}, fmt.Errorf("the condition fails on every entry (%d in all); the first failure is at %w", misfits.Count, route.Confidential(misfits.First)))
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
		return nil, fmt.Errorf("the key %s cannot decrypt it: the key's secret is wrong, or the entry has been changed", id)
	}
	return data, nil
}
