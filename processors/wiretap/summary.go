package wiretap

import (
	"context"
	"slices"

	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/route"
)

// Summary makes the tap send statistics for each time window instead of the messages. The statistics are computed from
// the redacted copies, and the tap's steps receive the summaries. A copy counts as delivered once it is recorded in the
// state layer.
func Summary(s monitor.Summary) Option { return optionFunc(func(c *config) { c.summary = &s }) }

// summarise returns the steps that each copy takes in summary mode. The given steps are run on each summary.
func (t *tap) summarise(s *route.Scope, steps []route.Step) ([]route.Step, error) {
	sign := route.Step{Name: "metadata", Processor: route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		if ex.Origin.Hops = 1; t.metadata != NoMetadata {
			t.sign(ex, s.Now())
		}
		return nil
	})}
	o := *t.summary
	o.Name = t.scope.Tap()
	p, err := o.Build(s.ForCopies(t.scope, t.onError), s.Sequence(slices.Insert(steps, 0, sign)...))
	return []route.Step{{Name: "summary", Processor: p}}, err
}
