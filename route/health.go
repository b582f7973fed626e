package route

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

// reminder is how often the log repeats a problem that lasts.
const reminder = 30 * time.Second

// Problem is something that the engine is waiting out, such as a stuck lane or a broker that is down.
type Problem struct {
	Subject string    `json:"subject"`
	Cause   string    `json:"cause"`
	Since   time.Time `json:"since"`
	// Advisory is true if the main flow is unaffected, as with the observer of a best-effort tap.
	Advisory bool `json:"advisory"`
	// PublicCause is Cause without the part that may quote a message: see [Confidential].
	PublicCause string `json:"-"`

	logged time.Time
}

// Health is the state of an engine.
type Health struct {
	// Ready is true while the engine runs, its sources have connected, and no problem affects the
	// main flow.
	Ready    bool      `json:"ready"`
	Problems []Problem `json:"problems"`
}

type health struct {
	mu       sync.Mutex
	problems map[string]Problem
	counters map[Counter]int64
}

// Report records and logs a problem with subject. A nil error says that the problem is over.
func (s *Scope) Report(subject string, err error) { s.report(subject, err, s.side.advisory) }

// Advise is [Scope.Report] for a problem that holds no message up, and so leaves the engine ready.
func (s *Scope) Advise(subject string, err error) { s.report(subject, err, true) }

func (s *Scope) report(subject string, err error, advisory bool) {
	if err == nil {
		s.clear(subject, true)
		return
	}
	subject, h := s.qualify(subject), &s.engine.health
	h.mu.Lock()
	defer h.mu.Unlock()
	p, known := h.problems[subject]
	if !known {
		p = Problem{Subject: subject, Since: time.Now(), Advisory: advisory}
	}
	p.Cause, p.PublicCause = err.Error(), public(err)
	if time.Since(p.logged) >= reminder {
		p.logged = time.Now()
		s.Logger().Warn(subject, "problem", p.Cause)
	}
	h.problems[subject] = p
}

func (s *Scope) clear(subject string, mended bool) {
	subject, h := s.qualify(subject), &s.engine.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, known := h.problems[subject]; known && mended {
		s.Logger().Info(subject + ": working again")
	}
	delete(h.problems, subject)
}

func (s *Scope) qualify(subject string) string {
	if s.side.tap != "" {
		return "tap " + s.side.tap + ": " + subject
	}
	return subject
}

// Counter names a figure that a component counts, for one channel.
type Counter struct{ Name, Help, Route, Channel string }

// Count adds n to a counter of the scope's route.
func (s *Scope) Count(c Counter, n int64) {
	h := &s.engine.health
	h.mu.Lock()
	defer h.mu.Unlock()
	c.Route = s.RouteID()
	h.counters[c] += n
}

// Counters returns what components have counted with [Scope.Count].
func (e *Engine) Counters() map[Counter]int64 {
	e.health.mu.Lock()
	defer e.health.mu.Unlock()
	return maps.Clone(e.health.counters)
}

func (h *health) cause(subject string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.problems[subject].PublicCause
}

func (h *health) forget(matches func(subject string) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.problems, func(subject string, _ Problem) bool { return matches(subject) })
}

// Health returns the state of the engine now.
func (e *Engine) Health() Health {
	e.health.mu.Lock()
	problems := slices.AppendSeq([]Problem{}, maps.Values(e.health.problems))
	e.health.mu.Unlock()
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Subject, b.Subject) })
	select {
	case <-e.ready:
		affected := slices.ContainsFunc(problems, func(p Problem) bool { return !p.Advisory })
		return Health{Ready: e.intake.Err() == nil && !affected, Problems: problems}
	default:
		return Health{Problems: problems}
	}
}
