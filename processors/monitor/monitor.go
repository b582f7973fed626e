// Package monitor watches streams of messages, and makes messages of what it finds: missed deadlines,
// anomalies, and summaries by window.
//
// A monitor notes each message in the state layer and lets it go on. It goes by the messages' own
// times, and takes a time as past only once its sources have been read that far, so a backlog raises
// no false alarm. An outage further down is not waited for, and a delay is itself reported.
// Start with [Deadline], [Anomaly] or [Summary].
package monitor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/sakia-go/sakia/internal/journal"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Monitor is a [Deadline], an [Anomaly] or a [Summary].
type Monitor interface {
	// Kind is its name in route files.
	Kind() string
	// Build returns the step. What it finds goes through steps, at least once.
	Build(s *route.Scope, steps route.Processor) (route.Processor, error)
}

// Common is what every monitor has.
type Common struct {
	// Name is in its alerts, and finds its state again after a restart, within the route.
	Name string
	// Time gives when a message happened, in RFC 3339 or milliseconds. The default is when it was
	// tapped, else its Kafka timestamp, else now. For an end that a route has made by delivering the
	// message, it is the time of that delivery.
	Time route.Expression
	// Grace is how long after its time a message may still be on its way to the source. The default
	// is 10 s.
	Grace time.Duration
}

// Alert is the body of what a monitor finds, in JSON.
type Alert struct {
	// ID is the same if the alert is sent again.
	ID      string `json:"id"`
	Monitor string `json:"monitor"`
	// Kind is deadline, volume, silence, share, sender or backlog. It is delay if the monitor itself is
	// behind its sources.
	Kind     string    `json:"kind"`
	Key      string    `json:"key"`
	Time     time.Time `json:"time"`
	Expected string    `json:"expected"`
	Saw      string    `json:"saw"`
}

// An event is what the journal has of a message, in JSON.
type event struct {
	Time int64  `json:"t"` // as all times here, in milliseconds since 1970
	Key  string `json:"k,omitempty"`
	Flag bool   `json:"f,omitempty"`
	Text string `json:"x,omitempty"`
}

// A machine is a monitor's state, which is saved as JSON. Given the same events it finds the same.
type machine interface {
	observe(event, *findings)
	// advance says that every event before a time has been observed.
	advance(to int64, found *findings)
}

type findings struct {
	monitor string
	bodies  []string
	// unread says that a lane is held up, so that older messages are still to come.
	unread bool
}

func (f *findings) alert(kind, key string, at int64, expected, saw string) {
	f.bodies = append(f.bodies, route.Text(Alert{f.id(kind, key, at), f.monitor, kind, key, timeOf(at), expected, saw}))
}

func (f *findings) messages() []*route.Exchange {
	all := make([]*route.Exchange, len(f.bodies))
	for i, body := range f.bodies {
		all[i] = route.NewExchange(nil)
		_ = all[i].SetBody(route.JSON(body)) // text always can be set
	}
	return all
}

func (f *findings) id(kind, key string, at int64) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", f.monitor, kind, key, at))
	return fmt.Sprintf("%x", sum[:12])
}

func timeOf(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
func spell(ms int64) string     { return timeOf(ms).Format(time.RFC3339) }

// build returns the step that notes what read makes of each message. That returns false to pass one over.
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
		record, _ := json.Marshal(e) // it has only text, a number and a flag
		w.notesBegun.Add(1)
		defer w.notesEnded.Add(1)
		return j.Put(ctx, ex, record)
	}), errors.Join(err, route.Check(c.Time))
}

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
	case numberErr != nil && c.Time != nil:
		return 0, route.Permanent(errors.New("the message's time is missing, or is neither RFC 3339 with its zone nor milliseconds"))
	case numberErr != nil || ms <= 0 && c.Time == nil:
		ms = now.UnixMilli()
	}
	// A sender whose clock is far ahead would put a deadline off, and keep a window open.
	return min(max(ms, 1), now.Add(24*time.Hour).UnixMilli()), nil
}

// text evaluates an expression that may be nil.
func text(ctx context.Context, e route.Expression, ex *route.Exchange) (string, error) {
	const longest = 1024
	if e == nil {
		return "", nil
	}
	v, err := e.Evaluate(ctx, ex)
	if s := route.Text(v); len(s) <= longest {
		return s, err
	}
	return "", route.Permanent(fmt.Errorf("a monitor's key or value may have %d bytes", longest))
}

// match evaluates a predicate that may be nil.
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
