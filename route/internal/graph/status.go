package graph

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/route/status"
)

// Status returns the route's structure and counters.
func (r *Route) Status() status.Route {
	return status.Route{
		ID: r.ID, Source: r.From.String(), Place: r.Place, State: r.Gate.state(), Broker: r.Inspect != nil, Observer: r.Observer,
		Steps: r.Main.status().Steps, Rules: statuses(r.Rules), Duration: r.Duration.Distribution(), Messages: r.Nodes[0].Entered.Load(),
		Failures: r.Failures.Load(),
	}
}

func statuses(branches []*Branch) (all []status.Branch) {
	for _, b := range branches {
		if len(b.Nodes) > 0 {
			all = append(all, b.status())
		}
	}
	return all
}

func (b *Branch) status() status.Branch {
	steps := make([]status.Step, len(b.Nodes))
	for i, n := range b.Nodes {
		steps[i] = status.Step{
			Number: n.Number, Name: n.Name, Tap: n.Tap, Detour: n.Detour, Branches: statuses(n.Branches),
			Messages: n.Entered.Load(), Failures: n.Failed.Load(),
		}
		for _, s := range n.Sends {
			steps[i].Sends = append(steps[i].Sends, s.URI.String())
		}
	}
	return status.Branch{Label: b.Label, Steps: steps}
}

// Status returns the tap's ledger and its configuration as the route defines it, without operators' changes.
func (t *Tap) Status() status.Tap {
	s := status.Tap{TapInfo: t.TapInfo, Ledger: t.Accountant.Ledger(), Volume: t.Accountant.Volume(), Spool: t.Accountant.Spool()}
	if a, ok := t.Accountant.(interface{ Unknown() status.UnknownFields }); ok {
		s.Unknown = a.Unknown()
	}
	s.Volume.Seconds = time.Since(t.Since).Seconds()
	months := max(s.Volume.Seconds, 1) / (30 * 24 * time.Hour).Seconds()
	s.Volume.MonthlyCopies, s.Volume.MonthlyBytes = int64(float64(s.Delivered)/months), int64(float64(s.Volume.Bytes)/months)
	return s
}

// Fail counts a failure of a step, and adds it to the last 100 failures that are kept for its route.
func (g *Graph) Fail(n *Node, i status.Incident) {
	const kept = 100
	if n.Failed.Add(1); n.Name == "" { // a live tap, whose failures are reported through its ledger
		return
	}
	n.Route.Failures.Add(1)
	g.incidentsMu.Lock()
	defer g.incidentsMu.Unlock()
	i.Route = n.Route.ID
	all := &n.Route.incidents
	*all = append((*all)[max(0, len(*all)+1-kept):], i)
}

// Incidents returns the recent failures of all routes, oldest first.
func (g *Graph) Incidents() []status.Incident {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	g.incidentsMu.Lock()
	defer g.incidentsMu.Unlock()
	all := []status.Incident{}
	for _, r := range g.Routes {
		all = append(all, r.incidents...)
	}
	slices.SortStableFunc(all, func(a, b status.Incident) int { return a.Time.Compare(b.Time) })
	return all
}

// Channels queries the brokers concurrently about the routes' sources and the taps' destinations.
func (g *Graph) Channels(ctx context.Context) []status.Channel {
	var mu sync.Mutex
	var asking sync.WaitGroup
	all := []status.Channel{}
	ask := func(inspect Inspect, route, tap string) {
		if inspect == nil {
			return
		}
		asking.Go(func() {
			found, _ := inspect(ctx)
			mu.Lock()
			defer mu.Unlock()
			for _, c := range found {
				c.Route, c.Tap = route, tap
				all = append(all, c)
			}
		})
	}
	g.Lock.Lock()
	for _, r := range g.Routes {
		ask(r.Inspect, r.ID, "")
	}
	for t := range g.Taps() {
		for _, s := range t.Node.Sends {
			ask(s.Inspect, "", t.ID)
		}
	}
	g.Lock.Unlock()
	asking.Wait()
	return all
}
