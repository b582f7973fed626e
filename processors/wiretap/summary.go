package wiretap

import (
	"context"
	"slices"

	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/route"
)

// Summary is the copy mode in which the observer gets figures by window, in the place of the messages.
// It sees the copies after redaction, and the tap's steps get the summaries. A copy counts as
// delivered once it is noted in the state layer.
func Summary(s monitor.Summary) Option { return optionFunc(func(c *config) { c.summary = &s }) }

// summarise returns the steps for a copy, given those for a summary.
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
