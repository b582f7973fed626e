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

// timeout is how long a message gets to finish, in either version.
const timeout = 10 * time.Second

// An output is one side effect of a message, such as a send.
type output struct {
	private.Effect
	sent *route.Exchange
	// reply is the message after the effect. It is nil if the effect was not performed, or has not finished.
	reply *route.Exchange
	err   error
	taken bool // the other version has used this reply
}

// A recording captures what one message does in one version of a route. It implements [private.Witness], through which
// the engine reports the message's side effects and result.
type recording struct {
	routeID, entry string
	input          *route.Exchange
	began          time.Time
	// rehearsed is true if the message runs in a sandbox. replies then contains the recorded effects, if any, that
	// supply its replies.
	rehearsed bool
	replies   []*output
	finished  chan struct{}

	mu      sync.Mutex
	holds   int
	outputs []*output
	result  *route.Exchange // nil until the routing has ended
	// failedAt names the step that failed. haltedAt names the step at which routing stopped for lack of a reply.
	failedAt, haltedAt string
	excuse             string // if set, why the message cannot be compared
	stuck              bool   // it is being retried, so later steps such as onCompletion have not run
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
	if errors.As(err, new(*route.Failure)) || errors.Is(err, engine.Halted()) { // a Failure refers to the live route, so a sandbox must not get it
		r.Excuse("", "a route that it has called has failed")
		return err
	}
	reply := engine.Detach(ex)
	r.update(func() { o.reply, o.err = reply, err })
	return err
}

// standIn simulates an effect in a sandbox, by giving ex the reply that the live route received. If the step needs a
// reply and there is none, routing of ex stops here.
func (r *recording) standIn(ex *route.Exchange, o *output) (err error) {
	err = engine.Halted()
	r.update(func() {
		if r.haltedAt != "" {
			return
		}
		live := r.replyTo(o)
		if live != nil || !o.Code { // skipped Go code does not count as an output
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

// replyTo finds the recorded effect that supplies the reply to o. It prefers an identical request, since parallel steps
// are unordered. An effect that has no target is matched by its step.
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

// replay applies to ex the changes that the effect made to the live message. It leaves everything else alone, so
// earlier differences between the two versions remain.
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

// await waits until the message finishes or times out, and then closes the recording to further changes. After a
// timeout, late is the reason why the message is not compared.
func (r *recording) await(ctx context.Context, late string) {
	select {
	case <-r.finished:
	default:
		ctx, cancel := context.WithDeadline(ctx, r.began.Add(timeout))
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

// lookUpSchemasIn gives the recorded messages access to the schemas of s, so that a message with a schema can be
// compared by field and redacted.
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

// rehearse runs a message through a route in a sandbox, and returns its recording.
func rehearse(ctx context.Context, sandbox *route.Engine, routeID, entry string, input *route.Exchange, replies []*output) *recording {
	r := newRecording(routeID, entry, input)
	r.rehearsed, r.replies = true, replies
	for _, o := range replies {
		o.taken = false
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if !engine.Rehearse(ctx, sandbox, routeID, entry, engine.Detach(input), r) {
		r.excuse = "the new version has no " + entry
		if entry == "" {
			r.excuse = "the new version has no route " + routeID
		}
		return r
	}
	r.await(ctx, "it has not finished in the shadow within "+timeout.String())
	return r
}
