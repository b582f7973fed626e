package yaml

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors/wiretap"
)

type wireTap struct {
	stepKeys
	Tuning struct{} `inert:"cacheSize allowOptimisedComponents autoStartComponents"`
	endpointKeys
	Delivery    string      `yaml:"delivery" enum:"best-effort,durable,block" doc:"What happens while the observer is slow or down. best-effort buffers copies in memory and drops them when the buffer is full. durable stores them in a spool in the state layer. block makes the route wait. The default is best-effort, or block in a tap file."`
	Buffer      int         `yaml:"buffer" min:"1" doc:"The maximum number of copies that wait in memory for the observer. The default is 100000. Their bodies and headers are also limited to 128 MiB in total. Not allowed with durable delivery."`
	SpoolSize   option.Size `yaml:"spoolSize" doc:"The maximum size of the spool, with a unit, such as 500MB. The default is 10GiB. Needs durable delivery."`
	WhenFull    string      `yaml:"whenFull" enum:"hold,drop" doc:"What happens when the spool is full or cannot be written. hold, the default, makes the source wait. drop discards new copies and counts them as dropped. Needs durable delivery."`
	CopyMode    string      `yaml:"copyMode" enum:"full,headers-only,payload-only,summary" doc:"Which parts of each message are copied. full, the default, copies the body, headers and key. headers-only leaves the body empty. payload-only removes the message's headers, except its key and file name. summary sends statistics instead of messages."`
	Summary     *yaml.Node  `yaml:"summary,present" of:"summary" doc:"Send the observer statistics for each time window, instead of the messages. Setting this option implies the copyMode summary."`
	Fields      []string    `yaml:"fields" doc:"The only fields of the body to copy. In JSON, a path such as result.value selects a nested member, also within each element of an array. In HL7 and EDI, use paths such as OBX-5."`
	When        *yaml.Node  `yaml:"when" of:"expression" doc:"A condition that selects the messages to copy. It is evaluated before redaction. Other messages count as filtered."`
	Sample      percentage  `yaml:"sample" doc:"The percentage of messages to copy, such as 10%. The sampled messages are spread evenly over the stream."`
	SampleBy    *yaml.Node  `yaml:"sampleBy" of:"expression" doc:"An expression that gives a sampling key, such as a patient ID. Messages with the same key are either all copied or all skipped, in every instance. Needs a sample below 100%."`
	Redact      *yaml.Node  `yaml:"redact" of:"redact" doc:"How to remove personal data from each copy: a profile (phi, pii or tagged), the name of a policy file, an inline policy, or none. By default copies are not redacted."`
	Metadata    string      `yaml:"metadata" enum:"headers,body,none" default:"headers" doc:"Where a copy records the tap's ID, the source channel, the capture time and the original's ID. headers adds the tap_* headers. body also adds a tap_metadata member to a body that is a JSON object. none adds no metadata."`
	MessageID   *yaml.Node  `yaml:"messageId" of:"expression" doc:"An expression that gives the original message's ID, for the metadata. The default is the first available of: its Watermill UUID or AMQP message ID, its position in the source or its file name, and a random ID."`
	Keys        *yaml.Node  `yaml:"keys" of:"values" doc:"The business keys of a message, as a map from name to expression, such as order: body.id. sakia trace uses them to find a message, and sakia subject to find a person's data."`
	Owner       string      `yaml:"owner" doc:"The person or team that is responsible for the tap, for the tap catalogue."`
	Purpose     string      `yaml:"purpose" doc:"Why the tap exists, for the tap catalogue."`
	LegalBasis  string      `yaml:"legalBasis" doc:"The legal basis for copying the data, such as a contract or a regulation, for the tap catalogue."`
	Retention   period      `yaml:"retention" doc:"How long the observer keeps copies, such as 30d or 7y, for the tap catalogue. The tap does not delete copies, but keeps its own trail for this long. By default the trail is kept for 90 days."`
	KeepAtLeast period      `yaml:"keepAtLeast" doc:"The minimum retention of the copies, such as 10y. sakia subject erase refuses to erase younger copies. The value is stored, and still applies if you remove the option. Set another value to change it, or 0d to lift it."`
	ReviewBy    date        `yaml:"reviewBy" doc:"The date by which the tap must be reviewed, such as 2027-06-30. sakia check reports a tap whose review is overdue."`
	Expires     expiry      `yaml:"expires" doc:"When the tap stops copying: a date (at 00:00 UTC), an RFC 3339 time, or a duration such as 2h, which counts from when the route is loaded. Later messages count as filtered."`
	Steps       *yaml.Node  `yaml:"steps" of:"steps" doc:"Steps that process the copy before it is sent to uri. They do not affect the original message."`
	Copy        string      `yaml:"copy" enum:"true" doc:"Accepted for compatibility with Camel. A tap always sends a copy, never the original."`
	DynamicURI  string      `yaml:"dynamicUri" enum:"true" doc:"Accepted for compatibility with Camel. The uri can always be a Simple template."`
}

