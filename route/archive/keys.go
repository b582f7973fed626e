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

// Internal returns the calls on a store that Sakia's own packages need, and that are no part of the API.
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

// Find yields the entries that have one of the keys, oldest first. One that cannot be decrypted has no message, and comes with
// that error; any other error ends it.
func (s internalAPI) Find(ctx context.Context, keys trail.Keys) iter.Seq2[Entry, error] {
	return s.entries(s.find(ctx, keys))
}

// All is Find for the entries that a selection's indexed fields pick.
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

// Index gives each entry the keys that keysOf finds in it. The index is no part of the chain,
// so the entries' hashes and seals stay as they are.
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

// Erased returns the entries that a verification has found to be erased.
func (s internalAPI) Erased(report Report) []erasedCopy { return report.erased }

// Replays returns the trail in which the store notes the entries that it has sent again.
func (s internalAPI) Replays() Trail {
	return Trail{&Store{name: replaysOf + s.name, chains: s.chains}}
}

// has reports whether an entry has the message ID as it is.
func (s *Store) has(ctx context.Context, id string) bool {
	for _, err := range s.chains.Rows(ctx, s.name, state.Filter{MessageID: idHash(id)}) {
		return err == nil
	}
	return false
}

// AuditID returns a message ID that is searched for as the audit log may have it: as its pseudonym, unless the store has it in clear.
func (s internalAPI) AuditID(ctx context.Context, id string, hash pseudonym.Func) string {
	if id == "" || hash == nil || pseudonym.Is(id) || s.has(ctx, id) {
		return id
	}
	return hash.OfID(id)
}

// selected yields the rows that a selection's indexed fields pick.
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
			for range byKey { // a copy has that key only if its ID is not the pseudonym itself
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

// passes reports whether a row is within a filter, whatever its message's ID.
func passes(f state.Filter, r state.Row) bool {
	return r.Seq > f.After && r.Time >= f.Since && (f.Until == 0 || r.Time < f.Until) && cmp.Or(f.Channel, r.Channel) == r.Channel && cmp.Or(f.Tap, r.Tap) == r.Tap
}
