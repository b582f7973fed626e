package runner

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// A notation is the syntax of one diagram language. Its format strings take node IDs first, and then a quoted label.
type notation struct {
	begin, end, group, endGroup, step, channel, arrow, dashed string
	quote                                                     func(string) string
}

var notations = map[string]notation{
	"mermaid": {
		begin: "flowchart LR\n", group: "  subgraph %s [%s]\n", endGroup: "  end\n", step: "    %s[%s]\n", channel: "  %s([%s])\n",
		arrow: "  %s -->|%[3]s| %[2]s\n", dashed: "  %s -.->|%[3]s| %[2]s\n",
		quote: func(text string) string {
			return `"` + strings.NewReplacer("#", "#35;", `"`, "#34;", "<", "#60;", ">", "#62;", "&", "#38;", "`", "#96;", "%", "#37;", "$", "#36;").Replace(shown.Printable(text)) + `"`
		},
	},
	"dot": {
		begin: "digraph sakia {\n  rankdir=LR\n", end: "}\n", group: "  subgraph cluster_%s {\n    label=%s\n", endGroup: "  }\n",
		step: "    %s [shape=box label=%s]\n", channel: "  %s [label=%s]\n", arrow: "  %s -> %s [label=%s]\n", dashed: "  %s -> %s [style=dashed label=%s]\n",
		quote: func(text string) string {
			return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace(shown.Printable(text)) + `"`
		},
	},
}

func (r Runner) graphCommand() *cobra.Command {
	s := &survey{loading: loading{Runner: r}}
	var format string
	cmd := s.attach(&cobra.Command{
		Use:     "graph [FILE|DIR...]",
		Short:   "Print the routes and their taps as a diagram",
		Long:    graphHelp,
		Example: "  sakia graph routes/\n  sakia graph routes/ --format dot | dot -Tsvg > routes.svg",
		RunE: func(cmd *cobra.Command, paths []string) error {
			n, ok := notations[strings.ToLower(format)]
			if !ok {
				return fmt.Errorf("--format is %q; use mermaid or dot", format)
			}
			routes, _, err := s.take(cmd, paths)
			if err == nil {
				(&diagram{notation: n, out: cmd.OutOrStdout()}).draw(routes)
			}
			return err
		},
	})
	cmd.Flags().StringVar(&format, "format", "mermaid", "diagram language: mermaid, or dot for Graphviz")
	return cmd
}

type diagram struct {
	notation
	out      io.Writer
	route    string
	channels []string
	arrows   strings.Builder // written last, because an arrow would place a channel inside the first route that uses it
}

// An exit is a node from which an arrow leads to the next step, with that arrow's label and style.
type exit struct {
	id, label string
	dashed    bool
}

func (d *diagram) draw(routes []route.RouteStatus) {
	_, _ = io.WriteString(d.out, d.begin)
	for i, r := range routes {
		d.route = fmt.Sprint("r", i)
		fmt.Fprintf(d.out, d.group, d.route, d.quote(r.ID))
		d.steps(r.Steps, []exit{{id: d.channelID(r.Source)}})
		for _, rule := range r.Rules {
			d.steps(rule.Steps, []exit{{d.route + "s0", rule.Label, true}})
		}
		_, _ = io.WriteString(d.out, d.endGroup)
	}
	for _, name := range d.channels {
		fmt.Fprintf(d.out, d.channel, d.channelID(name), d.quote(name))
	}
	_, _ = io.WriteString(d.out, strings.NewReplacer(`|""|`, "", ` [label=""]`, "").Replace(d.arrows.String())+d.end)
}

func (d *diagram) channelID(name string) string {
	if !slices.Contains(d.channels, name) {
		d.channels = append(d.channels, name)
	}
	return fmt.Sprint("c", slices.Index(d.channels, name))
}

func (d *diagram) join(from []exit, to string) {
	for _, e := range from {
		fmt.Fprintf(&d.arrows, map[bool]string{false: d.arrow, true: d.dashed}[e.dashed], e.id, to, d.quote(e.label))
	}
}

// steps draws a sequence of steps, connects the first one to from, and returns the exits of the last one.
func (d *diagram) steps(steps []route.StepStatus, from []exit) []exit {
	for _, s := range steps {
		id, name := fmt.Sprint(d.route, "s", s.Number), s.Name
		if s.Tap != "" {
			name = "wireTap " + s.Tap
		}
		fmt.Fprintf(d.out, d.step, id, d.quote(fmt.Sprintf("%d: %s", s.Number, name)))
		d.join(from, id)
		own := []exit{{id: id}}
		from = own
		var ends []exit
		for _, b := range s.Branches {
			ends = append(ends, d.steps(b.Steps, []exit{{id, b.Label, s.Tap != ""}})...)
		}
		if s.Tap != "" { // the copy goes to the observer, while the original continues from the tap itself
			own = slices.Clone(ends)
			if len(own) == 0 {
				own = []exit{{id, "copy", true}}
			}
		} else if len(ends) > 0 {
			from = ends
		}
		for _, to := range s.Sends {
			d.join(own, d.channelID(to))
		}
	}
	return from
}
