package shadow

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

var engine = route.Internal(private.Key)

// patience is how long a message gets to finish, in either version.
const patience = 10 * time.Second

// An output is one effect of a message.
type output struct {
	private.Effect
	sent *route.Exchange
	// reply is the message afterwards. It is nil if the effect was not made, or has not ended.
	reply *route.Exchange
	err   error
	taken bool // its reply has been given to the other version
}

// A recording is what one message has done in one version of a route. It is the engine's witness of that message.
type recording struct {
	routeID, entry string
	input          *route.Exchange
	began          time.Time
	// rehearsed says that it is in a sandbox. replies then has the effects whose replies it gets, if there are any.
	rehearsed bool
	replies   []*output
	finished  chan struct{}

	mu      sync.Mutex
	holds   int
	outputs []*output
	result  *route.Exchange // nil until the routing has ended
	// failedAt names the step at which it has failed, and haltedAt the one whose reply it has lacked.
	failedAt, haltedAt string
	excuse             string // why it cannot be compared
	stuck              bool   // it has not got as far as what follows a failure, such as onCompletion
	excusedTaps        []string
}

func newRecording(routeID, entry string, ex *route.Exchange) *recording {
	return &recording{routeID: routeID, entry: entry, input: engine.Detach(ex), began: time.Now(), finished: make(chan struct{})}
}

// update makes a change, unless the recording has been closed.
func (r *recording) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-r.finished:
	default:
		change()
	}
}

func (r *recording) Hold() func() {
	r.update(func() { r.holds++ })
	return r.release
}

func (r *recording) release() {
	r.update(func() {
		if r.holds--; r.holds == 0 {
			close(r.finished)
		}
	})
}

func (r *recording) Excuse(tap, why string) {
	r.update(func() {
		if tap != "" {
			r.excusedTaps = append(r.excusedTaps, tap)
		} else if r.excuse == "" {
			r.excuse = why
		}
	})
}

func (r *recording) Ended(ex *route.Exchange, err error) {
	r.update(func() {
		f, failed := errors.AsType[*route.Failure](err)
		switch {
		case r.result != nil:
			return
		case errors.Is(err, engine.Halted()) || err != nil && !failed:
			if r.haltedAt == "" && r.excuse == "" {
				r.excuse = "it was given up before it had finished"
			}
		case failed:
			r.failedAt = f.Step
		}
		r.result = engine.Detach(ex)
	})
}

func (r *recording) Stuck(ex *route.Exchange, err error) {
	first := false
	if r.update(func() { first, r.stuck = !r.stuck, true }); first {
		r.Ended(ex, err)
		r.release()
	}
}

func (r *recording) Effect(ex *route.Exchange, e private.Effect, do func() error) error {
	if ex.Stream() != nil {
		r.Excuse("", "its body is a stream")
	}
	o := &output{Effect: e, sent: engine.Detach(ex)}
	if r.rehearsed {
		return r.standIn(ex, o)
	}
	r.update(func() { r.outputs = append(r.outputs, o) })
	err := do()
	if errors.As(err, new(*route.Failure)) || errors.Is(err, engine.Halted()) { // a failure leads back into the live route
		r.Excuse("", "a route that it has called has failed")
		return err
	}
	reply := engine.Detach(ex)
	r.update(func() { o.reply, o.err = reply, err })
	return err
}

// standIn gives ex the reply that the live route has got. If there is none and ex needs one, its routing ends here.
func (r *recording) standIn(ex *route.Exchange, o *output) (err error) {
	err = engine.Halted()
	r.update(func() {
		if r.haltedAt != "" {
			return
		}
		live := r.replyTo(o)
		if live != nil || !o.Code { // Go code that has not run is no output
			r.outputs = append(r.outputs, o)
		}
		switch {
		case live != nil:
			live.taken, o.reply, err = true, live.reply, live.err
			live.replay(ex)
		case o.Replies && (!o.Last || o.Code):
			r.haltedAt = o.Step
		default:
			err = nil
		}
	})
	return err
}

// replyTo prefers the same request, since parallel steps have no order. An effect that has no target is matched by its step.
func (r *recording) replyTo(o *output) *output {
	fits := func(live *output) bool {
		return !live.taken && live.reply != nil && live.Tap == o.Tap && (live.Target == o.Target || live.Target == "" && live.Step == o.Step)
	}
	i := slices.IndexFunc(r.replies, func(live *output) bool {
		return fits(live) && slices.Equal(live.Options, o.Options) && live.sent != nil && live.sent.Text() == o.sent.Text()
	})
	if i < 0 {
		i = slices.IndexFunc(r.replies, fits)
	}
	if i < 0 {
		return nil
	}
	return r.replies[i]
}

// replay changes ex as the effect has changed the live message. What the two versions had made differently stays so.
func (o *output) replay(ex *route.Exchange) {
	before, after := o.sent, o.reply.Copy()
	if before == nil {
		before = route.NewExchange(nil)
	}
	if after.IsNull() != before.IsNull() || after.Text() != before.Text() {
		ex.TakeBody(after)
	}
	ex.RemoveHeaders(func(name string) bool { return before.Headers.Get(name) != nil && after.Headers.Get(name) == nil })
	for _, h := range after.Headers {
		if !reflect.DeepEqual(before.Headers.Get(h.Name), after.Headers.Get(h.Name)) {
			ex.Headers.Set(h.Name, h.Value)
		}
	}
	replayMap(ex.Properties(), before.Properties(), after.Properties())
	replayMap(ex.Variables(), before.Variables(), after.Variables())
	ex.Stopped = o.reply.Stopped
}

func replayMap(to, before, after map[string]any) {
	maps.DeleteFunc(to, func(name string, _ any) bool { return before[name] != nil && after[name] == nil })
	for name, value := range after {
		if !reflect.DeepEqual(before[name], value) {
			to[name] = value
		}
	}
}

// await closes the recording, once its message has finished or has had its time. Nothing changes it afterwards.
func (r *recording) await(ctx context.Context, late string) {
	select {
	case <-r.finished:
	default:
		ctx, cancel := context.WithDeadline(ctx, r.began.Add(patience))
		defer cancel()
		select {
		case <-r.finished:
		case <-ctx.Done():
		}
	}
	r.update(func() {
		if close(r.finished); r.failedAt == "" {
			r.excuse = late
		}
	})
	if r.result == nil && r.excuse == "" {
		r.excuse = "it was given up before it had finished"
	}
}

// lookUpSchemasIn lets the recorded messages be read by field, and redacted, if they have a schema.
func (r *recording) lookUpSchemasIn(s *route.Scope) {
	all := []*route.Exchange{r.input, r.result}
	for _, o := range r.outputs {
		all = append(all, o.sent, o.reply)
	}
	for _, ex := range all {
		if ex != nil {
			s.Adopt(ex)
		}
	}
}

// rehearse takes a message through a route of a sandbox.
func rehearse(ctx context.Context, sandbox *route.Engine, routeID, entry string, input *route.Exchange, replies []*output) *recording {
	r := newRecording(routeID, entry, input)
	r.rehearsed, r.replies = true, replies
	for _, o := range replies {
		o.taken = false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !engine.Rehearse(ctx, sandbox, routeID, entry, engine.Detach(input), r) {
		r.excuse = "the new version has no " + entry
		if entry == "" {
			r.excuse = "the new version has no route " + routeID
		}
		return r
	}
	r.await(ctx, "it has not finished in the shadow within "+patience.String())
	return r
}
