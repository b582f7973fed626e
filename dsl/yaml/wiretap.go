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
	Delivery    string      `yaml:"delivery" enum:"best-effort,durable,block" doc:"What happens while the observer is slow or down. The default is best-effort, and block in a tap file."`
	Buffer      int         `yaml:"buffer" min:"1" doc:"Copies that may wait for the observer. The default is 100000, and their bodies and headers never add up to more than 128 MiB."`
	SpoolSize   option.Size `yaml:"spoolSize" doc:"Cap on a durable tap's spool, such as 500MB. The default is 10GiB."`
	WhenFull    string      `yaml:"whenFull" enum:"hold,drop" doc:"What a durable tap does when its spool is full or cannot be written. The default is to hold the source."`
	CopyMode    string      `yaml:"copyMode" enum:"full,headers-only,payload-only,summary" doc:"Which parts of a message are copied. The default is full. headers-only has an empty body, and payload-only keeps just the key and the file name of the headers."`
	Summary     *yaml.Node  `yaml:"summary,present" of:"summary" doc:"Send figures by window in the place of the messages. It makes the copy mode summary."`
	Fields      []string    `yaml:"fields" doc:"Copy only these members of the body. A dot steps into objects and through arrays. In HL7 and EDI they are paths such as OBX-5."`
	When        *yaml.Node  `yaml:"when" of:"expression" doc:"Copy only the messages that match this."`
	Sample      percentage  `yaml:"sample" doc:"Copy only this share, such as 10%, evenly spread."`
	SampleBy    *yaml.Node  `yaml:"sampleBy" of:"expression" doc:"Keep or skip all the messages for which this gives one value, alike in every process."`
	Redact      *yaml.Node  `yaml:"redact" of:"redact" doc:"phi, pii, tagged, a policy, the name of a policy file, or none."`
	Metadata    string      `yaml:"metadata" enum:"headers,body,none" default:"headers" doc:"Where a copy says which tap made it."`
	MessageID   *yaml.Node  `yaml:"messageId" of:"expression" doc:"The original's ID, for the metadata. The default is its Watermill UUID or AMQP message ID, else its position or file name, else random."`
	Keys        *yaml.Node  `yaml:"keys" of:"values" doc:"Business keys, each a name with an expression, by which sakia trace finds a message and sakia subject a person."`
	Owner       string      `yaml:"owner" doc:"Who answers for the tap."`
	Purpose     string      `yaml:"purpose" doc:"Why it exists."`
	LegalBasis  string      `yaml:"legalBasis" doc:"What allows it."`
	Retention   period      `yaml:"retention" doc:"How long the observer keeps copies, such as 30d or 7y. The tap keeps its trail that long, or else for 90 days."`
	KeepAtLeast period      `yaml:"keepAtLeast" doc:"How long its copies may not be erased, such as 10y. It stays in force until another is given; 0d lifts it."`
	ReviewBy    date        `yaml:"reviewBy" doc:"When it is to be reviewed."`
	Expires     expiry      `yaml:"expires" doc:"When it stops copying: a date, or a time from the start such as 2h. Later messages count as filtered."`
	Steps       *yaml.Node  `yaml:"steps" of:"steps" doc:"Any steps, for the copy alone. It reaches uri after them."`
	Copy        string      `yaml:"copy" enum:"true" doc:"Camel's option. A tap always copies."`
	DynamicURI  string      `yaml:"dynamicUri" enum:"true" doc:"Camel's option. The URI may always be a template."`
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
		return errors.New("use a date such as 2027-06-30, or a time from the start such as 2h")
	}
	*e = expiry(time.Now().Add(d))
	return nil
}
