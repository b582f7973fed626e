// Package monitor watches streams of messages, and emits messages about missed deadlines, anomalies and statistics for
// each time window.
//
// A monitor records each message in the state layer and lets the message continue. It uses event time, the messages'
// own timestamps. It treats a point in time as past only once its sources have been read up to that point, so a backlog
// raises no false alarm. It does not wait for a downstream outage to end, and it raises an alert if it falls behind.
// Start with [Deadline], [Anomaly] or [Summary].
package monitor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/sakia-go/sakia/internal/journal"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Monitor is a [Deadline], an [Anomaly] or a [Summary].
type Monitor interface {
	// Kind returns the monitor's name in route files, such as "deadline".
	Kind() string
	// Build returns the monitor's step. Each alert or summary is sent through steps at least once.
	Build(s *route.Scope, steps route.Processor) (route.Processor, error)
}

// Common contains the options that all monitors share.
type Common struct {
	// Name appears in the monitor's alerts. Together with the route's ID, it identifies the monitor's saved state after
	// a restart.
	Name string
	// Time gives a message's event time, in RFC 3339 or as Unix milliseconds. The default is the first of these that
	// exists: the time when the message was tapped, its Kafka timestamp, and the current time. If a route sends a
	// deadline's end message after delivering it, the default is the time of that delivery.
	Time route.Expression
	// Grace is how long after its event time a message may still arrive at the source. The default is 10 s.
	Grace time.Duration
}

// Alert is the JSON body of an alert message.
type Alert struct {
	// ID is the same if the alert is sent again.
	ID      string `json:"id"`
	Monitor string `json:"monitor"`
	// Kind is deadline, volume, silence, share, sender or backlog. It is delay if the monitor itself has fallen behind
	// its sources.
	Kind     string    `json:"kind"`
	Key      string    `json:"key"`
	Time     time.Time `json:"time"`
	Expected string    `json:"expected"`
	Saw      string    `json:"saw"`
}

// An event is the record that the journal stores for one message, as JSON. Flag marks a deadline's start, or a match of
// an anomaly's Share. Text is an anomaly's sender, or a summary's value.
type event struct {
	Time int64  `json:"t"` // in Unix milliseconds, like every time in this package
	Key  string `json:"k,omitempty"`
	Flag bool   `json:"f,omitempty"`
	Text string `json:"x,omitempty"`
}

// A machine is a monitor's state machine, which is saved as JSON. It is deterministic: the same events produce the same
// findings.
type machine interface {
	observe(event, *findings)
	// advance tells the machine that it has observed every event before the time to.
	advance(to int64, found *findings)
}

// findings collects the bodies of the alerts or summaries that one round produces.
type findings struct {
	monitor string
	bodies  []string
	// unread is set if a lane is blocked, so that older messages are still to arrive.
	unread bool
}

func (f *findings) alert(kind, key string, at int64, expected, saw string) {
	f.bodies = append(f.bodies, route.Text(Alert{f.id(kind, key, at), f.monitor, kind, key, timeOf(at), expected, saw}))
}

func (f *findings) messages() []*route.Exchange {
	all := make([]*route.Exchange, len(f.bodies))
	for i, body := range f.bodies {
		all[i] = route.NewExchange(nil)
		_ = all[i].SetBody(route.JSON(body)) // setting JSON text cannot fail
	}
	return all
}

func (f *findings) id(kind, key string, at int64) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", f.monitor, kind, key, at))
	return fmt.Sprintf("%x", sum[:12])
}

