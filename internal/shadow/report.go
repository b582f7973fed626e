package shadow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// Report is what a shadow has found so far. All message content in it is redacted.
type Report struct {
	// File is the new version's file name, as the operator gave it.
	File    string    `json:"file"`
	Who     string    `json:"who"`
	Routes  []string  `json:"routes"`
	Started time.Time `json:"started"`
	// Store names the store whose messages are compared, or is "" for live traffic.
	Store string `json:"store,omitempty"`
	// Ended is the reason why the shadow ended, or is empty while it runs.
	Ended string `json:"ended,omitempty"`
	// Counts covers the messages that entered the routes. Later covers the messages that came out of the routes' spools
	// and aggregates.
	Counts
	Later Counts `json:"later,omitzero"`
	// Differences is sorted with the most frequent first. One message may count in several differences.
	Differences []Difference `json:"differences"`
	// Reasons counts the messages that were not compared, by reason. Ignored counts, for each ignore pattern, the
	// messages in which a matching field differed.
	Reasons map[string]int64 `json:"reasons"`
	Ignored map[string]int64 `json:"ignored"`
	// Notes describe what the shadow cannot test.
	Notes []string `json:"notes,omitempty"`
}

// Counts counts each message exactly once. Skipped counts the messages that arrived while the shadow's queue was full.
type Counts struct {
	Same        int64 `json:"same"`
	Different   int64 `json:"different"`
	NotCompared int64 `json:"not_compared"`
	Skipped     int64 `json:"skipped"`
}

func (c Counts) String() string {
	return fmt.Sprintf("%d the same, %d different, %d not compared, %d skipped", c.Same, c.Different, c.NotCompared, c.Skipped)
}

// counts returns the counters for messages that start at entry. The caller must hold s.mu.
func (s *Shadow) counts(entry string) *Counts {
	if entry != "" {
		return &s.report.Later
	}
	return &s.report.Counts
}

func (s *Shadow) skip(entry string) {
	if entry != "" {
		s.skippedLater.Add(1)
	} else {
		s.skipped.Add(1)
	}
}

// Difference is a group of messages for which the two versions differ in the same way.
type Difference struct {
	// Number stays the same while the shadow runs.
	Number int    `json:"number"`
	Kind   Kind   `json:"kind"`
	Route  string `json:"route"`
	Step   string `json:"step"`
	// What names the field, or says how the destination or the failure differs.
	What     string `json:"what"`
	Messages int64  `json:"messages"`
	// Live and Shadow are the field's redacted values in the group's first message.
	Live   string `json:"live,omitempty"`
	Shadow string `json:"shadow,omitempty"`

	example *Trial // nil if the message cannot be redacted
}

type groupKey struct {
	kind              Kind
	route, step, what string
}

// mostGroups limits the size of a report. Any further differences are counted together in one group, "others".
const mostGroups = 200

// count compares the two recordings of one message, and adds the result to the report. Only one goroutine may call it.
func (s *Shadow) count(ctx context.Context, live, shadow *recording) {
	c := comparison{ignore: s.Ignore}
	reason := cmp.Or(live.excuse, shadow.excuse)
	if reason == "" {
		live.lookUpSchemasIn(s.Sandbox.Scope())
		shadow.lookUpSchemasIn(s.Sandbox.Scope())
		c.compare(live, shadow, s.hasCaller(live))
		if halted := cmp.Or(shadow.haltedAt, live.haltedAt); strings.HasPrefix(halted, "process ") {
			reason = halted + " is Go code that is not marked as pure"
		} else if halted != "" {
			reason = halted + " needs a reply"
		}
	}
	counted, redacted := map[*Difference]bool{}, &redactions{ctx: ctx, with: s.Redact}
	for _, f := range c.findings {
		key := groupKey{f.kind, live.routeID, f.step, general(f.what)}
		if s.groups[key] == nil && len(s.groups) >= mostGroups {
			key, f = groupKey{kind: Field, what: "others"}, finding{}
		}
		d := s.groups[key]
		if d == nil {
			d = &Difference{Number: len(s.groups) + 1, Kind: key.kind, Route: key.route, Step: key.step, What: key.what, example: redacted.example(live)}
			d.illustrate(f, redacted)
			s.do(func() { s.groups[key] = d })
		}
		counted[d] = true
	}
	s.do(func() {
		for d := range counted {
			d.Messages++
		}
		for _, pattern := range c.ignored {
			s.report.Ignored[pattern]++
		}
		switch {
		case len(counted) > 0:
			s.counts(live.entry).Different++
		case reason != "":
			s.notCompared(live.entry, reason)
		default:
			s.counts(live.entry).Same++
		}
	})
}

