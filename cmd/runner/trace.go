package runner

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// A stepTrace implements sakia run --trace. It prints each step of each message, and what the step changed. Messages
// are processed concurrently, so each line starts with its message's number.
type stepTrace struct {
	out io.Writer

	mu       sync.Mutex
	numbers  map[string]int // by origin
	count    int
	seen     map[*route.Exchange]*sighting
	lastLine string
}

// A sighting is a snapshot of an exchange as it was last printed, with one value for each header, property, variable
// and field of the body.
type sighting struct {
	parts map[string]string
	steps int // how many nested steps the exchange is in
}

const (
	// remembered limits how many messages a trace keeps track of. A message that has been forgotten is printed in full
	// again.
	remembered           = 10_000
	mostChanges, longest = 20, 200
)

func newStepTrace(out io.Writer) *stepTrace {
	return &stepTrace{out: out, numbers: map[string]int{}, seen: map[*route.Exchange]*sighting{}}
}

func (t *stepTrace) follow(step string, ex *route.Exchange) func(error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.seen)+len(t.numbers) > remembered {
		t.numbers, t.seen = map[string]int{}, map[*route.Exchange]*sighting{}
	}
	origin := ex.Origin.Lane + ex.Origin.Time.String()
	if t.numbers[origin] == 0 {
		t.count++
		t.numbers[origin] = t.count
	}
	s := cmp.Or(t.seen[ex], &sighting{})
	label := fmt.Sprintf("#%d %s", t.numbers[origin], cmp.Or(ex.Scope().Tap(), ex.RouteID()))
	heading := label + "  " + strings.Repeat("  ", s.steps) + styled(t.out, bold, shown.Printable(step))
	t.seen[ex], s.steps = s, s.steps+1
	t.print(heading, label, s.changes(ex))
	return func(err error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		s.steps--
		lines := s.changes(ex)
		if err != nil {
			lines = append(lines, "! "+route.Cause(err).Error())
		} else if ex.Stopped && s.steps == 0 {
			lines = append(lines, "stopped")
		}
		if lines != nil && t.lastLine == heading {
			t.print("", label, lines)
		} else if lines != nil {
			t.print(heading+styled(t.out, faint, " (end)"), label, lines)
		}
	}
}

func (t *stepTrace) print(heading, label string, lines []string) {
	var text strings.Builder
	if t.lastLine = heading; heading != "" {
		text.WriteString(heading + "\n")
	}
	for _, line := range lines {
		style := map[byte]string{'+': green, '-': red, '~': yellow, '!': red}[line[0]]
		text.WriteString(label + "      " + styled(t.out, cmp.Or(style, faint), shown.Printable(line)) + "\n")
	}
	fmt.Fprint(t.out, text.String())
}

// changes returns a line for each part of ex that differs from the snapshot, and updates the snapshot.
func (s *sighting) changes(ex *route.Exchange) (lines []string) {
	now := partsOf(ex)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if before, had := s.parts[name]; !had {
			lines = append(lines, "+ "+name+": "+shorten(now[name]))
		} else if before != now[name] {
			lines = append(lines, "~ "+name+": "+shorten(before)+" → "+shorten(now[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.parts)) {
		if _, has := now[name]; !has {
			lines = append(lines, "- "+name)
		}
	}
	if s.parts = now; len(lines) > mostChanges {
		lines = append(lines[:mostChanges], fmt.Sprint("and ", len(lines)-mostChanges, " more"))
	}
	return lines
}

func shorten(text string) string {
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + fmt.Sprintf("… (%d bytes)", len(text))
	}
	return text
}

var secretName = regexp.MustCompile(`(?i)authorization|cookie|passw|secret|token|api.?key`)

func partsOf(ex *route.Exchange) map[string]string {
	parts := map[string]string{}
	add := func(kind, name string, v any) {
		if parts[kind+name] = route.Text(v); secretName.MatchString(name) {
			parts[kind+name] = "***"
		}
	}
	for _, h := range ex.Headers {
		add("header ", h.Name, h.Value)
	}
	for name, v := range ex.Properties() {
		if !strings.HasPrefix(name, "Camel") && !strings.HasPrefix(name, "Sakia") { // skip the patterns' internal bookkeeping
			add("property ", name, v)
		}
	}
	for name, v := range ex.Variables() {
		add("variable ", name, v)
	}
	if ex.Stream() != nil {
		parts["body"] = "(a stream)"
	} else if text := ex.Readable().Text(); !ex.IsNull() {
		if root, err := jsondoc.Parse(text, ex.Limits().Depth); err == nil {
			flatten(parts, "body", root)
		} else {
			parts["body"] = text
		}
	}
	return parts
}

func flatten(parts map[string]string, path string, v jsondoc.Value) {
	count := 0
	for child := range v.Children() {
		flatten(parts, path+"."+cmp.Or(child.Key(), strconv.Itoa(count)), child)
		count++
	}
	if count == 0 {
		parts[path] = v.Raw()
	}
}
