package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"
)

// skipPatience is how long a skipped message waits for the broker that is to take it.
const skipPatience = 15 * time.Second

// Stuck is a message that keeps failing, and so holds its lane up.
type Stuck struct {
	// ID names it to this process, for as long as it is stuck.
	ID       string    `json:"id"`
	Route    string    `json:"route"`
	Tap      string    `json:"tap,omitempty"`
	Lane     string    `json:"lane"`
	Step     string    `json:"step"`
	Message  string    `json:"message"`
	Since    time.Time `json:"since"`
	Attempts int       `json:"attempts"`
	Error    string    `json:"error"`
	// PublicError is Error without the part that may quote the message.
	PublicError string `json:"-"`
}

// A jam is a [Stuck] as its lane has it.
type jam struct {
	Stuck
	lane     *lane
	snapshot *Exchange
	orders   chan order
	over     chan struct{}
}

// An order makes a jam's own goroutine try again now, or with a destination skip the message.
type order struct {
	to     Processor
	answer chan error
}

type jams struct {
	mu    sync.Mutex
	count int
	all   []*jam
}

func (js *jams) add(l *lane, ex *Exchange) *jam {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.count++
	j := &jam{lane: l, snapshot: ex.Copy(), orders: make(chan order), over: make(chan struct{})}
	j.Stuck = Stuck{ID: strconv.Itoa(js.count), Tap: ex.scope.Tap(), Lane: l.name, Message: ex.Origin.ID, Since: time.Now()}
	js.all = append(js.all, j)
	return j
}

func (js *jams) update(j *jam, f *Failure) {
	js.mu.Lock()
	defer js.mu.Unlock()
	j.Route, j.Step, j.Attempts, j.Error = f.Route, f.Step, max(j.Attempts+1, f.Attempts), brief(f.Err)
	j.PublicError = f.public()
}

func (js *jams) remove(j *jam) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.all = slices.DeleteFunc(js.all, func(other *jam) bool { return other == j })
	close(j.over)
}

// on returns the oldest message that is stuck on a lane.
func (js *jams) on(l *lane) (Stuck, bool) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if i := slices.IndexFunc(js.all, func(j *jam) bool { return j.lane == l }); i >= 0 {
		return js.all[i].Stuck, true
	}
	return Stuck{}, false
}

// Stuck returns the messages that hold up lanes of this process, oldest first.
func (e *Engine) Stuck() []Stuck {
	e.jams.mu.Lock()
	defer e.jams.mu.Unlock()
	all := make([]Stuck, len(e.jams.all))
	for i, j := range e.jams.all {
		all[i] = j.Stuck
	}
	return all
}

// audited finds a stuck message and does something to it, between the entries for that in the audit log.
func (e *Engine) audited(ctx context.Context, who string, c Command, do func(*jam) error) error {
	e.jams.mu.Lock()
	j, err := find("stuck message", c.Target, e.jams.all, func(j *jam) string { return j.ID })
	if err == nil {
		c.Target = fmt.Sprintf("message %s of route %s", j.Message, j.Route)
	}
	e.jams.mu.Unlock()
	if err != nil {
		return err
	}
	return e.attempt(ctx, who, c, func() error { return do(j) })
}

// Peek returns a copy of a stuck message, which has been through redact unless that is nil.
func (e *Engine) Peek(ctx context.Context, who, id string, redact Processor) (*Exchange, error) {
	var shown *Exchange
	err := e.audited(ctx, who, Command{"peek", id, exposure(redact)}, func(j *jam) error {
		ex := j.snapshot.Copy()
		if ex.Forget(); redact != nil {
			if err := Try(ctx, redact, ex); err != nil {
				return invalid(fmt.Errorf("it cannot be redacted, so it is not shown: %w", err))
			}
		}
		shown = ex
		return nil
	})
	return shown, err
}

func exposure(redact Processor) string {
	if redact == nil {
		return "unredacted"
	}
	return "redacted"
}

// Retry tries a stuck message's step again now, and returns its error.
func (e *Engine) Retry(ctx context.Context, who, id string) error {
	return e.audited(ctx, who, Command{"retry", id, ""}, func(j *jam) error { return j.ask(ctx, nil) })
}

// Skip sends a stuck message to uri as a dead letter. Once it is safe there, its lane goes on.
func (e *Engine) Skip(ctx context.Context, who, id, uri string) error {
	u, err := ParseURI(uri)
	var to Processor
	if err == nil {
		to, err = e.Scope().To(u)
	}
	if err != nil {
		return invalid(err)
	}
	return e.audited(ctx, who, Command{"skip", id, "to " + u.String()}, func(j *jam) error { return j.ask(ctx, to) })
}

func (j *jam) ask(ctx context.Context, to Processor) error {
	o := order{to, make(chan error, 1)}
	select {
	case j.orders <- o:
		return <-o.answer
	case <-j.over:
		return refusal{errors.New("it is no longer stuck"), ErrNotFound}
	case <-ctx.Done():
		return ctx.Err()
	}
}

// skip sends ex to an operator's destination, and ends its routing.
func skip(ctx context.Context, ex *Exchange, f *Failure, to Processor) error {
	letter := ex.Copy()
	f.Divert(letter)
	letter.lane, letter.policy = nil, policy{handling: true, patience: skipPatience}
	if err := Complete(ctx, letter, to); err != nil {
		return fmt.Errorf("it was not skipped: %w", err)
	}
	ex.Stopped, ex.failure = true, f
	return nil
}
