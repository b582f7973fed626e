package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sakia-go/sakia/route"
)

// Deadline raises an alert for each start message whose end message does not arrive in time. Both kinds of message must
// pass through the monitor's step, and either message of a pair may arrive first.
type Deadline struct {
	Common
	// Key gives the value that links a start message to its end message.
	Key route.Expression
	// Start and End are the conditions that identify the two messages, and Within is the time allowed between them. A
	// message that matches neither condition is ignored.
	Start, End route.Expression
	Within     time.Duration
	// Remember is how long a key is kept after its deadline, in order to match a start that arrives late and to ignore
	// duplicates. The default is 6 hours.
	Remember time.Duration
}

// Kind implements [Monitor].
func (Deadline) Kind() string { return "deadline" }

// Build implements [Monitor].
func (d Deadline) Build(s *route.Scope, steps route.Processor) (route.Processor, error) {
	if d.Key == nil || d.Start == nil || d.End == nil || d.Within <= 0 {
		return nil, errors.New("deadline: key, start and end are required, and within must be a positive duration")
	}
	start, startErr := route.Condition(d.Start)
	end, endErr := route.Condition(d.End)
	_, p, err := d.build(s, d.Kind(), steps, d.blank, func(ctx context.Context, ex *route.Exchange, e *event) (wanted bool, err error) {
		if e.Flag, err = match(ctx, start, ex); !e.Flag && err == nil {
			wanted, err = match(ctx, end, ex)
		}
		if wanted = wanted || e.Flag; wanted && err == nil {
			if e.Key, err = text(ctx, d.Key, ex); e.Key == "" && err == nil {
				err = route.Permanent(errors.New("the message has no key"))
			}
		}
		return wanted, err
	})
	return p, errors.Join(err, startErr, endErr, route.Check(d.Key))
}

func (d Deadline) blank() machine {
	return &deadlines{within: d.Within, remember: cmp.Or(d.Remember, 6*time.Hour), Pairs: map[string]pair{}}
}

// deadlines is the state machine of a [Deadline] monitor.
type deadlines struct {
	within, remember time.Duration
	Pairs            map[string]pair `json:"pairs"`
}

// A pair records the earliest start time and the earliest end time seen for one key. A time is 0 until it is seen.
type pair struct {
	Start   int64 `json:"s,omitempty"`
	End     int64 `json:"e,omitempty"`
	Alerted bool  `json:"a,omitempty"`
}

func (m *deadlines) observe(e event, found *findings) {
	p := m.Pairs[e.Key]
	side := &p.End
	if e.Flag {
		side = &p.Start
	}
	*side = min(cmp.Or(*side, e.Time), e.Time)
	m.Pairs[e.Key] = p
	if p.Start != 0 && p.End > p.Start+m.within.Milliseconds() && !p.Alerted {
		m.alert(e.Key, found, fmt.Sprintf("it came at %s, after %v", spell(p.End), time.Duration(p.End-p.Start)*time.Millisecond))
	}
}

func (m *deadlines) alert(key string, found *findings, saw string) {
	p := m.Pairs[key]
	p.Alerted = true
	m.Pairs[key] = p
	found.alert("deadline", key, p.Start+m.within.Milliseconds(), fmt.Sprintf("an end within %v of the start at %s", m.within, spell(p.Start)), saw)
}

func (m *deadlines) advance(to int64, found *findings) {
	var missed []string
	for key, p := range m.Pairs {
		if p.End == 0 && !p.Alerted && p.Start+m.within.Milliseconds() < to {
			missed = append(missed, key)
		} else if max(p.Start, p.End)+(m.within+m.remember).Milliseconds() < to && !found.unread {
			// Keep keys while messages are unread, or a start among them could find its end forgotten.
			delete(m.Pairs, key)
		}
	}
	slices.SortFunc(missed, func(a, b string) int {
		return cmp.Or(cmp.Compare(m.Pairs[a].Start, m.Pairs[b].Start), cmp.Compare(a, b))
	})
	for _, key := range missed {
		m.alert(key, found, "none by then")
	}
}