func (s *wireTap) addTo(l *loader, c *dsl.Chain) {
	options, steps := s.options(l), l.steps(dsl.Steps(), s.Steps)
	l.send(c, s.endpointKeys, func(uri string) *dsl.Chain { return c.WireTap(uri, options...).Copy(steps).End() })
}

func (s *wireTap) options(l *loader) []wiretap.Option {
	summarised := s.Summary != nil || s.CopyMode == "summary"
	if s.CopyMode == "summary" {
		s.CopyMode = ""
	}
	options := []wiretap.Option{
		wiretap.ID(s.ID), wiretap.Fields(s.Fields...), wiretap.Metadata(cmp.Or(s.Metadata, "headers")),
		cmp.Or(wiretap.Delivery(s.Delivery), wiretap.BestEffort), cmp.Or(wiretap.CopyMode(s.CopyMode), wiretap.Full),
		wiretap.Buffer(s.Buffer), wiretap.SpoolSize(int64(s.SpoolSize)), wiretap.WhenFull(s.WhenFull), wiretap.Expires(time.Time(s.Expires)),
		wiretap.Record{Owner: s.Owner, Purpose: s.Purpose, LegalBasis: s.LegalBasis, Retention: string(s.Retention), ReviewBy: string(s.ReviewBy)},
	}
	if summarised {
		options = append(options, wiretap.Summary(l.summary(s.Summary)))
	}
	if s.When != nil {
		options = append(options, wiretap.When(l.expression(s.When)))
	}
	if s.Sample.given {
		options = append(options, wiretap.Sample(s.Sample.value))
	}
	if s.SampleBy != nil {
		options = append(options, wiretap.SampleBy(l.expression(s.SampleBy)))
	}
	if s.MessageID != nil {
		options = append(options, wiretap.MessageID(l.expression(s.MessageID)))
	}
	if s.Keys != nil {
		for _, p := range l.pairs("keys", s.Keys) {
			options = append(options, wiretap.Key(p.key.Value, l.keptExpression(p.value)))
		}
	}
	if least, err := option.Period(string(s.KeepAtLeast)); err == nil {
		options = append(options, wiretap.KeepAtLeast(least))
	}
	var policy policyKeys
	if s.Redact != nil && l.decode("redact", s.Redact, &policy) && (s.Redact.Kind != yaml.ScalarNode || policy.Profile != "none") {
		if r, err := l.redactor(policy); !l.fail(s.Redact, err) {
			options = append(options, wiretap.Redact(r))
		}
	}
	return options
}

type percentage struct {
	value float64
	given bool
}

func (p *percentage) UnmarshalText(text []byte) (err error) {
	p.value, err = option.Percent(string(text))
	p.given = err == nil
	return err
}

type period string

func (p *period) UnmarshalText(text []byte) error {
	*p = period(text)
	_, err := option.Period(string(text))
	return err
}

type date string

func (d *date) UnmarshalText(text []byte) error {
	*d = date(text)
	if _, err := time.Parse(time.DateOnly, string(text)); err != nil {
		return errors.New("use a date such as 2027-06-30")
	}
	return nil
}

type expiry time.Time

func (e *expiry) UnmarshalText(text []byte) error {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			*e = expiry(t)
			return nil
		}
	}
	d, err := option.Duration(string(text))
	if _, bare := strconv.Atoi(string(text)); err != nil || bare == nil {
		return errors.New("use a date such as 2027-06-30, or a duration with a unit, such as 2h")
	}
	*e = expiry(time.Now().Add(d))
	return nil
}
