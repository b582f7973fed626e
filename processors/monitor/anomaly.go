package monitor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sakia-go/sakia/route"
)

const (
	week = 7 * 24 * time.Hour
	// These limits bound the memory that a sender can make a monitor use. Keys beyond mostSeries are counted together
	// under otherKeys, and senders beyond mostSenders are ignored.
	mostSeries, mostSenders = 1000, 100_000
	otherKeys               = "(other)"
	// longestHistory limits how far back windows are evaluated, in case the first message has a very old timestamp.
	longestHistory = 8 * week
)

// Anomaly raises an alert when a stream departs from its usual behaviour. It always compares the number of messages in
// each window, even if that is zero, with the same time in earlier weeks, in the process's time zone. It therefore
// needs a week to learn. An alert is not repeated until the stream has returned to normal.
type Anomaly struct {
	Common
	// By, if set, groups the messages. Each value of By has its own statistics.
	By route.Expression
	// Window is the period over which messages are counted. The default is an hour.
	Window time.Duration
	// Share, if set, is a condition. The monitor alerts when the proportion of messages that match it is unusual.
	Share route.Expression
	// Sender, if set, identifies a message's sender. The monitor alerts when it sees a new sender.
	Sender route.Expression
	// Backlog, if positive, is a threshold for consumer lag. The monitor alerts when any lag that
	// [route.Engine.Channels] reports is at least this large and keeps growing.
	Backlog int
}

// Kind implements [Monitor].
func (Anomaly) Kind() string { return "anomaly" }

// Build implements [Monitor].
func (a Anomaly) Build(s *route.Scope, steps route.Processor) (route.Processor, error) {
	share, shareErr := route.Condition(a.Share)
	w, p, err := a.build(s, a.Kind(), steps, a.blank, func(ctx context.Context, ex *route.Exchange, e *event) (bool, error) {
		var errs [3]error
		e.Key, errs[0] = text(ctx, a.By, ex)
		e.Flag, errs[1] = match(ctx, share, ex)
		e.Text, errs[2] = text(ctx, a.Sender, ex)
		return true, cmp.Or(errs[:]...)
	})
	if a.Backlog > 0 {
		w.look = (&backlogs{scope: s, least: int64(a.Backlog)}).look
	}
	return p, errors.Join(err, shareErr, route.Check(a.By), route.Check(a.Sender), checkWindow(cmp.Or(a.Window, time.Hour)))
}

func (a Anomaly) blank() machine {
	return &anomalies{window: cmp.Or(a.Window, time.Hour).Milliseconds(), Open: map[int64]map[string]tally{}, Series: map[string]*series{}, Senders: map[string]bool{}}
}

// anomalies is the state machine of an [Anomaly] monitor.
type anomalies struct {
	window int64
	// Window is the window length with which the saved statistics were learned.
	Window int64 `json:"window"`
	// Since is the time of the first message. Next is the start of the oldest open window.
	Since   int64                      `json:"since"`
	Next    int64                      `json:"next"`
	Open    map[int64]map[string]tally `json:"open"`
	Series  map[string]*series         `json:"series"`
	Senders map[string]bool            `json:"senders"`
}

type tally struct {
	Count   int `json:"n"`
	Matches int `json:"m,omitempty"`
}

// relearn discards the statistics if they were learned with a different window length.
func (m *anomalies) relearn() {
	if m.Window != m.window {
		m.Window, m.Next = m.window, 0
		clear(m.Open)
		clear(m.Series)
	}
}

func (m *anomalies) observe(e event, found *findings) {
	m.relearn()
	start := e.Time - e.Time%m.window
	if m.Since = cmp.Or(m.Since, e.Time); e.Text != "" && !m.Senders[e.Text] && len(m.Senders) < mostSenders {
		if m.Senders[e.Text] = true; e.Time-m.Since > week.Milliseconds() {
			found.alert("sender", e.Text, e.Time, "one of the "+strconv.Itoa(len(m.Senders)-1)+" senders seen since "+spell(m.Since), "a new one")
		}
	}
	if m.Next = cmp.Or(m.Next, start); start < m.Next {
		return
	}
	if m.Series[e.Key] == nil && len(m.Series) >= mostSeries {
		e.Key = otherKeys
	}
	if m.Series[e.Key] == nil {
		m.Series[e.Key] = newSeries(start)
	}
	if m.Open[start] == nil {
		m.Open[start] = map[string]tally{}
	}
	t := m.Open[start][e.Key]
	if t.Count++; e.Flag {
		t.Matches++
	}
	m.Open[start][e.Key] = t
}

func (m *anomalies) advance(to int64, found *findings) {
	m.relearn()
	if earliest := to - longestHistory.Milliseconds(); m.Next != 0 && m.Next < earliest {
		m.Next = earliest - earliest%m.window
		maps.DeleteFunc(m.Open, func(start int64, _ map[string]tally) bool { return start < m.Next })
	}
	for keys := slices.Sorted(maps.Keys(m.Series)); m.Next != 0 && m.Next+m.window <= to; m.Next += m.window {
		for _, key := range keys {
			if s := m.Series[key]; m.Next > s.First { // skip a key's first window, which may be incomplete
				s.judge(closed{found, key, m.Next, m.window, m.Open[m.Next][key]})
			}
		}
		delete(m.Open, m.Next)
	}
}
