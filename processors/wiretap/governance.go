package wiretap

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/route"
)

// Governance is the set of rules that an organisation's taps must follow. Write endpoints without their options. A *
// matches any text, as in kafka:clinical.*.
type Governance struct {
	// Require lists what each tap must state: owner, purpose, legalBasis, retention or reviewBy.
	Require []string
	// Redact lists the channels whose messages a tap must redact, whichever path they take to reach the tap.
	Redact []string
	// Destinations, if not empty, lists the only endpoints that copies may be sent to.
	Destinations []string
	// MostPerChannel is the maximum number of taps on the messages of one channel. Zero means no limit.
	MostPerChannel int
	// RefuseOverdue makes it an error, rather than a warning, for a tap's review date to have passed.
	RefuseOverdue bool
}

// Requirable returns the names that [Governance.Require] accepts.
func Requirable() []string {
	return []string{"owner", "purpose", "legalBasis", "retention", "reviewBy"}
}

// Review validates an engine's taps against g. It also warns about settings that are allowed but often a mistake, so
// even the zero Governance can return warnings. Each finding is a [route.Mistake].
func (g Governance) Review(e *route.Engine, now time.Time) (warnings []error, err error) {
	observers := map[string]bool{}
	for _, r := range e.Routes() {
		if observers[r.ID] = r.Observer; r.Broker && !r.Observer && r.DeadLetter == "" {
			warnings = append(warnings, route.At(r.Place, fmt.Errorf("route %s has no dead letter channel, so one bad message stops its lane", r.ID)))
		}
	}
	var errs []error
	tapsOn := map[string]int{}
	for _, t := range e.Taps() {
		note := func(list *[]error, wrong bool, format string, args ...any) {
			if wrong {
				*list = append(*list, route.At(t.Place, fmt.Errorf("tap %s %s", t.ID, fmt.Sprintf(format, args...))))
			}
		}
		note(&warnings, t.Delivery == string(Block) && !observers[t.Route], "blocks, so the main flow stops while its observer is down; use delivery: durable to lose nothing without blocking")
		note(&warnings, !t.Expires.IsZero() && now.After(t.Expires), "has expired, and copies nothing")
		review, dateErr := time.Parse(time.DateOnly, t.ReviewBy)
		note(map[bool]*[]error{true: &errs, false: &warnings}[g.RefuseOverdue], dateErr == nil && now.After(review.AddDate(0, 0, 1)), "was to be reviewed by %s", t.ReviewBy)
		for i, value := range []string{t.Owner, t.Purpose, t.LegalBasis, t.Retention, t.ReviewBy} {
			note(&errs, strings.TrimSpace(value) == "" && slices.Contains(g.Require, Requirable()[i]), "has no %s, which the policy requires", Requirable()[i])
		}
		destinations, sources := e.Exposure(t.ID)
		for _, to := range destinations {
			note(&errs, len(g.Destinations) > 0 && !matchesAny(g.Destinations, to), "sends to %s, which is not among the policy's destinations", to)
		}
		for _, from := range channelsOf(sources) {
			note(&errs, t.Redaction == "" && matchesAny(g.Redact, from), "copies the messages of %s, which the policy requires it to redact", from)
			tapsOn[from]++
			note(&errs, g.MostPerChannel > 0 && tapsOn[from] > g.MostPerChannel, "brings the number of taps on %s to %d, and the policy allows %d", from, tapsOn[from], g.MostPerChannel)
		}
	}
	return warnings, errors.Join(errs...)
}

// channelsOf splits sources such as kafka:a,b into single channels, and returns them sorted and without duplicates.
func channelsOf(sources []string) (all []string) {
	for _, source := range sources {
		scheme, names, _ := strings.Cut(source, ":")
		for name := range strings.SplitSeq(names, ",") {
			all = append(all, scheme+":"+strings.TrimSpace(name))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func matchesAny(patterns []string, endpoint string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = regexp.QuoteMeta(strings.Replace(pattern, "://", ":", 1))
		return regexp.MustCompile("(?s)^" + strings.ReplaceAll(pattern, `\*`, ".*") + "$").MatchString(endpoint)
	})
}
