package archive

import (
	"cmp"
	"context"
	"iter"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// Internal returns the store methods that only Sakia's own packages use. They are not part of the public API.
func Internal(_ private.Access, s *Store) internalAPI { return internalAPI{s} } //nolint:revive // the result is meant to have no name

type internalAPI struct{ *Store }

// keysOf returns the business keys that a tap has given a message.
func keysOf(ex *route.Exchange) trail.Keys {
	return trail.Keys(route.Text(ex.Headers.Get(trail.KeysHeader)))
}

func (s *Store) find(ctx context.Context, keys trail.Keys) iter.Seq2[state.Row, error] {
	evidence, err := state.EvidenceOf(s.chains)
	if err != nil {
		return func(yield func(state.Row, error) bool) { yield(state.Row{}, err) }
	}
	return evidence.Find(ctx, s.name, keys.Hashes())
}

// Find yields the entries that have one of the keys, oldest first. An entry that cannot be decrypted is yielded with a
// nil Message and the error, and iteration continues. Any other error ends the iteration.
func (s internalAPI) Find(ctx context.Context, keys trail.Keys) iter.Seq2[Entry, error] {
	return s.entries(s.find(ctx, keys))
}

// All yields the entries that match the indexed fields of sel, ignoring sel.Where. It handles errors as Find does.
func (s internalAPI) All(ctx context.Context, sel Selection) iter.Seq2[Entry, error] {
	return s.entries(s.chains.Rows(ctx, s.name, sel.filter()))
}

func (s *Store) entries(rows iter.Seq2[state.Row, error]) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for r, err := range rows {
			if err != nil {
				yield(Entry{}, err)
				return
			} else if hasMessage(r) && !yield(s.entry(r)) {
				return
			}
		}
	}
}

// Index adds to the index the keys that keysOf finds in each entry. The index is not part of the chain, so hashes and
// seals are unaffected.
func (s internalAPI) Index(ctx context.Context, keysOf func(Entry) trail.Keys) error {
	const batch = 1 << 15
	evidence, err := state.EvidenceOf(s.chains)
	if err != nil {
		return err
	}
	var rows []state.Row
	for e, err := range s.All(ctx, Selection{}) {
		if err != nil {
			return err
		} else if keys := keysOf(e); keys != "" {
			rows = append(rows, state.Row{Seq: e.Seq, Keys: keys.Hashes()})
		}
		if len(rows) == batch {
			if err := evidence.Index(ctx, s.name, rows); err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	return evidence.Index(ctx, s.name, rows)
}

// Erased returns the erased entries that the verification in report found.
func (s internalAPI) Erased(report Report) []erasedCopy { return report.erased }

// Replays returns the trail that records which of the store's entries have been replayed.
func (s internalAPI) Replays() Trail {
	return Trail{&Store{name: replaysOf + s.name, chains: s.chains}}
}

// has reports whether any entry is stored with exactly this message ID.
func (s *Store) has(ctx context.Context, id string) bool {
	for _, err := range s.chains.Rows(ctx, s.name, state.Filter{MessageID: idHash(id)}) {
		return err == nil
	}
	return false
}

// AuditID returns the form of a searched-for message ID that is safe to write to the audit log. That is the ID's
// pseudonym, unless the store contains the ID unredacted.
func (s internalAPI) AuditID(ctx context.Context, id string, hash pseudonym.Func) string {
	if id == "" || hash == nil || pseudonym.Is(id) || s.has(ctx, id) {
		return id
	}
	return hash.OfID(id)
}

// selected yields the rows that match the indexed fields of sel. If sel.Pseudonym is set, it also matches a message ID
// against its pseudonym, in either direction.
func (s *Store) selected(ctx context.Context, sel Selection) iter.Seq2[state.Row, error] {
	f := sel.filter()
	if sel.MessageID == "" {
		return s.chains.Rows(ctx, s.name, f)
	}
	return func(yield func(state.Row, error) bool) {
		rows, fits := s.chains.Rows(ctx, s.name, f), func(state.Row) bool { return true }
		switch {
		case sel.Pseudonym == nil || s.has(ctx, sel.MessageID):
		case pseudonym.Is(sel.MessageID):
			f.MessageID = nil
			rows, fits = s.chains.Rows(ctx, s.name, f), func(r state.Row) bool {
				e, err := s.entry(r)
				return err != nil || pseudonym.Func(sel.Pseudonym).OfID(e.MessageID) == sel.MessageID || keysOf(e.Message).Shares(trail.Key(trail.IDKey, sel.MessageID))
			}
		default:
			token := sel.Pseudonym(sel.MessageID)
			byKey := s.find(ctx, trail.Key(trail.IDKey, token))
			f.MessageID = idHash(token)
			rows = s.chains.Rows(ctx, s.name, f)
			for range byKey { // a copy has the id key only if its stored ID differs from the pseudonym
				rows, fits = byKey, func(r state.Row) bool { return passes(f, r) }
				break
			}
		}
		for r, err := range rows {
			if (err != nil || fits(r)) && !yield(r, err) {
				return
			}
		}
	}
}

// passes reports whether a row matches every field of f except MessageID.
func passes(f state.Filter, r state.Row) bool {
	return r.Seq > f.After && r.Time >= f.Since && (f.Until == 0 || r.Time < f.Until) && cmp.Or(f.Channel, r.Channel) == r.Channel && cmp.Or(f.Tap, r.Tap) == r.Tap
}
