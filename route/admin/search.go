package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

const searchResults, searchPatience = 100, 5 * time.Second

// A searching is one caller's search of a message store, while it runs.
type searching struct {
	request
	store     *archive.Store
	selection archive.Selection
	when      route.Expression
	redact    route.Processor
	// redacting lists the IDs of the taps that redact their copies.
	redacting []string
	misfits   archive.Misfits
}

// newSearch validates a search request, and records it in the audit log.
func (s *server) newSearch(r request, action string, o Order) (_ *searching, err error) {
	q := &searching{request: r, selection: archive.Selection{After: o.After, Channel: o.Channel, Tap: o.Tap, MessageID: o.MessageID}}
	if q.redact, err = s.redactor(r.caller, o.Raw); err != nil {
		return nil, err
	}
	if r.role == Bodies || pseudonym.Is(o.MessageID) { // other callers must not be able to test a guess at a redacted ID
		q.selection.Pseudonym = shown.Pseudonyms(s.Redact)
	}
	errs := make([]error, 3)
	q.selection.Since, errs[0] = archive.ParseTime(o.Since)
	q.selection.Until, errs[1] = archive.ParseTime(o.Until)
	if o.When != "" {
		q.when, errs[2] = s.engine.Expr(o.When)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, statusError{err, http.StatusBadRequest}
	} else if q.store, err = s.store(r); err != nil {
		return nil, err
	}
	for _, t := range s.engine.Taps() {
		if t.Redaction != "" {
			q.redacting = append(q.redacting, t.ID)
		}
	}
	o.MessageID = archive.Internal(private.Key, q.store).AuditID(r.Context(), o.MessageID, shown.Pseudonyms(s.Redact))
	asked, _ := json.Marshal(o) // it has just come from JSON
	return q, s.engine.Record(r.Context(), r.name, action, "store:"+r.PathValue("id"), string(asked))
}

// show redacts an entry as the caller's role requires, and reports whether the entry matches the condition.
func (q *searching) show(e *archive.Entry) bool {
	// For roles other than bodies, the condition sees the redacted entry, so that a caller cannot use it to test guesses.
	if q.role == Bodies && !q.matches(e) {
		return false
	} else if q.redact != nil {
		conceal(q.Context(), q.redact, e, slices.Contains(q.redacting, e.Tap))
	}
	return q.role == Bodies || q.matches(e)
}

func (q *searching) matches(e *archive.Entry) bool {
	if q.when == nil {
		return true
	}
	match, err := route.Match(q.Context(), q.when, e.Message)
	q.misfits.Add(e.Seq, err) // one store may have bodies of several formats
	return match
}

// unfit returns the error of a condition that has failed on every entry.
func (q *searching) unfit() error {
	if !q.misfits.All() || q.selection.After > 0 {
		return nil
	}
	return statusError{fmt.Errorf("the condition fails on every entry; the first is %w", q.misfits.First), http.StatusBadRequest}
}

func entryOf(e archive.Entry, longest int) Entry {
	return Entry{e.Seq, *shown.Of(e.Message, longest), e.Tap, e.MessageID, e.Message.Origin.Position, e.Stored, e.Hash}
}

// search returns one page of matches. It ends the page after searchPatience, so that a condition that rarely matches
// cannot keep a request open for long.
func (s *server) search(r request, o Order) (Found, error) {
	q, err := s.newSearch(r, "search", o)
	if err != nil {
		return Found{}, err
	}
	most, longest := searchResults, longestBody/16
	if o.Whole {
		most, longest = 1, shown.Whole
	}
	found, start, last := Found{Entries: []Entry{}}, time.Now(), int64(0)
	for e, err := range q.store.Query(r.Context(), q.selection) {
		if err != nil {
			return Found{}, err
		} else if len(found.Entries) == most || time.Since(start) > searchPatience && last > 0 {
			found.After = last
			break
		} else if last = e.Seq; q.show(&e) {
			found.Entries = append(found.Entries, entryOf(e, longest))
		}
	}
	switch {
	case q.unfit() != nil && found.After == 0:
		return Found{}, q.unfit()
	case q.misfits.Count > 0:
		found.Warning = q.misfits.Err().Error()
	case last == 0 && o.MessageID != "" && q.selection.Pseudonym == nil && q.redacting != nil:
		found.Warning = "to find a message whose ID a tap has redacted, search for its pseudonym; searching for the original ID needs the role bodies"
	}
	return found, nil
}

// export streams the selected entries in full, as lines of JSON. After an error it aborts the connection, so that the client
// cannot mistake a partial export for a complete one.
func (s *server) export(r request, o Order) (*Entry, error) {
	q, err := s.newSearch(r, "export", o)
	if err != nil {
		return nil, err
	}
	r.w.Header().Set("Content-Type", "application/x-ndjson")
	out, written := json.NewEncoder(r.w), false
	for e, err := range q.store.Query(r.Context(), q.selection) {
		if err == nil && q.show(&e) {
			err, written = out.Encode(entryOf(e, shown.Whole)), true
		}
		if err != nil && written {
			panic(http.ErrAbortHandler)
		} else if err != nil {
			return nil, err
		}
	}
	return nil, cmp.Or(q.unfit(), errWritten)
}

// conceal redacts an entry. If redaction changes the message's ID, the entry gets the ID's pseudonym, which a search accepts.
func conceal(ctx context.Context, redact route.Processor, e *archive.Entry, isRedacted bool) {
	const idHeader = "tap_original_message_id"
	e.Message.Headers.Set(idHeader, e.MessageID) // so that it is redacted too
	redacted := shown.Redacted(ctx, redact, e.Message, isRedacted)
	if redacted == nil {
		redacted = route.NewExchange([]byte("(it cannot be redacted, so it is not shown)"))
		redacted.Origin = e.Message.Origin
	}
	id := route.Text(redacted.Headers.Get(idHeader))
	if hash := shown.Pseudonyms(redact); id != e.MessageID && hash != nil {
		id = hash.OfID(e.MessageID)
	}
	e.Message, e.MessageID = redacted, id
}
