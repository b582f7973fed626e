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
	// kind is that of the lists in the state layer, of which each open saga is one, and the space of the outcomes.
	kind    = "saga"
	version = 1
	// outcomeLifetime is how long a message that ends a manual saga may still be delivered again.
	outcomeLifetime = 7 * 24 * time.Hour
)

// Outcome is how a saga ends.
type Outcome string

// The outcomes are also the paths of saga: URIs.
const (
	Complete   Outcome = "complete"
	Compensate Outcome = "compensate"
)

// An id is 32 digits that stand for the step and the message that began the saga, a dash, and 26 random letters.
type id string

var idForm = regexp.MustCompile(`^[0-9a-f]{32}-[A-Z2-7]{26}$`)

func (i id) list() state.List {
	return state.List{Kind: kind, Name: string(i[:32]), Part: string(i[33:])}
}

func idOf(l state.List) id { return id(l.Name + "-" + l.Part) }

// An entry is one thing that has happened to a saga. Every instance may append one, and their order settles any race.
type entry struct {
	Version int `json:"version"`
	// Owner is in the first, and names the lease of the instance that runs the saga's compensations or completions.
	Owner  string `json:"owner,omitempty"`
	Manual bool   `json:"manual,omitempty"`
	// Joined is a step that has joined.
	Joined *participant `json:"joined,omitempty"`
	// Left says that a manual saga's own steps have ended, so that a crash is no reason to compensate.
	Left    bool    `json:"left,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Finished is a participant whose compensation or completion has run.
	Finished string `json:"finished,omitempty"`
}

type participant struct {
	ID   string `json:"id"`
	Step string `json:"step"`
	// Exchange is what its endpoints get, as stored.
	Exchange []byte    `json:"exchange"`
	Deadline time.Time `json:"deadline,omitzero"`
}

// A saga is what its entries add up to. One with no owner has ended.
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
	// A write whose outcome was unknown has been repeated, so an entry may be there twice.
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

// waits reports whether it is a manual saga with nothing to do yet.
func (s *saga) waits() bool { return s.left && s.outcome == "" && !s.overdue() }

var errUnreadable = errors.New("an entry of the saga is damaged, or from a later Sakia")

func (c *Coordinator) read(ctx context.Context, i id) (s saga, err error) {
	err = c.insist(ctx, func() error {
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
	data, _ := json.Marshal(e) // it has only text, flags and a time
	return c.write(ctx, state.Batch{Append: []state.Addition{{List: i.list(), Entries: []state.Entry{{Count: 1, Data: data}}}}})
}

// record appends an entry, and returns the saga as it then is.
func (c *Coordinator) record(ctx context.Context, i id, e entry) (saga, error) {
	if err := c.append(ctx, i, e); err != nil {
		return saga{}, err
	}
	s, err := c.read(ctx, i)
	if err == nil && s.owner == "" { // it had ended, so the entry has begun a list of its own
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
	err = c.insist(ctx, func() error {
		data, err := c.store.Get(ctx, state.Key{Space: kind, ID: string(i)})
		if text, ok := strings.CutPrefix(string(data), "1 "); ok {
			o = Outcome(text)
		}
		return err
	})
	return o, err
}

func (c *Coordinator) write(ctx context.Context, b state.Batch) error {
	return c.insist(ctx, func() error { return c.store.Write(ctx, b) })
}

// insist waits out a state layer that is down.
func (c *Coordinator) insist(ctx context.Context, try func() error) error {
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
		_ = delay.Wait(ctx) // the next try notices the end
	}
}
