package host

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/status"
)

// Reminder is how often a continuing problem is logged again.
const Reminder = 30 * time.Second

type problem struct {
	status.Problem
	logged time.Time
}

// Report records and logs a problem under the given subject. A nil error clears the problem.
func (s *Side) Report(subject string, err error) { s.report(subject, err, s.Advisory.Load()) }

// Advise is like [Side.Report] for a problem that blocks no message, and so leaves the engine ready.
func (s *Side) Advise(subject string, err error) { s.report(subject, err, true) }

// Alarm is like [Side.Report] for a problem that blocks the main flow. It makes the engine unready, even if the side's
// problems are normally advisory.
func (s *Side) Alarm(subject string, err error) { s.report(subject, err, false) }

func (s *Side) report(subject string, err error, advisory bool) {
	if err == nil {
		s.Clear(subject, true)
		return
	}
	subject = s.Qualify(subject)
	s.healthMu.Lock()
	defer s.healthMu.Unlock()
	p, known := s.problems[subject]
	if !known {
		p.Problem = status.Problem{Subject: subject, Since: time.Now(), Advisory: advisory}
	}
	p.Cause, p.PublicCause = err.Error(), errs.Public(err)
	if time.Since(p.logged) >= Reminder {
		p.logged = time.Now()
		s.Logger.Warn(subject, "problem", p.Cause)
	}
	s.problems[subject] = p
}

// Clear removes a problem. If recovered is true, it also logs the recovery.
func (s *Side) Clear(subject string, recovered bool) {
	subject = s.Qualify(subject)
	s.healthMu.Lock()
	defer s.healthMu.Unlock()
	if _, known := s.problems[subject]; known && recovered {
		s.Logger.Info(subject + ": working again")
	}
	delete(s.problems, subject)
}

// ClearAll removes every problem of a tap's side.
func (s *Side) ClearAll() {
	s.healthMu.Lock()
	defer s.healthMu.Unlock()
	maps.DeleteFunc(s.problems, func(subject string, _ problem) bool { return strings.HasPrefix(subject, s.Qualify("")) })
}

// Qualify prefixes a subject with the side's tap, if it has one.
func (s *Side) Qualify(subject string) string {
	if s.Tap != "" {
		return "tap " + s.Tap + ": " + subject
	}
	return subject
}

// Cause returns a problem's cause without its confidential text, or "" if there is no such problem.
func (h *Host) Cause(subject string) string {
	h.healthMu.Lock()
	defer h.healthMu.Unlock()
	return h.problems[subject].PublicCause
}

// Health returns the engine's current readiness and problems.
func (h *Host) Health() status.Health {
	now := status.Health{Problems: []status.Problem{}}
	select {
	case <-h.Ready:
		now.Ready = h.Intake.Err() == nil
	default:
	}
	h.healthMu.Lock()
	defer h.healthMu.Unlock()
	for _, subject := range slices.Sorted(maps.Keys(h.problems)) {
		p := h.problems[subject]
		now.Problems, now.Ready = append(now.Problems, p.Problem), now.Ready && p.Advisory
	}
	return now
}

// Count adds n to a counter.
func (h *Host) Count(c status.Counter, n int64) {
	h.healthMu.Lock()
	defer h.healthMu.Unlock()
	h.counters[c] += n
}

// Counters returns a copy of the counters.
func (h *Host) Counters() map[status.Counter]int64 {
	h.healthMu.Lock()
	defer h.healthMu.Unlock()
	return maps.Clone(h.counters)
}
