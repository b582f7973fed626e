package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
)

const searchResults, searchPatience = 100, 5 * time.Second

// Store is the extent of a message store.
type Store struct {
	Name  string `json:"name"`
	First int64  `json:"first"`
	Last  int64  `json:"last"`
	Hold  string `json:"hold,omitempty"`
}

// StoresOf describes chains.
func StoresOf(heads []state.Head) []Store {
	all := make([]Store, len(heads))
	for i, h := range heads {
		all[i] = Store{h.Name, h.Trimmed + 1, h.Last, h.Hold}
	}
	return all
}

// Entry is an entry of a store as it is shown.
type Entry struct {
	Seq int64 `json:"seq"`
	Message
	Tap       string `json:"tap,omitempty"`
	MessageID string `json:"message_id"`
	// Position is the original's place in its source, if that is known.
	Position string    `json:"position,omitempty"`
	Stored   time.Time `json:"stored"`
	Hash     string    `json:"hash"`
}

// EntryOf returns e whole.
func EntryOf(e archive.Entry) Entry {
	return Entry{e.Seq, MessageOf(e.Message), e.Tap, e.MessageID, e.Message.Origin.Position, e.Stored, e.Hash}
}

// Search is a selection of a store, as in [archive.Selection].
type Search struct {
	After     int64  `json:"after,omitempty"`
	Since     string `json:"since,omitempty"`
	Until     string `json:"until,omitempty"`
	Channel   string `json:"channel,omitempty"`
	Tap       string `json:"tap,omitempty"`
	MessageID string `json:"message_id,omitempty"`
}

// Found is a page of a search. If there may be more, After is where to go on.
type Found struct {
	Entries []Entry `json:"entries"`
	After   int64   `json:"after,omitempty"`
	// Warning says how many entries the condition has failed on.
	Warning string `json:"warning,omitempty"`
}

func (s *server) stores(r request) (any, error) {
	if s.engine.State() == nil {
		return []Store{}, nil
	}
	heads, err := s.engine.State().Heads(r.Context())
	return StoresOf(heads), err
}

func (s *server) search(r request, o Order) (any, error) {
	redact, err := s.redactor(r.caller, o.Raw)
	if err != nil {
		return nil, err
	} else if s.engine.State() == nil {
		return nil, statusError{errors.New("the engine has no state layer, and so no store"), http.StatusNotFound}
	}
	sel, errs := archive.Selection{After: o.After, Channel: o.Channel, Tap: o.Tap, MessageID: o.MessageID}, make([]error, 4)
	var store *archive.Store
	var when route.Expression
	store, errs[0] = archive.Open(s.engine.State(), r.PathValue("id"), s.StoreKeys)
	sel.Since, errs[1] = archive.ParseTime(o.Since)
	sel.Until, errs[2] = archive.ParseTime(o.Until)
	if o.When != "" {
		when, errs[3] = s.engine.Expr(o.When)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, statusError{err, http.StatusBadRequest}
	} else if _, err := store.Head(r.Context()); err != nil {
		return nil, err
	}
	asked, _ := json.Marshal(o) // it has just come from JSON
	if err := s.engine.Record(r.Context(), r.name, "search", "store:"+r.PathValue("id"), string(asked)); err != nil {
		return nil, err
	}
	var misfits archive.Misfits
	fitted := false
	matches := func(e *archive.Entry) bool {
		if when == nil {
			return true
		}
		match, err := route.Match(r.Context(), when, e.Message)
		if fitted = fitted || err == nil; err != nil { // one store may have bodies of several formats
			misfits.Add(e.Seq, err)
		}
		return match
	}
	found, err := page(store.Query(r.Context(), sel), func(e *archive.Entry) bool {
		// For other roles the condition sees only what is shown, so that it cannot test guesses.
		if r.role == Bodies && !matches(e) {
			return false
		} else if redact != nil {
			conceal(r.Context(), redact, e)
		}
		return r.role == Bodies || matches(e)
	})
	if misfits.Count > 0 && !fitted && found.After == 0 && o.After == 0 && err == nil {
		return nil, statusError{fmt.Errorf("the condition fails on every entry; the first is %w", misfits.First), http.StatusBadRequest}
	} else if misfits.Count > 0 {
		found.Warning = misfits.Err().Error()
	}
	return found, err
}

// page stops early when it has searched for long, so that a rare condition cannot hold a request up.
func page(entries iter.Seq2[archive.Entry, error], show func(*archive.Entry) bool) (Found, error) {
	found, start, last := Found{Entries: []Entry{}}, time.Now(), int64(0)
	for e, err := range entries {
		if err != nil {
			return found, err
		} else if len(found.Entries) == searchResults || time.Since(start) > searchPatience && last > 0 {
			found.After = last
			break
		} else if last = e.Seq; show(&e) {
			found.Entries = append(found.Entries, Entry{e.Seq, *messageOf(e.Message, longestBody/16), e.Tap, e.MessageID, e.Message.Origin.Position, e.Stored, e.Hash})
		}
	}
	return found, nil
}

func conceal(ctx context.Context, redact route.Processor, e *archive.Entry) {
	e.Message.Headers.Set("tap_original_message_id", e.MessageID) // so that it is redacted too
	if route.Try(ctx, redact, e.Message) != nil {
		e.Message.Headers = nil
		_ = e.Message.SetBody("(it cannot be redacted, so it is not shown)") // text always can be set
	}
	e.MessageID = route.Text(e.Message.Headers.Get("tap_original_message_id"))
}
