package saga

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

const (
	// kind names two things in the state layer: the kind of list that stores an open saga, and the key space that
	// stores the outcomes of manual sagas.
	kind    = "saga"
	version = 1
	// outcomeLifetime is how long a manual saga's outcome is kept, so that a redelivery of the message that ended the
	// saga still succeeds.
	outcomeLifetime = 7 * 24 * time.Hour
)

// Outcome is how a saga ends.
type Outcome string

// The outcomes are also the paths of saga: URIs.
const (
	Complete   Outcome = "complete"
	Compensate Outcome = "compensate"
)

// An id identifies a saga. It consists of 32 hexadecimal digits, a dash and 26 random characters. The digits are a hash
// of the step and the message that began the saga.
type id string

var idForm = regexp.MustCompile(`^[0-9a-f]{32}-[A-Z2-7]{26}$`)

func (i id) list() state.List {
	return state.List{Kind: kind, Name: string(i[:32]), Part: string(i[33:])}
}

func idOf(l state.List) id { return id(l.Name + "-" + l.Part) }

// An entry is one event in a saga's log. Any instance may append an entry, and the order of the entries resolves any
// race.
type entry struct {
	Version int `json:"version"`
	// Owner is set in the first entry. It names the lease of the instance that runs the saga's compensations or
	// completions.
	Owner  string `json:"owner,omitempty"`
	Manual bool   `json:"manual,omitempty"`
	// Joined is a participant that has joined the saga.
	Joined *participant `json:"joined,omitempty"`
	// Left means that a manual saga's own steps have ended. From then on, a crash does not cause compensation.
	Left    bool    `json:"left,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Finished is the ID of a participant whose compensation or completion has run.
	Finished string `json:"finished,omitempty"`
}

// A participant is one run of a saga step within a saga.
type participant struct {
	ID   string `json:"id"`
	Step string `json:"step"`
	// Exchange is the serialised exchange that the participant's compensation or completion receives.
	Exchange []byte    `json:"exchange"`
	Deadline time.Time `json:"deadline,omitzero"`
}

// A saga is the state that results from replaying a saga's entries. A saga with no owner has ended.
type saga struct {
	owner        string
	manual, left bool
	outcome      Outcome
	deadline     time.Time
	unfinished   []*participant // in the order of joining
	entries      int64
}

func (s *saga) add(e entry) {
	is := func(id string) func(*participant) bool { return func(p *participant) bool { return p.ID == id } }
	if s.entries++; s.entries == 1 {
		s.owner, s.manual = e.Owner, e.Manual
	}
	// A write whose outcome was unknown is repeated, so the same entry may appear twice.
	if p := e.Joined; p != nil && s.outcome == "" && !slices.ContainsFunc(s.unfinished, is(p.ID)) {
		if s.unfinished = append(s.unfinished, p); !p.Deadline.IsZero() && (s.deadline.IsZero() || p.Deadline.Before(s.deadline)) {
			s.deadline = p.Deadline
		}
	}
	if s.left = s.left || e.Left; s.outcome == "" {
		s.outcome = e.Outcome
	}
	if e.Finished != "" {
		s.unfinished = slices.DeleteFunc(s.unfinished, is(e.Finished))
	}
}

func (s *saga) overdue() bool { return !s.deadline.IsZero() && !time.Now().Before(s.deadline) }

// waits reports whether s is a manual saga that is still waiting for its outcome.
func (s *saga) waits() bool { return s.left && s.outcome == "" && !s.overdue() }

var errUnreadable = errors.New("an entry of the saga is damaged, or from a later Sakia")

func (c *Coordinator) read(ctx context.Context, i id) (s saga, err error) {
	err = c.retry(ctx, func() error {
		s = saga{}
		for stored, err := range spool.Entries(ctx, c.store, i.list(), 0) {
			var e entry
			if err != nil {
				return err
			} else if json.Unmarshal(stored.Data, &e) != nil || e.Version != version {
				return errUnreadable
			}
			s.add(e)
		}
		return nil
	})
	return s, err
}

func (c *Coordinator) append(ctx context.Context, i id, e entry) error {
	e.Version = version
	data, _ := json.Marshal(e) // it contains only types that always marshal
	return c.write(ctx, state.Batch{Append: []state.Addition{{List: i.list(), Entries: []state.Entry{{Count: 1, Data: data}}}}})
}

// record appends an entry, and returns the saga's state afterwards.
func (c *Coordinator) record(ctx context.Context, i id, e entry) (saga, error) {
	if err := c.append(ctx, i, e); err != nil {
		return saga{}, err
	}
	s, err := c.read(ctx, i)
	if err == nil && s.owner == "" { // the saga had already ended, so the entry started a stray list
		return saga{}, c.forget(ctx, i, saga{})
	}
	return s, err
}

func (c *Coordinator) forget(ctx context.Context, i id, s saga) error {
	b := state.Batch{Remove: []state.Removal{{List: i.list(), Through: math.MaxInt64}}}
	if s.manual {
		b.Put = []state.Value{{Key: state.Key{Space: kind, ID: string(i)}, Data: []byte("1 " + string(s.outcome)), Lifetime: outcomeLifetime}}
	}
	return c.write(ctx, b)
}

// outcomeOf returns how a manual saga has ended, or "" if that is not known.
func (c *Coordinator) outcomeOf(ctx context.Context, i id) (o Outcome, err error) {
	err = c.retry(ctx, func() error {
		data, err := c.store.Get(ctx, state.Key{Space: kind, ID: string(i)})
		if text, ok := strings.CutPrefix(string(data), "1 "); ok {
			o = Outcome(text)
		}
		return err
	})
	return o, err
}

func (c *Coordinator) write(ctx context.Context, b state.Batch) error {
	return c.retry(ctx, func() error { return c.store.Write(ctx, b) })
}

// retry calls try until it succeeds, to outlast an outage of the state layer. It stops early if ctx ends or an entry is
// unreadable.
func (c *Coordinator) retry(ctx context.Context, try func() error) error {
	const subject = "saga: the state layer"
	for failed, delay := false, (backoff.Delay{}); ; failed = true {
		err := try()
		if err == nil || ctx.Err() != nil || errors.Is(err, errUnreadable) {
			if failed {
				c.scope.Report(subject, nil)
			}
			return err
		}
		c.scope.Report(subject, err)
		_ = delay.Wait(ctx) // if ctx has ended, the next attempt returns
	}
}