// notCompared counts a message that could not be compared. The caller must hold s.mu.
func (s *Shadow) notCompared(entry, reason string) {
	s.counts(entry).NotCompared++
	s.report.Reasons[reason]++
}

// redactions caches the redacted forms of one message's exchanges, so that each is redacted only once.
type redactions struct {
	ctx  context.Context
	with route.Processor
	done map[*route.Exchange]*route.Exchange
}

// of returns the redacted form of ex, or nil if ex cannot be redacted.
func (r *redactions) of(ex *route.Exchange) *route.Exchange {
	redacted, ok := r.done[ex]
	if ok || ex == nil || r.with == nil {
		return redacted
	} else if r.done == nil {
		r.done = map[*route.Exchange]*route.Exchange{}
	}
	r.done[ex] = shown.Redacted(r.ctx, r.with, ex.Readable(), false)
	return r.done[ex]
}

const hidden, absent = "(redacted)", "(absent)"

// illustrate sets the example values of d. It redacts the whole messages and then extracts the field, because a
// redactor cannot classify a value without its context.
func (d *Difference) illustrate(f finding, r *redactions) {
	if f.kind != Field || strings.HasPrefix(f.what, "option ") || f.what == layout {
		return
	}
	var removed []string // the values that redaction has changed
	value := func(ex *route.Exchange) string {
		raw, redacted := fieldsOf(ex), fields{}
		if r.of(ex) != nil {
			redacted = fieldsOf(r.of(ex))
			redacted[wholeBody] = r.of(ex).Text()
		}
		for _, name := range raw.unlike(redacted) {
			removed = append(removed, strings.ToLower(raw[name]))
		}
		if _, has := raw[f.what]; !has && (f.what != wholeBody || ex.IsNull()) {
			return absent
		} else if v, ok := redacted[f.what]; ok {
			return v
		}
		return hidden
	}
	d.Live, d.Shadow = excerpts(value(f.live), value(f.shadow))
	parts := strings.Split(d.What, ".")
	for i, part := range parts[1:] { // a member's name may itself be personal
		name := strings.TrimRight(part, "[]")
		if !plainName.MatchString(name) && slices.ContainsFunc(removed, func(value string) bool { return strings.Contains(value, strings.ToLower(name)) }) {
			parts[i+1] = "*"
		}
	}
	d.What = strings.Join(parts, ".")
}

var plainName = regexp.MustCompile(`^[a-z_][a-zA-Z_]*$`)

// excerpts returns the parts of two long values around where they begin to differ.
func excerpts(a, b string) (string, string) {
	const before, longest = 30, 100
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	cut := func(text string) string {
		if len(text) <= longest {
			return text
		}
		start := max(0, at-before)
		end := min(len(text), start+longest)
		return strings.Repeat("…", min(start, 1)) + strings.ToValidUTF8(text[start:end], "") + strings.Repeat("…", min(len(text)-end, 1))
	}
	return cut(a), cut(b)
}

// Report returns what has been found so far.
func (s *Shadow) Report() Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.report
	r.Skipped, r.Later.Skipped = s.skipped.Load(), s.skippedLater.Load()
	r.Reasons, r.Ignored, r.Differences = maps.Clone(r.Reasons), maps.Clone(r.Ignored), []Difference{}
	for _, d := range s.groups {
		r.Differences = append(r.Differences, *d)
	}
	slices.SortFunc(r.Differences, func(a, b Difference) int { return cmp.Or(cmp.Compare(b.Messages, a.Messages), a.Number-b.Number) })
	return r
}
