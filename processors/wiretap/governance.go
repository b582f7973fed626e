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

// Governance is what an organisation requires of its taps. An endpoint is written without its
// options, and * stands for any text, as in kafka:clinical.*.
type Governance struct {
	// Require lists what each tap must state: owner, purpose, legalBasis, retention or reviewBy.
	Require []string
	// Redact lists the channels whose messages may only be copied redacted, on whatever way they
	// reach a tap.
	Redact []string
	// Destinations, if there are any, are the only endpoints that copies may be sent to.
	Destinations []string
	// MostPerChannel, unless it is 0, limits the taps on the messages of one channel.
	MostPerChannel int
	// RefuseOverdue makes an error of a review date that has passed. Otherwise it is a warning.
	RefuseOverdue bool
}

// Requirable are the names that [Governance.Require] may have.
func Requirable() []string {
	return []string{"owner", "purpose", "legalBasis", "retention", "reviewBy"}
}

// Review holds an engine's taps to g. It also warns of what is allowed and often a mistake, so even
// the zero Governance has something to say. Each finding is a [route.Mistake].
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
		note(&warnings, t.Delivery == string(Block) && !observers[t.Route], "blocks, so the main flow stops when its observer does; durable loses nothing either")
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
			note(&errs, g.MostPerChannel > 0 && tapsOn[from] > g.MostPerChannel, "is number %d on %s, and the policy allows %d", tapsOn[from], from, g.MostPerChannel)
		}
	}
	return warnings, errors.Join(errs...)
}

// channelsOf gives each topic of a source such as kafka:a,b on its own, once.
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
