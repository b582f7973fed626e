package host

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/status"
)

// Reminder is how often the log repeats a problem that lasts.
const Reminder = 30 * time.Second

type problem struct {
	status.Problem
	logged time.Time
}

// Report records and logs a problem with subject. A nil error says that the problem is over.
func (s *Side) Report(subject string, err error) { s.report(subject, err, s.Advisory.Load()) }

// Advise is [Side.Report] for a problem that holds no message up.
func (s *Side) Advise(subject string, err error) { s.report(subject, err, true) }

// Alarm is [Side.Report] for a problem that holds the main flow up, whichever side has it.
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

// Clear ends a problem. The log says so only if it has been mended.
func (s *Side) Clear(subject string, mended bool) {
	subject = s.Qualify(subject)
	s.healthMu.Lock()
	defer s.healthMu.Unlock()
	if _, known := s.problems[subject]; known && mended {
		s.Logger.Info(subject + ": working again")
	}
	delete(s.problems, subject)
}

// ClearAll ends every problem of a tap's side.
func (s *Side) ClearAll() {
	s.healthMu.Lock()
	defer s.healthMu.Unlock()
	maps.DeleteFunc(s.problems, func(subject string, _ problem) bool { return strings.HasPrefix(subject, s.Qualify("")) })
}

// Qualify puts the tap, if there is one, before a subject.
func (s *Side) Qualify(subject string) string {
	if s.Tap != "" {
		return "tap " + s.Tap + ": " + subject
	}
	return subject
}

// Cause returns what a viewer may see of a problem, or "".
func (h *Host) Cause(subject string) string {
	h.healthMu.Lock()
	defer h.healthMu.Unlock()
	return h.problems[subject].PublicCause
}

// Health returns the state of the engine now.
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

// Counters returns what has been counted.
func (h *Host) Counters() map[status.Counter]int64 {
	h.healthMu.Lock()
	defer h.healthMu.Unlock()
	return maps.Clone(h.counters)
}
