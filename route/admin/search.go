package admin

import (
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

// A searching is one caller's selection of a store.
type searching struct {
	request
	store     *archive.Store
	selection archive.Selection
	when      route.Expression
	redact    route.Processor
	// redacting are the taps that redact.
	redacting []string
	misfits   archive.Misfits
	fitted    bool
}

// newSearch checks an order, and enters it in the audit log.
func (s *server) newSearch(r request, action string, o Order) (_ *searching, err error) {
	q := &searching{request: r, selection: archive.Selection{After: o.After, Channel: o.Channel, Tap: o.Tap, MessageID: o.MessageID}}
	if q.redact, err = s.redactor(r.caller, o.Raw); err != nil {
		return nil, err
	}
	if r.role == Bodies || pseudonym.Is(o.MessageID) { // for others, an ID that redaction has changed stays a secret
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

// show makes an entry what the caller may see, and reports whether it matches.
func (q *searching) show(e *archive.Entry) bool {
	// For other roles the condition sees only what is shown, so that it cannot test guesses.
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
	if q.fitted = q.fitted || err == nil; err != nil { // one store may have bodies of several formats
		q.misfits.Add(e.Seq, err)
	}
	return match
}

// unfit returns the error of a condition that has failed on every entry.
func (q *searching) unfit() error {
	if q.misfits.Count == 0 || q.fitted || q.selection.After > 0 {
		return nil
	}
	return statusError{fmt.Errorf("the condition fails on every entry; the first is %w", q.misfits.First), http.StatusBadRequest}
}

func entryOf(e archive.Entry, longest int) Entry {
	return Entry{e.Seq, *shown.Of(e.Message, longest), e.Tap, e.MessageID, e.Message.Origin.Position, e.Stored, e.Hash}
}

// search stops early when it has searched for long, so that a rare condition cannot hold a request up.
func (s *server) search(r request, o Order) (any, error) {
	q, err := s.newSearch(r, "search", o)
	if err != nil {
		return nil, err
	}
	most, longest := searchResults, longestBody/16
	if o.Whole {
		most, longest = 1, shown.Whole
	}
	found, start, last := Found{Entries: []Entry{}}, time.Now(), int64(0)
	for e, err := range q.store.Query(r.Context(), q.selection) {
		if err != nil {
			return nil, err
		} else if len(found.Entries) == most || time.Since(start) > searchPatience && last > 0 {
			found.After = last
			break
		} else if last = e.Seq; q.show(&e) {
			found.Entries = append(found.Entries, entryOf(e, longest))
		}
	}
	switch {
	case q.unfit() != nil && found.After == 0:
		return nil, q.unfit()
	case q.misfits.Count > 0:
		found.Warning = q.misfits.Err().Error()
	case last == 0 && o.MessageID != "" && q.selection.Pseudonym == nil && q.redacting != nil:
		found.Warning = "an ID that a tap has redacted is found as it is shown, or in clear by the role bodies"
	}
	return found, nil
}

// export writes the selected entries whole, as lines of JSON. It breaks the connection off at an error, so that a part does not pass for all.
func (s *server) export(r request, o Order) (any, error) {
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
	return nil, q.unfit()
}

// conceal shows an ID that redaction changes as its pseudonym, by which it can be searched for.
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
