package route

import "context"

// Routes returns the status of every route.
func (e *Engine) Routes() []RouteStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := make([]RouteStatus, len(e.routes))
	for i, r := range e.ordered() {
		if all[i] = r.Status(); all[i].State == "failing" {
			all[i].Problem = e.host.Cause(r.Subject())
		}
		if r.DeadLetter.Scheme != "" {
			all[i].DeadLetter = r.scope.Label(r.DeadLetter)
		}
	}
	return all
}

// Incidents returns the last hundred failures of each route, oldest first.
func (e *Engine) Incidents() []Incident { return e.graph.Incidents() }

// Channels queries the brokers about the routes' sources and the taps' destinations. It omits any broker that does not
// respond before ctx is done, since [Engine.Health] reports those.
func (e *Engine) Channels(ctx context.Context) []ChannelStatus { return e.graph.Channels(ctx) }

// Monitors returns the status of every monitor.
func (e *Engine) Monitors() []MonitorStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := []MonitorStatus{}
	for _, r := range e.graph.Routes {
		for _, w := range r.Watches {
			all = append(all, w.Status())
		}
	}
	return all
}

// Exposure returns the endpoints that a tap's copies are sent to, and the endpoints whose messages can reach the tap
// without first passing through a tap that redacts.
func (e *Engine) Exposure(tapID string) (destinations, sources []string) {
	t, err := e.findTap(tapID)
	if err != nil {
		return nil, nil
	}
	return e.graph.Exposure(&t.Tap)
}

// Report records and logs a problem under the given subject, for [Engine.Health]. A nil error clears the problem.
func (s *Scope) Report(subject string, err error) { s.side.Report(subject, err) }

// Advise is like [Scope.Report] for a problem that blocks no message, and so leaves the engine ready.
func (s *Scope) Advise(subject string, err error) { s.side.Advise(subject, err) }

// Health returns the engine's current readiness and problems.
func (e *Engine) Health() Health { return e.host.Health() }

// Count adds n to a counter of the scope's route.
func (s *Scope) Count(c Counter, n int64) {
	c.Route = s.RouteID()
	s.side.Count(c, n)
}

// Counters returns what components have counted with [Scope.Count].
func (e *Engine) Counters() map[Counter]int64 { return e.host.Counters() }
