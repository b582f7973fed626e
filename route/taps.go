package route

import (
	"context"
	"fmt"
	"strings"
	"time"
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
	Step        int    `json:"step"`
	Place       string `json:"place,omitempty"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
	Delivery    string `json:"delivery"`
	// Buffer is how many copies may wait in memory.
	Buffer   int      `json:"buffer,omitempty"`
	CopyMode string   `json:"copy_mode"`
	Fields   []string `json:"fields,omitempty"`
	// Redaction is empty unless every copy is redacted before any step can send it.
	Redaction string `json:"redaction,omitempty"`
	// When and Percent select the messages. In a [TapStatus] they are those in force.
	When    string  `json:"when,omitempty"`
	Percent float64 `json:"sample_percent"`
	// Live is true for one from [Engine.Attach].
	Live       bool      `json:"live,omitempty"`
	Expires    time.Time `json:"expires,omitzero"`
	Owner      string    `json:"owner,omitempty"`
	Purpose    string    `json:"purpose,omitempty"`
	LegalBasis string    `json:"legal_basis,omitempty"`
	Retention  string    `json:"retention,omitempty"`
	ReviewBy   string    `json:"review_by,omitempty"`
}

// TapStatus is a tap with its ledger.
type TapStatus struct {
	TapInfo
	Ledger
	Enabled bool `json:"enabled"`
	// Changed is true while a setting from the control bus is in force.
	Changed bool `json:"changed"`
	// OperatorsWhen is true if When is an operator's, and not the route's.
	OperatorsWhen bool   `json:"-"`
	Volume        Volume `json:"volume"`
	// Spool is that of a durable tap.
	Spool SpoolStatus `json:"spool,omitzero"`
}

// Volume is what a tap has delivered in this process.
type Volume struct {
	Bytes int64 `json:"bytes"`
	// Latency runs from when a message entered the engine until the observer had its copy.
	Latency Distribution `json:"latency"`
	// Seconds is how long that was measured for, and the other two what that rate comes to in 30 days.
	Seconds       float64 `json:"seconds"`
	MonthlyCopies int64   `json:"monthly_copies"`
	MonthlyBytes  int64   `json:"monthly_bytes"`
}

// Accountant keeps the ledger of a tap.
type Accountant interface {
	// Ledger returns the counts now.
	Ledger() Ledger
	// Volume returns the bytes and the latency.
	Volume() Volume
	// Spool returns the extent of the tap's spool, if it has one.
	Spool() SpoolStatus
	// Close counts the pending copies that are in no spool as dropped. The engine calls it when it has stopped.
	Close()
}

type tap struct {
	TapInfo
	node       *node
	side       *side
	accountant Accountant
	since      time.Time
	stop       context.CancelFunc

	// These are a live tap's. The engine's lock guards on.
	live   Processor
	on     *node
	detach func()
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
	if other, err := s.engine.tap(info.ID); err == nil {
		return nil, fmt.Errorf("tap ID %q is already used at %s", info.ID, other.Place)
	}
	info.Route, info.Step, info.Source, info.Place, s.node.tap = s.route.id, s.node.number, s.route.from.String(), s.place, info.ID
	t := &tap{TapInfo: info, node: s.node, side: &side{tap: info.ID, advisory: !blocking}, accountant: a, since: time.Now()}
	t.side.work, t.stop = context.WithCancel(s.engine.work)
	t.side.settings.Store(&TapSettings{})
	s.engine.taps = append(s.engine.taps, t)
	return &Scope{engine: s.engine, side: t.side, node: s.node}, nil
}

// Redacts says what redacts all the copies of the tap that this scope is for.
func (s *Scope) Redacts(how string) {
	if t, err := s.engine.tap(s.side.tap); err == nil {
		t.Redaction = how
	}
}

// Taps returns every tap with its ledger.
func (e *Engine) Taps() []TapStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	taps := make([]TapStatus, len(e.taps))
	for i, t := range e.taps {
		taps[i] = t.status()
	}
	return taps
}

func (t *tap) status() TapStatus {
	set := t.side.settings.Load()
	s := TapStatus{
		TapInfo: t.TapInfo, Ledger: t.accountant.Ledger(), Volume: t.accountant.Volume(), Spool: t.accountant.Spool(),
		OperatorsWhen: t.Live, Enabled: !set.Disabled, Changed: set.Disabled || set.When != nil || set.Percent != nil,
	}
	if set.When != nil {
		s.When, s.OperatorsWhen = set.whenText, true
	}
	if set.Percent != nil {
		s.Percent = *set.Percent
	}
	s.Volume.Seconds = time.Since(t.since).Seconds()
	months := max(s.Volume.Seconds, 1) / (30 * 24 * time.Hour).Seconds()
	s.Volume.MonthlyCopies, s.Volume.MonthlyBytes = int64(float64(s.Delivered)/months), int64(float64(s.Volume.Bytes)/months)
	return s
}

func (t *tap) close(e *Engine) {
	t.stop()
	t.accountant.Close()
	l := t.accountant.Ledger()
	e.logger.Info("tap "+t.ID, "seen", l.Seen, "delivered", l.Delivered, "filtered", l.Filtered,
		"sampled_out", l.SampledOut, "dropped", l.Dropped, "failed", l.Failed, "pending", l.Pending)
	t.side.close(e.logger)
	e.health.forget(func(subject string) bool { return t.Live && strings.HasPrefix(subject, "tap "+t.ID+": ") })
}
