package saga

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

const (
	// Header is the header that carries a saga's ID. It has the same name as in Camel.
	Header = "Long-Running-Action"
	// patience is how long a message waits for its saga's compensations or completions. After that they continue in the
	// background, which is safe because the saga is stored.
	patience = 5 * time.Second
	// grace is how long a step that has timed out is given to return, so that its compensation runs after it.
	grace = 2 * time.Second
)

// Config describes a saga step. See processors.SagaOptions for the meaning of its fields.
type Config struct {
	Name        string
	Ends        map[Outcome]route.Processor
	Options     map[string]route.Expression
	Propagation string
	Manual      bool
	Timeout     time.Duration
	Steps       route.Processor
}

type step struct {
	*Coordinator
	Config
	scope *route.Scope
	queue *route.Queue // a lane, so that a failing endpoint is retried and reported, and can be skipped
}

// NewStep returns the step that begins or joins a saga.
func NewStep(s *route.Scope, config Config) (route.Processor, error) {
	c, err := Of(s)
	engine := route.Internal(private.Key)
	engine.Lasting(s, "sagas", c.run)
	s.KeepOriginals()
	config.Name = s.Unique(config.Name)
	own := &step{c, config, s, s.NewQueue(config.Name, route.DefaultInFlight)}
	c.steps.Add(engine.Owner(s), config.Name, own)
	engine.Keeping(s, private.Kept{Name: "step " + config.Name, Content: own.content, Discard: own.discard})
	// Run one message of a lane at a time. Otherwise a compensation could undo the work of the next message.
	run := route.ProcessorFunc(own.process)
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error { return route.Alone(ctx, ex, run) }), err
}

// joined returns the open sagas in which this step is an unfinished participant. Until the step has stopped, only
// manual sagas count, because the others end with their message.
func (s *step) joined(ctx context.Context, stopped bool) (all []id, err error) {
	lists, err := s.store.Lists(ctx, kind, "")
	for i := 0; i < len(lists) && err == nil; i++ {
		var open saga
		open, err = s.read(ctx, idOf(lists[i].List))
		if (stopped || open.manual) && slices.ContainsFunc(open.unfinished, func(p *participant) bool { return p.Step == s.Name }) {
			all = append(all, idOf(lists[i].List))
		}
	}
	return all, err
}

func (s *step) content(ctx context.Context, stopped bool) (string, error) {
	open, err := s.joined(ctx, stopped)
	if len(open) == 0 {
		return "", err
	}
	return fmt.Sprintf("a part in open sagas (%d)", len(open)), err
}

// discard lets the sagas end without this step's compensation or completion.
func (s *step) discard(ctx context.Context) error {
	open, err := s.joined(ctx, true)
	for i := 0; i < len(open) && err == nil; i++ {
		var now saga
		now, err = s.read(ctx, open[i])
		for _, p := range now.unfinished {
			if p.Step == s.Name && err == nil {
				err = s.append(ctx, open[i], entry{Finished: p.ID})
			}
		}
	}
	return err
}

// current returns the ID of the saga that ex is part of, or "". As in Camel, an ID from another kind of coordinator is
// ignored.
func current(ex *route.Exchange) id {
	if text := route.Text(ex.Headers.Get(Header)); idForm.MatchString(text) {
		return id(text)
	}
	return ""
}

func (s *step) process(ctx context.Context, ex *route.Exchange) error {
	switch i, p := current(ex), s.Propagation; {
	case i == "" && p == "MANDATORY":
		return java.Raise(java.CamelExchange, errors.New("saga: the message is not part of a saga"))
	case i != "" && p == "NEVER":
		return java.Raise(java.CamelExchange, errors.New("saga: the message is part of a saga, which propagation NEVER does not allow"))
	case p == "NOT_SUPPORTED":
		defer enter(ex, "")()
		return s.Steps.Process(ctx, ex)
	case p == "NEVER" || i == "" && p == "SUPPORTS":
		return s.Steps.Process(ctx, ex)
	case i == "" || p == "REQUIRES_NEW":
		return s.begin(ctx, ex)
	default:
		return s.join(ctx, ex, i)
	}
}

func enter(ex *route.Exchange, i id) (leave func()) {
	set := func(i id) {
		if ex.Headers.Delete(Header); i != "" {
			ex.Headers.Add(Header, string(i))
		}
	}
	outer := current(ex)
	set(i)
	return func() { set(outer) }
}

// participant returns a new participant for this step, with the options evaluated on ex in its current state.
func (s *step) participant(ctx context.Context, ex *route.Exchange, i id) (*participant, error) {
	message, p := route.NewExchange(nil), &participant{ID: rand.Text(), Step: s.Name}
	message.Origin = route.Origin{ID: p.ID, Channel: kind}
	enter(message, i)
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		if value, err := s.Options[name].Evaluate(ctx, ex); err != nil {
			return nil, fmt.Errorf("saga: option %s: %w", name, err)
		} else if value != nil {
			message.Headers.Set(name, value)
		}
	}
	if p.Exchange, _ = message.AppendBinary(nil); s.Timeout > 0 { // AppendBinary never fails
		p.Deadline = time.Now().Add(s.Timeout)
	}
	return p, nil
}

