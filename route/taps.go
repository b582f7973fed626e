package route

import (
	"fmt"
	"log/slog"
)

// Ledger accounts for every message that has reached a tap in this process. Seen is always the sum
// of the other fields.
type Ledger struct {
	Seen       int64 `json:"seen"`
	Delivered  int64 `json:"delivered"`
	Filtered   int64 `json:"filtered"`
	SampledOut int64 `json:"sampled_out"`
	Dropped    int64 `json:"dropped"`
	Failed     int64 `json:"failed"`
	Pending    int64 `json:"pending"`
}

// TapInfo says what a tap is and why it exists.
type TapInfo struct {
	ID          string `json:"id"`
	Route       string `json:"route"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
	Delivery    string `json:"delivery"`
	Owner       string `json:"owner,omitempty"`
	Purpose     string `json:"purpose,omitempty"`
	LegalBasis  string `json:"legal_basis,omitempty"`
	Retention   string `json:"retention,omitempty"`
	ReviewBy    string `json:"review_by,omitempty"`
}

// TapStatus is a tap with its ledger.
type TapStatus struct {
	TapInfo
	Ledger
	// Spool is that of a durable tap.
	Spool SpoolStatus `json:"spool,omitzero"`
}

// Accountant keeps the ledger of a tap.
type Accountant interface {
	// Ledger returns the counts now.
	Ledger() Ledger
	// Spool returns the extent of the tap's spool, if it has one.
	Spool() SpoolStatus
	// Close counts the pending copies that are in no spool as dropped. The engine calls it when it has stopped.
	Close()
}

type tap struct {
	TapInfo
	place      string
	accountant Accountant
}

// AddTap lists a tap in the engine, and returns the scope for its copies. If info has no ID the tap
// gets one from its route, which [Scope.Tap] tells. blocking says that the main flow waits for this
// tap, so that its problems make the engine unready.
func (s *Scope) AddTap(info TapInfo, blocking bool, a Accountant) (*Scope, error) {
	s.route.taps++
	if info.ID == "" {
		info.ID = fmt.Sprintf("%s.tap%d", s.route.id, s.route.taps)
	} else if s.shared {
		info.ID += "." + s.route.id
	}
	for _, other := range s.engine.taps {
		if other.ID == info.ID {
			return nil, fmt.Errorf("tap ID %q is already used at %s", info.ID, other.place)
		}
	}
	info.Route, info.Source = s.route.id, s.route.from.String()
	own := &side{tap: info.ID, advisory: !blocking}
	s.engine.taps = append(s.engine.taps, &tap{info, s.place, a})
	s.engine.sides = append(s.engine.sides, own)
	return &Scope{engine: s.engine, side: own}, nil
}

// Taps returns every tap with its ledger.
func (e *Engine) Taps() []TapStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	taps := make([]TapStatus, len(e.taps))
	for i, t := range e.taps {
		taps[i] = TapStatus{t.TapInfo, t.accountant.Ledger(), t.accountant.Spool()}
	}
	return taps
}

func (t *tap) close(logger *slog.Logger) {
	t.accountant.Close()
	l := t.accountant.Ledger()
	logger.Info("tap "+t.ID, "seen", l.Seen, "delivered", l.Delivered, "filtered", l.Filtered,
		"sampled_out", l.SampledOut, "dropped", l.Dropped, "failed", l.Failed, "pending", l.Pending)
}
