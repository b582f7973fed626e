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

// SagaHeader carries the ID of the saga that a message is in, also over a broker.
const SagaHeader = saga.Header

// Propagation says what a saga step does about the saga that a message is already in.
type Propagation string

// These are Camel's.
const (
	// Required joins the saga, or else begins one. It is the default.
	Required Propagation = "REQUIRED"
	// RequiresNew always begins one of its own.
	RequiresNew Propagation = "REQUIRES_NEW"
	// Mandatory joins it, or else fails.
	Mandatory Propagation = "MANDATORY"
	// Supports joins it, or else just runs the steps.
	Supports Propagation = "SUPPORTS"
	// NotSupported runs the steps outside it.
	NotSupported Propagation = "NOT_SUPPORTED"
	// Never fails if there is one.
	Never Propagation = "NEVER"
)

// SagaOptions configures a [Saga].
type SagaOptions struct {
	// Compensation is the URI that undoes the steps, and Completion the one that confirms them. Either may be empty. They get
	// an exchange with no body, whose headers are [SagaHeader] and the options.
	Compensation, Completion string
	// Options are evaluated before the steps, and stored with the saga.
	Options map[string]route.Expression
	// Timeout, unless it is 0, cuts the steps off and compensates the saga if that has not ended by then.
	Timeout     time.Duration
	Propagation Propagation
	// Manual leaves a saga that this step begins open, until a message in it is sent to saga:complete or saga:compensate.
	Manual bool
}

// Saga runs steps as a part of a saga, which is kept in the state layer. to returns the step that sends to one of its URIs.
//
// The step that began the saga ends it. If its steps pass, each participant's completion runs. If they fail, time out, end
// in a dead letter or are cut off by a crash, each compensation runs, also that of the participant which failed. Both run in
// the reverse order of joining, and are retried until they pass. One that has passed runs again only after a crash.
func Saga(s *route.Scope, o SagaOptions, steps route.Processor, to func(role, uri string) route.Processor) (route.Processor, error) {
	c := saga.Config{
		Name: "saga", Ends: map[saga.Outcome]route.Processor{}, Options: o.Options, Propagation: string(cmp.Or(o.Propagation, Required)),
		Manual: o.Manual, Timeout: o.Timeout, Steps: steps,
	}
	end := func(outcome saga.Outcome, role, uri string) {
		if u, _ := route.ParseURI(uri); uri != "" { // to reports any mistake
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
		err = errors.Join(err, fmt.Errorf("saga: with %s it never begins a saga, so it has no completion mode", o.Propagation))
	case (o.Propagation == NotSupported || o.Propagation == Never) && len(c.Ends)+len(o.Options)+int(o.Timeout) > 0:
		err = errors.Join(err, fmt.Errorf("saga: with %s it is never part of a saga, so it has no endpoints, options or timeout", o.Propagation))
	}
	return p, err
}
