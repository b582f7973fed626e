package yaml

import (
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors/wiretap"
)

type governanceKeys struct {
	Require      []string `yaml:"require" doc:"What each tap must state: owner, purpose, legalBasis, retention or reviewBy."`
	Redact       []string `yaml:"redact" doc:"The channels whose messages may only be copied redacted, such as kafka:clinical.*."`
	Destinations []string `yaml:"destinations" doc:"The only endpoints that copies may be sent to."`
	Most         int      `yaml:"maxTapsPerChannel" min:"1" doc:"How many taps one channel's messages may have."`
	Overdue      string   `yaml:"overdueReviews" enum:"warn,error" doc:"What a review date that has passed is. The default is warn."`
}

func (l *loader) defineGovernance(n *yaml.Node) {
	var k governanceKeys
	if l.decode("governance", n, &k); l.governance != nil {
		l.failf(n, "governance is given twice")
	}
	for i, name := range k.Require {
		if k.Require[i] = option.CamelCase(strings.ReplaceAll(name, "_", "-")); !slices.Contains(wiretap.Requirable(), k.Require[i]) {
			l.failf(n, "governance: require: %w", option.Unknown("name", name, wiretap.Requirable()))
		}
	}
	for _, pattern := range slices.Concat(k.Redact, k.Destinations) {
		if !strings.ContainsRune(pattern, ':') && !strings.HasPrefix(pattern, "*") { // it would match nothing, and so require nothing
			l.failf(n, "governance: %s needs its scheme, as in kafka:%[1]s", pattern)
		}
	}
	l.governance = &wiretap.Governance{Require: k.Require, Redact: k.Redact, Destinations: k.Destinations, MostPerChannel: k.Most, RefuseOverdue: k.Overdue == "error"}
}
