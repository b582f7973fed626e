// Package orphans finds spools and groups in the state layer that belong to no step of any instance, for example after
// a step has been renamed.
package orphans

import (
	"context"
	"fmt"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/groups"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/internal/spooler"
	"github.com/sakia-go/sakia/route/state"
)

// Watch reports orphaned spools and groups as health problems until the engine stops. owns reports whether this engine
// has a spool with the given name. That covers groups too, because each group store has an inbox spool of the same
// name.
func Watch(s *host.Side, owns func(name string) bool) {
	reported := map[string]error{}
	for more := true; more; more = backoff.Sleep(s.Work, host.Reminder) == nil {
		for subject := range reported {
			reported[subject] = nil
		}
		for name, count := range find(s, owns, spool.Kind, spooler.Lease) {
			reported["spool "+name] = fmt.Errorf("no tap owns it, so its %d copies are kept and not sent; "+
				"restore the tap's id and uri, or see: sakia spool move --help", count)
		}
		for name, count := range find(s, owns, groups.Kind, func(l state.List) string { return groups.Lease(l.Name) }) {
			reported["group "+name] = fmt.Errorf("no step owns it, so its %d messages are kept and not sent; restore the IDs of the route and the step", count)
		}
		for subject, problem := range reported {
			s.Advise(subject, problem)
		}
	}
}

// find counts, by name, the messages in the lists of the given kind that have no owner.
func find(s *host.Side, owns func(string) bool, kind string, lease func(state.List) string) map[string]int64 {
	lists, _ := s.State.Lists(s.Work, kind, "") // the spools themselves report a store that is down
	counts, owned := map[string]int64{}, map[string]bool{}
	for _, l := range lists {
		if l.Part == spool.Aside || owned[l.Name] || owns(l.Name) {
			continue
		}
		free, _ := s.Lead(s.Work, lease(l.List), func(context.Context) {})
		if counts[l.Name] += l.Count; !free {
			owned[l.Name] = true
			delete(counts, l.Name)
		}
	}
	return counts
}
