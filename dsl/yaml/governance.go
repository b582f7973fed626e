package yaml

import (
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors/wiretap"
)

type governanceKeys struct {
	Require      []string `yaml:"require" doc:"The options that every tap must set: any of owner, purpose, legalBasis, retention and reviewBy."`
	Redact       []string `yaml:"redact" doc:"The channels whose messages a tap must redact if it copies them. * matches any text, as in kafka:clinical.*."`
	Destinations []string `yaml:"destinations" doc:"The only endpoints to which taps may send copies. * matches any text. By default any endpoint is allowed."`
	Most         int      `yaml:"maxTapsPerChannel" min:"1" doc:"The maximum number of taps that may copy the messages of one channel. By default there is no limit."`
	Overdue      string   `yaml:"overdueReviews" enum:"warn,error" doc:"Whether a tap whose reviewBy date has passed causes a warning or an error. The default is warn."`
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
		if !strings.ContainsRune(pattern, ':') && !strings.HasPrefix(pattern, "*") { // a pattern without a scheme would silently match nothing
			l.failf(n, "governance: %s needs its scheme, as in kafka:%[1]s", pattern)
		}
	}
	l.governance = &wiretap.Governance{Require: k.Require, Redact: k.Redact, Destinations: k.Destinations, MostPerChannel: k.Most, RefuseOverdue: k.Overdue == "error"}
}