func illegal(format string, args ...any) error {
	return java.Raise("java.lang.IllegalStateException", fmt.Errorf("saga: "+format, args...))
}

func (s *step) join(ctx context.Context, ex *route.Exchange, i id) error {
	p, err := s.participant(ctx, ex, i)
	if err != nil {
		return err
	}
	now, err := s.record(ctx, i, entry{Joined: p})
	if err != nil {
		return err
	} else if now.owner == "" || now.outcome != "" {
		return illegal("the message's saga has ended, so it cannot be joined")
	}
	return s.runSteps(ctx, ex, p, func(ctx context.Context) error { return s.Steps.Process(ctx, ex) })
}

// runSteps runs steps with the participant's deadline. If the deadline interrupts them, ex is restored to its earlier
// state.
func (s *step) runSteps(ctx context.Context, ex *route.Exchange, p *participant, steps func(context.Context) error) error {
	if s.Timeout == 0 {
		return steps(ctx)
	}
	limited, cancel := context.WithDeadline(ctx, p.Deadline)
	defer cancel()
	before := ex.Copy()
	err := steps(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		ex.Become(before)
		return illegal("it has timed out after %v", s.Timeout)
	}
	return err
}

func (s *step) begin(ctx context.Context, ex *route.Exchange) error {
	key := s.key(ex)
	i := id(key + "-" + rand.Text())
	owner, lease, err := s.awaitTurn(ctx, key)
	var p *participant
	if err == nil {
		p, err = s.participant(ctx, ex, i)
	}
	if err != nil {
		return err
	}
	s.do(func() { s.claims[i] = true })
	e := &ending{Coordinator: s.Coordinator, id: i, lease: lease, decided: make(chan struct{})}
	// Compensate after an early return or a panic. This does nothing if the ending has already started.
	defer e.start(entry{Outcome: Compensate})
	if err := s.append(ctx, i, entry{Owner: owner, Manual: s.Manual, Joined: p}); err != nil {
		return err
	}
	if s.Timeout > 0 {
		defer time.AfterFunc(s.Timeout+grace, func() { e.start(entry{Outcome: Compensate}) }).Stop()
	}
	var givenUp atomic.Bool
	before, internal := ex.Failure(), route.Internal(private.Key)
	leave := func() {}
	err = s.runSteps(ctx, ex, p, func(ctx context.Context) error {
		leave = enter(ex, i)
		return internal.CatchAfterHandler(internal.OnGiveUp(ctx, func() { givenUp.Store(true) }), ex, 0, s.Steps)
	})
	// A manual saga whose steps failed is left open if a caller gets the error, because the caller may still end it.
	// For a message from a source it is compensated, because the retry begins a new saga.
	f, failed := errors.AsType[*route.Failure](err)
	last := entry{Outcome: Compensate}
	if passed := err == nil && !givenUp.Load() && ex.Failure() == before; s.Manual && (passed || failed && !f.Stalls()) {
		last = entry{Left: true}
	} else if leave(); passed && !s.Manual {
		last.Outcome = Complete
	}
	outcome, endErr := e.await(ctx, last)
	if endErr == nil && last.Outcome == Complete && outcome != Complete {
		endErr = illegal("cannot complete the saga, because it has timed out or has been compensated")
	}
	return cmp.Or(err, endErr)
}

// key returns the first part of the saga's ID. It is the same when the message is redelivered.
func (s *step) key(ex *route.Exchange) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q ", s.Name, ex.Origin.Channel)
	if original := ex.Original(); original.Stream() == nil {
		hash.Write(frozen.Bytes(original.Text()))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// awaitTurn waits until this instance holds its lease, and until any saga from an earlier delivery of the message has
// ended. That saga's compensations would otherwise undo the work of this delivery.
func (c *Coordinator) awaitTurn(ctx context.Context, key string) (owner string, lease context.Context, err error) {
	earlier, err := c.lists(ctx, key)
	for err == nil {
		running := false
		c.do(func() {
			owner, lease = c.self, c.leases[c.self]
			running = len(earlier) > 0 && c.claims[idOf(earlier[0].List)]
		})
		var s saga
		if len(earlier) > 0 && !running {
			s, err = c.read(ctx, idOf(earlier[0].List))
		}
		switch {
		case err != nil:
		case len(earlier) > 0 && (s.owner == "" || s.waits()):
			earlier = earlier[1:]
		case len(earlier) == 0 && lease != nil && lease.Err() == nil:
			return owner, lease, nil
		default:
			err = backoff.Sleep(ctx, pollInterval/20)
		}
	}
	return "", nil, err
}
