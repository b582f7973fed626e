package route

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/internal/errs"
)

// These limits keep a forgotten live tap from running for ever, and many live taps from slowing a route.
const (
	longestAttachment = 24 * time.Hour
	mostAttachments   = 16
)

// Attachment describes a live tap.
type Attachment struct {
	// Target is ROUTE, or ROUTE/STEP with the step's name or number. The tap copies the messages that enter there.
	Target string
	// For is how long the tap lasts, up to 24 hours.
	For time.Duration
	// When, if set, is a condition in the expr language that selects the messages to copy.
	When string
	// Redact, unless it is nil, is applied to each copy. If RedactFirst is set, When sees only the redacted copy, so
	// that the condition cannot be used to guess redacted values.
	Redact      Processor
	RedactFirst bool
	// Copies are sent to the URI To. If To is empty, they are passed to Observer.
	To       string
	Observer Processor
}

// Attached is a live tap.
type Attached struct {
	ID string
	// Ended receives the tap's final ledger once the tap has been removed.
	Ended <-chan Ledger
	// Failures returns the number of copies for which the condition or the redaction failed, and the last error.
	Failures func() (n int64, last error)
}

// Attach adds a best-effort tap to a running route of this process. The tap lasts until it expires or is disabled, or
// ctx is done. The route pays only for making the copy, since the condition and the redaction run on the tap's own
// lane.
func (e *Engine) Attach(ctx context.Context, who string, a Attachment) (Attached, error) {
	e.mu.Lock()
	n, err := e.step(a.Target)
	e.mu.Unlock()
	if err != nil {
		return Attached{}, err
	}
	info := TapInfo{ID: "live-" + strings.ToLower(rand.Text()[:6]), Owner: who, Destination: "the caller", Expires: time.Now().Add(a.For), When: a.When}
	steps, err := a.steps(n.route.tools, &info)
	if err == nil && a.To != "" {
		var u URI
		if u, err = ParseURI(a.To); err == nil {
			a.Observer, err = e.Scope().To(u)
			info.Destination = u.String()
		}
	}
	if err != nil {
		return Attached{}, errs.Invalid(err)
	}
	failures := countFailures(steps)
	what := fmt.Sprintf("%s, %s, to %s, for %v", info.ID, exposure(a.Redact), info.Destination, a.For)
	if a.When != "" {
		what += ", when " + a.When
	}
	var t *tap
	lasts, detach := context.WithDeadline(ctx, info.Expires)
	if err := e.audit.Attempt(ctx, who, Command{Action: "attach", Target: a.Target, Value: what}, func() (err error) {
		t, err = e.attach(a.Target, info, a.Observer, steps, detach)
		return err
	}); err != nil {
		detach()
		return Attached{}, err
	}
	ended := make(chan Ledger, 1)
	go func() {
		defer e.attached.End()
		defer context.AfterFunc(e.host.Intake, detach)()
		<-lasts.Done()
		ended <- e.detach(t)
	}()
	return Attached{t.ID, ended, failures}, nil
}

// step returns the node that target names. The caller holds e.mu.
func (e *Engine) step(target string) (*node, error) {
	found, err := e.graph.Step(target)
	if err != nil {
		return nil, err
	}
	return e.routes[found.Route.ID].nodes[found.Number], nil
}

// countFailures wraps the steps to count their failures, and returns the function for [Attached.Failures].
func countFailures(steps []Step) func() (int64, error) {
	var count atomic.Int64
	var last atomic.Pointer[error]
	for i, step := range steps {
		steps[i].Processor = ProcessorFunc(func(ctx context.Context, cp *Exchange) error {
			err := Try(ctx, step.Processor, cp)
			if err != nil && !Abandoned(ctx, err) {
				last.Store(&err)
				count.Add(1)
			}
			return err
		})
	}
	return func() (int64, error) { return count.Load(), *cmp.Or(last.Load(), new(error)) }
}

func (a Attachment) steps(tools Tools, info *TapInfo) (steps []Step, err error) {
	if a.For <= 0 || a.For > longestAttachment {
		return nil, fmt.Errorf("a live tap needs a duration above 0 and at most %v", longestAttachment)
	} else if a.To == "" && a.Observer == nil {
		return nil, errors.New("a live tap needs a destination")
	}
	var when Expression
	if a.When != "" {
		when, err = tools.Expr(a.When)
	}
	steps = []Step{{Name: "when", Processor: ProcessorFunc(func(ctx context.Context, cp *Exchange) (err error) {
		if match := when == nil; !match {
			match, err = Match(ctx, when, cp)
			cp.Stopped = !match
		}
		return err
	})}}
	if a.Redact != nil {
		info.Redaction = Text(a.Redact)
		steps = append(steps, Step{Name: "redact", Processor: ProcessorFunc(func(ctx context.Context, cp *Exchange) error {
			cp.Forget()
			return a.Redact.Process(ctx, cp)
		})})
	}
	if a.RedactFirst {
		slices.Reverse(steps)
	}
	return steps, err
}

func (e *Engine) attach(target string, info TapInfo, observer Processor, steps []Step, detach func()) (*tap, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	n, err := e.step(target) // look it up again, since the route may have been replaced
	switch {
	case err != nil:
		return nil, err
	case e.host.Intake.Err() != nil:
		return nil, errors.New("the engine is stopping")
	case len(e.liveTaps) >= mostAttachments:
		return nil, errs.Invalid(fmt.Errorf("there are %d live taps already", len(e.liveTaps)))
	}
	// A separate node keeps the tap out of the diagram, and keeps its failures out of the step's count.
	s := &Scope{engine: e, side: e.main, route: n.route, node: n.route.newNode(n.Number, "", "")}
	p, err := n.route.tools.Tap(s, info, observer, steps)
	if err != nil {
		return nil, err
	}
	t := e.liveTaps[len(e.liveTaps)-1]
	t.live, t.detach, t.on = p, detach, n
	t.Live, t.When, t.Redaction, t.Expires = true, info.When, info.Redaction, info.Expires
	e.attached.Begin()
	e.reattach(n)
	return t, nil
}

// reattach updates n's list of live taps. The caller holds e.mu.
func (e *Engine) reattach(n *node) {
	if taps := slices.DeleteFunc(slices.Clone(e.liveTaps), func(t *tap) bool { return t.on == nil || t.on.attached != n.attached }); len(taps) > 0 {
		n.attached.Store(&taps)
	} else {
		n.attached.Store(nil)
	}
}

// detachFrom ends the live taps on the steps of an old version that its successor does not have. successor is nil if
// the route was removed.
func (e *Engine) detachFrom(old, successor *runningRoute) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range e.liveTaps {
		has := func(r *runningRoute) bool {
			return r != nil && t.on != nil && slices.ContainsFunc(r.nodes, func(n *node) bool { return n.attached == t.on.attached })
		}
		if has(old) && !has(successor) {
			t.detach()
		}
	}
}

func (e *Engine) detach(t *tap) Ledger {
	e.mu.Lock()
	n := t.on
	t.on = nil
	e.reattach(n)
	e.mu.Unlock()
	draining, cancel := context.WithTimeout(e.host.Work, closingGrace)
	defer cancel()
	for more := true; more && t.Accountant.Ledger().Pending > 0; {
		more = backoff.Sleep(draining, 10*time.Millisecond) == nil
	}
	e.mu.Lock()
	e.liveTaps = slices.DeleteFunc(e.liveTaps, func(other *tap) bool { return other == t })
	e.mu.Unlock()
	t.close(true)
	return t.Accountant.Ledger()
}
