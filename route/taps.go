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
	graph.Tap
	route *runningRoute
	side  *side

	// These are a live tap's. The engine's lock guards on.
	live   Processor
	on     *node
	detach func()
}

// identify returns the ID that the next tap of the route gets, and the tap of the version before that it takes over from, or nil.
// A default ID moves to another tap when one is added above, so then the destination has to be the same too.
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

// FormerAccountant returns that of the tap which [Scope.AddTap] would take over from, or nil. Given the same one, the tap
// goes on with its ledger and its connections.
func (internalAPI) FormerAccountant(s *Scope, info TapInfo) Accountant {
	if _, former := s.identify(info); former != nil {
		return former.Accountant
	}
	return nil
}

// AddTap lists a tap in the engine, and returns the scope for its copies. If info has no ID the tap
// gets one from its route, which [Scope.Tap] tells. blocking says that the main flow waits for this
// tap, so that its problems make the engine unready.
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

// allTaps needs the engine's lock.
func (e *Engine) allTaps() (all []*tap) {
	for _, r := range e.ordered() {
		all = append(all, r.taps...)
	}
	return append(all, e.liveTaps...)
}

// tap needs the engine's lock.
func (e *Engine) tap(id string) (*tap, error) {
	return errs.Find("tap", id, e.allTaps(), func(t *tap) string { return t.ID })
}

func (e *Engine) findTap(id string) (*tap, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tap(id)
}

// ownsSide is false once a later version has taken over, and until this one has.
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

// close ends the tap. gone says that the engine goes on without it.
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