func timeOf(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
func spell(ms int64) string     { return timeOf(ms).Format(time.RFC3339) }

// build returns the monitor's watcher and its step. The step calls read to fill in an event for each message, and
// writes the event to the journal. If read returns false, the message is ignored.
func (c Common) build(s *route.Scope, kind string, steps route.Processor, blank func() machine, read func(context.Context, *route.Exchange, *event) (bool, error)) (*watcher, route.Processor, error) {
	name, receipts := s.Unique(cmp.Or(c.Name, kind)), kind == Deadline{}.Kind()
	j, err := journal.Open(s, "monitor", name)
	if err != nil {
		err = fmt.Errorf("%s: %w", kind, err)
	}
	engine := route.Internal(private.Key)
	w := &watcher{scope: s, journal: j, name: cmp.Or(c.Name, name), grace: cmp.Or(c.Grace, 10*time.Second).Milliseconds(), blank: blank, emit: engine.Emitter(s, name, steps), kind: kind}
	w.watch = engine.Watch(s, w.status, receipts)
	engine.InTurn(s, w.subject(), w.run)
	engine.Keeping(s, private.Kept{Name: w.subject(), Content: w.content, Discard: w.discard})
	engine.DelayIdle(s, w.unprocessed)
	return w, route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) (err error) {
		var e event
		if wanted, err := read(ctx, ex, &e); err != nil || !wanted {
			return err
		} else if e.Time, err = c.timeOf(ctx, ex, s.Now(), receipts && !e.Flag); err != nil {
			return err
		}
		record, _ := json.Marshal(e) // strings, a number and a flag always marshal
		w.notesBegun.Add(1)
		defer w.notesEnded.Add(1)
		return j.Put(ctx, ex, record)
	}), errors.Join(err, route.Check(c.Time))
}

// compactDate matches a time such as HL7's 20260407143215. Read as milliseconds, it would be off by decades or centuries, and the
// monitor would never raise an alert. No real time in milliseconds matches, since those have 13 digits.
var compactDate = regexp.MustCompile(`^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d\d){0,3}$`)

func (c Common) timeOf(ctx context.Context, ex *route.Exchange, now time.Time, isEnd bool) (int64, error) {
	given, err := text(ctx, c.Time, ex)
	if header := func(name string) string { return route.Text(ex.Headers.Get(name)) }; c.Time == nil {
		if given = cmp.Or(header("tap_captured_at"), header("kafka.TIMESTAMP")); isEnd {
			given = cmp.Or(header(route.DeliveredAtHeader), given)
		}
	}
	ms, numberErr := strconv.ParseInt(given, 10, 64)
	t, textErr := time.Parse(time.RFC3339, given)
	switch {
	case err != nil:
		return 0, err
	case textErr == nil:
		ms = t.UnixMilli()
	case c.Time != nil && (numberErr != nil || compactDate.MatchString(given)):
		return 0, route.Permanent(errors.New(`the message's time is missing, or is neither RFC 3339 with its zone nor Unix milliseconds; ` +
			`in expr, convert another form as in date(body.time, "20060102150405", "Europe/Madrid")`))
	case numberErr != nil || ms <= 0 && c.Time == nil:
		ms = now.UnixMilli()
	}
	// Limit the time to a day ahead. A sender whose clock is far ahead would postpone a deadline and keep a window
	// open.
	return min(max(ms, 1), now.Add(24*time.Hour).UnixMilli()), nil
}

// text evaluates e as text. It returns "" if e is nil.
func text(ctx context.Context, e route.Expression, ex *route.Exchange) (string, error) {
	const longest = 1024
	if e == nil {
		return "", nil
	}
	v, err := e.Evaluate(ctx, ex)
	if s := route.Text(v); len(s) <= longest {
		return s, err
	}
	return "", route.Permanent(fmt.Errorf("a monitor's key or value is longer than the limit of %d bytes", longest))
}

// match evaluates the condition e. It returns false if e is nil.
func match(ctx context.Context, e route.Expression, ex *route.Exchange) (bool, error) {
	if e == nil {
		return false, nil
	}
	return route.Match(ctx, e, ex)
}

func checkWindow(window time.Duration) error {
	if window < time.Second || (24*time.Hour)%window != 0 || window%time.Second != 0 {
		return errors.New("the window must be whole seconds and divide a day, as 1m, 15m or 1h do")
	}
	return nil
}
