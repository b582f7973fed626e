package processors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/saga"
	"github.com/sakia-go/sakia/route"
)

// SagaHeader is the header that carries the ID of a message's saga. It is also sent over brokers.
const SagaHeader = saga.Header

// Propagation says how a saga step treats a saga that the message is already part of.
type Propagation string

// The propagation modes are the same as Camel's.
const (
	// Required joins the current saga, or begins one if there is none. It is the default.
	Required Propagation = "REQUIRED"
	// RequiresNew always begins a new saga.
	RequiresNew Propagation = "REQUIRES_NEW"
	// Mandatory joins the current saga, and fails if there is none.
	Mandatory Propagation = "MANDATORY"
	// Supports joins the current saga, and runs the steps without a saga if there is none.
	Supports Propagation = "SUPPORTS"
	// NotSupported runs the steps outside the current saga.
	NotSupported Propagation = "NOT_SUPPORTED"
	// Never fails if the message is part of a saga.
	Never Propagation = "NEVER"
)

// SagaOptions configures a [Saga].
type SagaOptions struct {
	// Compensation is the URI of the endpoint that undoes the steps, and Completion is the URI of the endpoint that
	// confirms them. Either may be empty. Each receives an exchange with no body, whose headers are [SagaHeader] and
	// the values of Options.
	Compensation, Completion string
	// Options are evaluated before the steps, and stored with the saga.
	Options map[string]route.Expression
	// Timeout, if not 0, cancels the steps and compensates the saga if the saga has not ended by then.
	Timeout     time.Duration
	Propagation Propagation
	// Manual keeps a saga that this step begins open until one of its messages is sent to saga:complete or
	// saga:compensate.
	Manual bool
}

// Saga runs steps as a participant in a saga, which is stored in the state layer. The function to returns the step that
// sends to the compensation or completion URI.
//
// The step that began the saga also ends it. If its steps succeed, each participant's completion runs. If they fail,
// time out, end in a dead letter or are interrupted by a crash, each participant's compensation runs, including that of
// the participant that failed. Completions and compensations run in the reverse order of joining, and each is retried
// until it succeeds. One that has succeeded runs again only after a crash.
func Saga(s *route.Scope, o SagaOptions, steps route.Processor, to func(role, uri string) route.Processor) (route.Processor, error) {
	c := saga.Config{
		Name: "saga", Ends: map[saga.Outcome]route.Processor{}, Options: o.Options, Propagation: string(cmp.Or(o.Propagation, Required)),
		Manual: o.Manual, Timeout: o.Timeout, Steps: steps,
	}
	end := func(outcome saga.Outcome, role, uri string) {
		if u, _ := route.ParseURI(uri); uri != "" { // the function to reports an invalid URI
			c.Ends[outcome], c.Name = to(role, uri), c.Name+" "+s.Label(u)
		}
	}
	end(saga.Compensate, "compensation", o.Compensation)
	end(saga.Complete, "completion", o.Completion)
	p, err := saga.NewStep(s, c)
	switch all := []string{"REQUIRED", "REQUIRES_NEW", "MANDATORY", "SUPPORTS", "NOT_SUPPORTED", "NEVER"}; {
	case !slices.Contains(all, c.Propagation):
		err = errors.Join(err, fmt.Errorf("saga: propagation is %q; use %s", c.Propagation, option.OneOf(all)))
	case o.Timeout < 0:
		err = errors.Join(err, errors.New("saga: the timeout is negative"))
	case o.Manual && o.Propagation != RequiresNew && c.Propagation != string(Required):
		err = errors.Join(err, fmt.Errorf("saga: with propagation %s the step never begins a saga, so it has no completion mode", o.Propagation))
	case (o.Propagation == NotSupported || o.Propagation == Never) && len(c.Ends)+len(o.Options)+int(o.Timeout) > 0:
		err = errors.Join(err, fmt.Errorf("saga: with propagation %s the step is never part of a saga, so it cannot have endpoints, options or a timeout", o.Propagation))
	}
	return p, err
}
