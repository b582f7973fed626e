package route

import (
	"context"
	"fmt"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

// watchStrays reports what the state layer keeps for steps that no instance has, until the engine stops.
func (e *Engine) watchStrays() {
	s := e.Scope()
	reported := map[string]error{}
	for more := true; more; more = backoff.Sleep(e.work, reminder) == nil {
		for subject := range reported {
			reported[subject] = nil
		}
		for name, count := range s.strays(spool.Kind, leaseOf) {
			reported["spool "+name] = fmt.Errorf("no tap owns it, so its %d copies are kept and not sent; "+
				"restore the tap's id and uri, or see: sakia spool move --help", count)
		}
		for name, count := range s.strays(bundleKind, func(l state.List) string { return keeperLease(l.Name) }) {
			reported["group "+name] = fmt.Errorf("no step owns it, so its %d messages are kept and not sent; restore the IDs of the route and the step", count)
		}
		for subject, problem := range reported {
			s.Advise(subject, problem)
		}
	}
}

// strays counts the messages in the lists of a kind that have no owner, by name.
func (s *Scope) strays(kind string, lease func(state.List) string) map[string]int64 {
	e := s.engine
	lists, _ := e.state.Lists(e.work, kind, "") // the owners report a store that is down
	counts, owned := map[string]int64{}, map[string]bool{}
	for _, sp := range e.spools { // a keeper has a spool of its name
		owned[sp.Name] = true
	}
	for _, l := range lists {
		if l.Part == spool.Aside || owned[l.Name] {
			continue
		}
		free, _ := s.Lead(e.work, lease(l.List), func(context.Context) {})
		if counts[l.Name] += l.Count; !free {
			owned[l.Name] = true
			delete(counts, l.Name)
		}
	}
	return counts
}
