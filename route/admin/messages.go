package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

const (
	longestBody = 1 << 20
	// A client that reads nothing from a stream for this long is disconnected. An idle stream sends an empty event at the
	// same interval, which keeps proxies from closing it.
	streamPatience = 15 * time.Second
)

// Message is a message as the API shows it. A long body is truncated, unless the request sets whole.
type Message = shown.Message

// Event is one line of a live tap's stream. The first line has the tap's ID, then each copy has a line, and the last line
// has the tap's ledger. If the tap's condition or redaction fails, a line gives the number of failures and the latest error.
type Event struct {
	ID      string        `json:"id,omitempty"`
	Message *Message      `json:"message,omitempty"`
	Ledger  *route.Ledger `json:"ledger,omitempty"`
	Failed  int64         `json:"failed,omitempty"`
	Error   string        `json:"error,omitempty"`
}

// MessageOf returns an exchange as the API shows it.
func MessageOf(ex *route.Exchange) Message { return *shown.Of(ex, shown.Whole) }

func (s *server) peek(r request, o Order) (*Message, error) {
	redact, err := s.redactor(r.caller, o.Raw)
	if err != nil {
		return nil, err
	}
	ex, err := s.engine.Peek(r.Context(), r.name, r.PathValue("id"), redact)
	if err != nil {
		return nil, err
	} else if o.Whole {
		return shown.Of(ex, shown.Whole), nil
	}
	return shown.Of(ex, longestBody), nil
}

func (s *server) attach(r request, o Order) (Event, error) {
	a := route.Attachment{Target: o.Target, When: o.When, To: o.To, RedactFirst: r.role != Bodies}
	var err error
	if a.For, err = option.Duration(cmp.Or(o.For, "5m")); err != nil {
		return Event{}, statusError{fmt.Errorf("for: %w", err), http.StatusBadRequest}
	} else if a.Redact, err = s.redactor(r.caller, o.Raw); err != nil {
		return Event{}, err
	} else if o.To == "" {
		return Event{}, cmp.Or(s.stream(r, a), errWritten)
	} else if err := s.permit(o.To, false); err != nil {
		return Event{}, err
	}
	tap, err := s.engine.Attach(context.WithoutCancel(r.Context()), r.name, a)
	return Event{ID: tap.ID}, err
}

// stream writes a live tap's copies as lines of JSON, until it ends or the caller hangs up.
func (s *server) stream(r request, a route.Attachment) error {
	ctx, detach := context.WithCancel(r.Context())
	defer detach()
	messages, gone := make(chan *Message), make(chan struct{})
	defer close(gone)
	a.Observer = route.ProcessorFunc(func(work context.Context, cp *route.Exchange) error {
		select {
		case messages <- shown.Of(cp, longestBody):
			return nil
		case <-work.Done():
		case <-gone:
		}
		return errors.New("the client has disconnected")
	})
	tap, err := s.engine.Attach(ctx, r.name, a)
	if err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "application/x-ndjson")
	out, connection := json.NewEncoder(r.w), http.NewResponseController(r.w)
	look := time.NewTicker(time.Second)
	defer look.Stop()
	var failed int64
	for event, written := (Event{ID: tap.ID}), time.Now(); ; {
		if n, last := tap.Failures(); n > failed && event.ID == "" && event.Message == nil {
			failed, event.Failed, event.Error = n, n, last.Error()
		}
		if event != (Event{}) || time.Since(written) >= streamPatience {
			written = time.Now()
			_ = connection.SetWriteDeadline(written.Add(streamPatience)) // not every writer supports deadlines
			if out.Encode(event) != nil || connection.Flush() != nil || event.Ledger != nil {
				return nil
			}
		}
		select {
		case m := <-messages:
			event = Event{Message: m}
		case ledger := <-tap.Ended:
			event = Event{Ledger: &ledger}
		case <-look.C:
			event = Event{}
		case <-ctx.Done():
			return nil
		}
	}
}
