package route

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/graph"
	"github.com/sakia-go/sakia/route/internal/host"
)

// Accountant keeps the ledger of a tap.
type Accountant interface {
	// Ledger returns the current counts.
	Ledger() Ledger
	// Volume returns the bytes delivered and the latency.
	Volume() Volume
	// Spool returns the status of the tap's spool, if it has one.
	Spool() SpoolStatus
	// Close counts the pending copies that are not in a spool as dropped. The engine calls it once the tap has stopped.
	Close()
}

type tap struct {
	graph.Tap
	route *runningRoute
	side  *side

	// These are used only for a live tap. The engine's mu guards the field on.
	live   Processor
	on     *node
	detach func()
}

// identify returns the ID for the route's next tap, and the previous version's tap that it replaces, or nil. Default
// IDs are numbered by position, and shift when a tap is inserted earlier in the route. So a tap with a default ID
// replaces an old tap only if their destinations match too.
func (s *Scope) identify(info TapInfo) (id string, former *tap) {
	switch id = info.ID; {
	case s.planned() == nil: // a live tap
		return id, nil
	case id == "":
		id = fmt.Sprintf("%s.tap%d", s.route.ID, s.route.tapNumber+1)
	case s.shared:
		id += "." + s.route.ID
	}
	if former, _ = s.engine.taps.Outgoing(id); former != nil && info.ID == "" && former.Destination != info.Destination {
		former = nil
	}
	return id, former
}

// FormerAccountant returns the Accountant of the tap that [Scope.AddTap] would replace, or nil. If it is passed to
// AddTap, the new tap keeps the old tap's ledger and connections.
func (internalAPI) FormerAccountant(s *Scope, info TapInfo) Accountant {
	if _, former := s.identify(info); former != nil {
		return former.Accountant
	}
	return nil
}

// AddTap registers a tap with the engine, and returns the scope for its copies. If info has no ID, the tap gets one
// based on its route, which [Scope.Tap] returns. blocking means that the main flow waits for this tap, so the tap's
// problems make the engine unready.
func (s *Scope) AddTap(info TapInfo, blocking bool, a Accountant) (*Scope, error) {
	e, isLive := s.engine, s.planned() == nil
	var former *tap
	if info.ID, former = s.identify(info); !isLive {
		s.route.tapNumber++
	}
	if other, taken := e.taps.Planned(info.ID); taken {
		return nil, fmt.Errorf("tap ID %q is already used at %s", info.ID, other.Place)
	}
	info.Route, info.Step, info.Source, info.Place, s.node.Tap = s.route.ID, s.node.Number, s.route.From.String(), s.place, info.ID
	t := &tap{Tap: graph.Tap{TapInfo: info, Node: &s.node.Node, Accountant: a, Since: time.Now()}, route: s.route}
	if former != nil && reflect.ValueOf(a).Comparable() && former.Accountant == a {
		t.side, t.Since = former.side, former.Since
	} else {
		t.side = &side{Side: &host.Side{Host: e.host, Tap: info.ID}}
		t.side.Context, t.side.stop = context.WithCancel(e.host.Work)
		t.side.settings.Store(&TapSettings{})
		t.side.owner.Store(t)
	}
	s.onCommit(func() { t.side.owner.Store(t); t.side.Advisory.Store(!blocking) })
	if isLive { // Attach holds the lock
		e.liveTaps = append(e.liveTaps, t)
	} else {
		s.route.taps, s.route.Taps = append(s.route.taps, t), append(s.route.Taps, &t.Tap)
		e.taps.Add(s.life.Owner, info.ID, t)
	}
	return &Scope{engine: e, side: t.side, life: s.life, tap: t, node: s.node}, nil
}

// Taps returns every tap with its ledger.
func (e *Engine) Taps() []TapStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	taps := []TapStatus{}
	for _, t := range e.allTaps() {
		taps = append(taps, t.status())
	}
	return taps
}

// allTaps returns the routes' taps followed by the live taps. The caller holds e.mu.
func (e *Engine) allTaps() (all []*tap) {
	for _, r := range e.ordered() {
		all = append(all, r.taps...)
	}
	return append(all, e.liveTaps...)
}

// tap returns the tap with the given ID. The caller holds e.mu.
func (e *Engine) tap(id string) (*tap, error) {
	return errs.Find("tap", id, e.allTaps(), func(t *tap) string { return t.ID })
}

func (e *Engine) findTap(id string) (*tap, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tap(id)
}

// ownsSide reports whether t is the current owner of its side. It is false before t has taken the side over from an
// earlier version, and after a later version has.
func (t *tap) ownsSide() bool { return t.side.owner.Load() == t }

func (t *tap) status() TapStatus {
	s, set := t.Status(), t.side.settings.Load()
	s.OperatorsWhen, s.Enabled, s.Changed = t.Live, !set.Disabled, set.Disabled || set.When != nil || set.Percent != nil
	if set.When != nil {
		s.When, s.OperatorsWhen = set.whenText, true
	}
	if set.Percent != nil {
		s.Percent = *set.Percent
	}
	return s
}

// close stops the tap and logs its ledger. gone means that the engine keeps running without the tap, so its problems
// are cleared too.
func (t *tap) close(gone bool) {
	t.side.stop()
	t.Accountant.Close()
	l := t.Accountant.Ledger()
	t.side.Logger.Info("tap "+t.ID, "seen", l.Seen, "delivered", l.Delivered, "filtered", l.Filtered,
		"sampled_out", l.SampledOut, "dropped", l.Dropped, "failed", l.Failed, "pending", l.Pending)
	if t.side.Close(); gone {
		t.side.ClearAll()
	}
}
