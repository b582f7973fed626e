package shadow

import (
	"slices"

	"github.com/sakia-go/sakia/route"
)

// Kind is a way in which two versions can differ.
type Kind string

// The kinds of difference: in a message's content, in where it is sent, or in whether it fails.
const (
	Field       Kind = "field"
	Destination Kind = "destination"
	Error       Kind = "error"
)

// The values of Difference.What for the kinds Destination and Error.
const (
	onlyLive, onlyShadow, elsewhere = "only the live version sends it", "only the shadow sends it", "the two send it to different places"
	failsLive, failsShadow          = "only the live version fails here", "only the shadow fails here"
	// theResult is the step name for a difference in the reply that a route returns to its caller.
	theResult = "the result"
)

// alwaysIgnored lists the fields that differ between any two runs of a tap, a monitor or a saga.
var alwaysIgnored = []string{"header tap_captured_at", "header tap_copy_id", "captured_at", "header " + route.DeliveredAtHeader, "header Long-Running-Action"}

// A finding is one difference in one message.
type finding struct {
	kind Kind
	step string
	// what is a field's name, or else one of the constants above.
	what         string
	live, shadow *route.Exchange // set only for the kind Field
}

// A comparison collects the differences between the two versions for one message.
type comparison struct {
	ignore   []string
	findings []finding
	ignored  []string // the patterns that have matched
}

func (c *comparison) isIgnored(field string, ofTap bool) bool {
	matches := func(pattern string) bool { return covers(pattern, field) && (ofTap || pattern != "captured_at") }
	if i := slices.IndexFunc(c.ignore, func(pattern string) bool { return covers(pattern, field) }); i >= 0 {
		if !slices.Contains(c.ignored, c.ignore[i]) {
			c.ignored = append(c.ignored, c.ignore[i])
		}
		return true
	}
	return slices.ContainsFunc(alwaysIgnored, matches)
}

// contents returns the fields in which two outputs differ. For an endpoint's option it reports only the name, since the
// value may be a secret.
func (c *comparison) contents(live, shadow *output) (found []finding) {
	a, b := fields{}, fields{}
	for _, o := range live.Options {
		a["option "+o.Name] += o.Value + "&"
	}
	for _, o := range shadow.Options {
		b["option "+o.Name] += o.Value + "&"
	}
	for _, field := range append(a.unlike(b), differing(live.sent, shadow.sent)...) {
		if !c.isIgnored(field, live.Tap != "") {
			found = append(found, finding{Field, live.Step, field, live.sent, shadow.sent})
		}
	}
	return found
}

// compare finds the differences between two recordings. If either version halted for lack of a reply, only the steps
// that both reached are compared.
func (c *comparison) compare(live, shadow *recording, withResult bool) {
	excused := func(o *output) bool {
		return slices.Contains(live.excusedTaps, o.Tap) || slices.Contains(shadow.excusedTaps, o.Tap)
	}
	left, right := slices.DeleteFunc(slices.Clone(live.outputs), excused), slices.DeleteFunc(slices.Clone(shadow.outputs), excused)
	// pair removes each matching pair of outputs from left and right. It looks only a short way ahead, so that a large
	// split does not take quadratic time.
	pair := func(match func(l, s *output) bool) {
		const ahead = 64
		left = slices.DeleteFunc(left, func(l *output) bool {
			for i, looked := 0, 0; i < len(right) && looked < ahead; i++ {
				if s := right[i]; s.Target == l.Target || s.Step == l.Step {
					if looked++; match(l, s) {
						copy(right[1:i+1], right[:i])
						right = right[1:]
						return true
					}
				}
			}
			return false
		})
	}
	sameTarget := func(l, s *output) bool { return l.Target == s.Target && (l.Tap == "") == (s.Tap == "") }
	pair(func(l, s *output) bool { // pair identical outputs first, since parallel steps are unordered
		return sameTarget(l, s) && l.sent.Text() == s.sent.Text() && len(c.contents(l, s)) == 0
	})
	pair(func(l, s *output) bool {
		if sameTarget(l, s) {
			c.findings = append(c.findings, c.contents(l, s)...)
		}
		return sameTarget(l, s)
	})
	pair(func(l, s *output) bool {
		if l.Step == s.Step {
			c.findings = append(c.findings, finding{kind: Destination, step: l.Step, what: elsewhere})
		}
		return l.Step == s.Step
	})
	failsOtherwise := live.failedAt != shadow.failedAt && live.haltedAt == "" && shadow.haltedAt == ""
	if failsOtherwise { // the failure explains any missing sends
		c.findings = slices.DeleteFunc(append(c.findings, finding{kind: Error, step: live.failedAt, what: failsLive}, finding{kind: Error, step: shadow.failedAt, what: failsShadow}),
			func(f finding) bool { return f.step == "" })
	}
	for _, l := range left {
		if shadow.haltedAt == "" && (!failsOtherwise || shadow.failedAt == "") {
			c.findings = append(c.findings, finding{kind: Destination, step: l.Step, what: onlyLive})
		}
	}
	for _, s := range right {
		if live.haltedAt == "" && !live.stuck && (!failsOtherwise || live.failedAt == "") {
			c.findings = append(c.findings, finding{kind: Destination, step: s.Step, what: onlyShadow})
		}
	}
	if withResult && len(c.findings) == 0 && live.failedAt+shadow.failedAt+live.haltedAt+shadow.haltedAt == "" {
		a, b := &output{sent: live.result}, &output{sent: shadow.result}
		a.Step = theResult
		c.findings = c.contents(a, b)
	}
}

// Alike reports whether two messages are the same, apart from the fields that a shadow with these ignore patterns would
// ignore.
func Alike(a, b *route.Exchange, ignore []string) bool {
	c := comparison{ignore: ignore}
	return !slices.ContainsFunc(differing(a, b), func(field string) bool { return !c.isIgnored(field, true) })
}
