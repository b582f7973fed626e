package migrate

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// Verdict says what a route needs in order to run. A higher value means more work.
type Verdict int

// The verdicts.
const (
	AsItIs Verdict = iota
	WithDifferences
	NeedsGo
	Blocked
)

// Tally counts the routes with each verdict. It also counts the errors outside any route (Mistakes) and the files with
// routes in Camel's Java DSL (Builders).
type Tally struct {
	Routes             [Blocked + 1]int
	Mistakes, Builders int
}

func (t Tally) String() string {
	text := fmt.Sprintf("Routes that run as they are: %d, with differences: %d, with Go functions: %d, not yet: %d.", t.Routes[AsItIs], t.Routes[WithDifferences], t.Routes[NeedsGo], t.Routes[Blocked])
	if t.Mistakes > 0 {
		text += fmt.Sprintf("\nErrors outside the routes: %d. None of a project's routes can run until these are fixed.", t.Mistakes)
	}
	if t.Builders > 0 {
		text += fmt.Sprintf("\nFiles with routes in Java, which are not read: %d.", t.Builders)
	}
	return text + "\nFor every route: Sakia retries an unhandled failure, whereas Camel logs it and continues. docs/camel.md lists all the differences."
}

func nameOf(e routefile.Entry) string { return option.CamelCase(e.Key.Value) }

func isRoute(e routefile.Entry) bool {
	return slices.Contains([]string{"route", "from", "rest", "templatedRoute", "tap"}, nameOf(e))
}

func isRule(e routefile.Entry) bool {
	return nameOf(e) == "errorHandler" || strings.HasPrefix(nameOf(e), "on") || strings.HasPrefix(nameOf(e), "intercept")
}

// sourceOf returns the value of a route's from key.
func sourceOf(e routefile.Entry) *yaml.Node {
	if nameOf(e) == "from" {
		return e.Value
	}
	return routefile.Get(e.Value, "from")
}

// configurationsOf returns the routeConfigurations that apply to a route.
func (m *Migration) configurationsOf(r routefile.Entry) (all []routefile.Entry) {
	var patterns []string
	for _, item := range routefile.Items(routefile.Get(r.Value, "routeConfigurationId")) {
		for pattern := range strings.SplitSeq(item.Value, ",") {
			patterns = append(patterns, strings.TrimSpace(pattern))
		}
	}
	for _, e := range m.shared {
		if nameOf(e) == "routeConfiguration" && routefile.Configures(routefile.Value(e.Value, "id"), patterns) {
			all = append(all, e)
		}
	}
	return all
}

// partsOf returns a route's entry, followed by the rules, templates and Kamelets that the route uses.
func (m *Migration) partsOf(r routefile.Entry) []routefile.Entry {
	parts, templates := append([]routefile.Entry{r}, m.configurationsOf(r)...), []string{routefile.Value(r.Value, "routeTemplateRef")}
	for n := range nodesOf(r.Value) {
		id, _, _ := strings.Cut(strings.NewReplacer("?", "/").Replace(strings.TrimPrefix(n.Value, "kamelet:")), "/")
		templates = append(templates, id)
	}
	for _, e := range m.shared {
		id := map[string]string{"routeTemplate": routefile.Value(e.Value, "id"), "Kamelet": routefile.Value(e.Value, "metadata", "name")}[nameOf(e)]
		if isRule(e) && e.Scope == r.Scope || id != "" && slices.Contains(templates, id) {
			parts = append(parts, e)
		}
	}
	return parts
}

func nodesOf(n *yaml.Node) func(func(*yaml.Node) bool) {
	return func(yield func(*yaml.Node) bool) {
		var walk func(*yaml.Node) bool
		walk = func(n *yaml.Node) bool {
			return yield(n) && !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !walk(child) })
		}
		walk(n)
	}
}

// titleOf names a route for the report: by its ID if it has one, and otherwise by its source URI without options.
func titleOf(e routefile.Entry) string {
	from := sourceOf(e)
	u, err := route.ParseURI(cmp.Or(routefile.Value(from, "uri"), routefile.Value(from)))
	switch id := cmp.Or(routefile.Value(e.Value, "routeId"), routefile.Value(e.Value, "id")); {
	case id != "" && nameOf(e) != "from":
		return nameOf(e) + " " + id
	case err == nil:
		return "route from " + strings.TrimSuffix(u.String(), ":")
	}
	return strings.TrimSpace(nameOf(e) + " " + routefile.Value(e.Value, "path") + routefile.Value(e.Value, "routeTemplateRef"))
}

// Report writes the verdict on each route with its reasons, and adds to the tally.
func (m *Migration) Report(out io.Writer, t *Tally) {
	say := func(heading string, lines []string) {
		fmt.Fprintln(out, shown.Printable(heading))
		for _, line := range lines {
			fmt.Fprintln(out, "  - "+shown.Printable(line))
		}
	}
	told := map[string]bool{}
	for _, r := range m.Entries {
		usedByProperties := nameOf(r) == "routeTemplate" && slices.ContainsFunc(m.Properties, func(p routefile.Property) bool {
			return strings.HasPrefix(option.CamelCase(p.Name), "camel.routeTemplate.") && p.Value == routefile.Value(r.Value, "id")
		})
		if !isRoute(r) && !usedByProperties {
			continue
		}
		places, nodes := map[string]bool{}, map[*yaml.Node]bool{}
		var differences []string
		for _, part := range m.partsOf(r) {
			places[routefile.Place(part.File, part.Key)], differences = true, append(differences, m.differences(nameOf(part), part.Value)...)
			for n := range nodesOf(part.Value) {
				places[routefile.Place(part.File, n)], nodes[n] = true, true
			}
		}
		own := func(findings []string) []string {
			return slices.DeleteFunc(slices.Clone(findings), func(finding string) bool {
				place, _, _ := strings.Cut(finding, ": ")
				told[finding] = told[finding] || places[place]
				return !places[place]
			})
		}
		var needs []string
		for _, f := range m.functions {
			if !f.provided && slices.ContainsFunc(f.uses, func(n *yaml.Node) bool { return nodes[n] }) {
				needs = append(needs, f.signature()+", to replace "+f.origin)
			}
		}
		mistakes, verdict := own(m.mistakes), AsItIs
		differences = append(own(m.warnings), slices.Compact(slices.Sorted(slices.Values(differences)))...)
		for v, reasons := range [][]string{nil, differences, needs, mistakes} {
			if len(reasons) > 0 {
				verdict = Verdict(v)
			}
		}
		t.Routes[verdict]++
		words := []string{"runs as it is", "runs with these differences", either(len(needs) == 1, "needs this Go function", "needs these Go functions"), "does not run yet"}
		say(fmt.Sprintf("%s:%d: %s %s", r.File, r.Key.Line, titleOf(r), words[verdict]), slices.Concat(mistakes, needs, differences))
	}
	rest := func(findings []string) []string {
		return slices.DeleteFunc(slices.Clone(findings), func(finding string) bool { return told[finding] })
	}
	if mistakes := rest(m.mistakes); len(mistakes) > 0 {
		t.Mistakes += len(mistakes)
		say(m.Dir+": these errors are outside the routes, and prevent all of them from running", mistakes)
	}
	if warnings := rest(m.warnings); len(warnings) > 0 {
		say(m.Dir+": these differences are outside the routes", warnings)
	}
	if builders := m.java.builders(); len(builders) > 0 {
		t.Builders += len(builders)
		say(m.Dir+": these files have routes in Java, which are not read; write them with package dsl, or have Camel dump them with camel.main.dumpRoutes=xml", builders)
	}
}
