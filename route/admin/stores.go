package admin

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
)

// Store describes a message store: the numbers of its first and last entries, and the reason for any legal hold.
type Store struct {
	Name  string `json:"name"`
	First int64  `json:"first"`
	Last  int64  `json:"last"`
	Hold  string `json:"hold,omitempty"`
}

// StoresOf describes the message stores that have these heads.
func StoresOf(heads []state.Head) []Store {
	all := make([]Store, len(heads))
	for i, h := range heads {
		all[i] = Store{h.Name, h.Trimmed + 1, h.Last, h.Hold}
	}
	return all
}

// Entry is an entry of a message store as the API shows it.
type Entry struct {
	Seq int64 `json:"seq"`
	Message
	Tap       string `json:"tap,omitempty"`
	MessageID string `json:"message_id"`
	// Position is the original message's position in its source, such as TOPIC/PARTITION/OFFSET, if known.
	Position string    `json:"position,omitempty"`
	Stored   time.Time `json:"stored"`
	Hash     string    `json:"hash"`
}

// EntryOf returns e as the API shows it, with its complete body.
func EntryOf(e archive.Entry) Entry { return entryOf(e, shown.Whole) }

// Search selects entries of a message store, as in [archive.Selection].
type Search struct {
	After     int64  `json:"after,omitempty"`
	Since     string `json:"since,omitempty"`
	Until     string `json:"until,omitempty"`
	Channel   string `json:"channel,omitempty"`
	Tap       string `json:"tap,omitempty"`
	MessageID string `json:"message_id,omitempty"`
}

// Found is one page of a search's results. If more may follow, After is set; pass it in the next request to continue.
type Found struct {
	Entries []Entry `json:"entries"`
	After   int64   `json:"after,omitempty"`
	// Warning says how many entries the condition has failed on.
	Warning string `json:"warning,omitempty"`
}

func (s *server) stores(r request) ([]Store, error) {
	if s.engine.State() == nil {
		return []Store{}, nil
	}
	heads, _, err := archive.Chains(r.Context(), s.engine.State())
	return StoresOf(heads), err
}

// store opens the message store that the request's path names.
func (s *server) store(r request) (*archive.Store, error) {
	if s.engine.State() == nil {
		return nil, errNoState
	}
	store, err := archive.Open(s.engine.State(), r.PathValue("id"), s.StoreKeys)
	if err != nil {
		return nil, statusError{err, http.StatusBadRequest}
	}
	_, err = store.Head(r.Context())
	return store, err
}

// verify checks a store's hash chain. It checks no seals, because those are kept out of the reach of the engine's operators.
func (s *server) verify(r request, _ Order) (report archive.Report, _ error) {
	store, err := s.store(r)
	if err != nil {
		return report, err
	}
	err = route.Audited(r.Context(), s.engine.State(), r.name, route.Command{Action: "verify", Target: "store:" + r.PathValue("id")}, func() (err error) {
		report, err = store.Verify(r.Context(), nil)
		return err
	})
	if errors.As(err, new(*archive.Breach)) {
		err = fmt.Errorf("%s: %w", r.PathValue("id"), err)
	}
	return report, err
}
