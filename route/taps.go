package route

import (
	"context"
	"fmt"
	"time"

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
	stop  context.CancelFunc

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
		info.ID = fmt.Sprintf("%s.tap%d", s.route.ID, s.route.taps)
	} else if s.shared {
		info.ID += "." + s.route.ID
	}
	if other, err := s.engine.tap(info.ID); err == nil {
		return nil, fmt.Errorf("tap ID %q is already used at %s", info.ID, other.Place)
	}
	info.Route, info.Step, info.Source, info.Place, s.node.Tap = s.route.ID, s.node.Number, s.route.From.String(), s.place, info.ID
	t := &tap{Tap: graph.Tap{TapInfo: info, Node: &s.node.Node, Accountant: a, Since: time.Now()}, route: s.route}
	t.side = &side{Side: &host.Side{Host: s.engine.host, Tap: info.ID, Advisory: !blocking}}
	t.side.Context, t.stop = context.WithCancel(s.engine.host.Work)
	t.side.settings.Store(&TapSettings{})
	s.engine.taps = append(s.engine.taps, t)
	return &Scope{engine: s.engine, side: t.side, node: s.node}, nil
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

// findTap is [Engine.tap] for a caller without the lock.
func (e *Engine) findTap(id string) (*tap, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tap(id)
}

func (e *Engine) graphTaps() (all []*graph.Tap) {
	for _, t := range e.taps {
		all = append(all, &t.Tap)
	}
	return all
}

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

func (t *tap) close() {
	t.stop()
	t.Accountant.Close()
	l := t.Accountant.Ledger()
	t.side.Logger.Info("tap "+t.ID, "seen", l.Seen, "delivered", l.Delivered, "filtered", l.Filtered,
		"sampled_out", l.SampledOut, "dropped", l.Dropped, "failed", l.Failed, "pending", l.Pending)
	if t.side.Close(); t.Live {
		t.side.ClearAll()
	}
}
