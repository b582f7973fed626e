package wiretap

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

// Delivery decides what happens while the observer is slow or down.
type Delivery string

const (
	// BestEffort never affects the main flow. Copies wait in a bounded buffer. When the buffer is full, further copies
	// are dropped and counted. It is the default.
	BestEffort Delivery = "best-effort"
	// Durable leaves the main flow unaffected and loses nothing. Copies wait in a spool in the
	// engine's state layer, and the source is acknowledged once they are on disk.
	Durable Delivery = "durable"
	// Block makes the main flow wait until the observer has the copy.
	Block Delivery = "block"
)

// WhenFull decides what a durable tap does while its spool is full or cannot be written.
type WhenFull string

const (
	// Hold makes the source wait. It is the default.
	Hold WhenFull = "hold"
	// Drop lets the main flow go on, and counts the copies as dropped.
	Drop WhenFull = "drop"
)

// CopyMode decides which parts of a message are copied.
type CopyMode string

const (
	// Full copies the body, the headers and the key. It is the default.
	Full CopyMode = "full"
	// HeadersOnly copies the headers and the key, with an empty body.
	HeadersOnly CopyMode = "headers-only"
	// PayloadOnly copies the body and the key, which keeps related copies in order.
	PayloadOnly CopyMode = "payload-only"
)

// Metadata decides where a copy records which tap made it, from which message, and when.
type Metadata string

const (
	// InHeaders adds the tap_* headers. It is the default.
	InHeaders Metadata = "headers"
	// InBody adds the headers. If the body is a JSON object, it also inserts tap_metadata as the first member.
	InBody Metadata = "body"
	// NoMetadata adds no metadata, and removes the metadata of any earlier tap.
	NoMetadata Metadata = "none"
)

// DefaultBuffer is the default number of copies that may wait for a slow observer. The waiting copies are also limited
// to 128 MiB in total.
const DefaultBuffer = 100_000

// Option configures a tap. The constants of [Delivery], [WhenFull], [CopyMode] and [Metadata] are options too.
type Option interface{ apply(*config) }

type config struct {
	info        route.TapInfo
	delivery    Delivery
	mode        CopyMode
	metadata    Metadata
	fields      []string
	when        route.Expression
	percent     float64
	sampleBy    route.Expression
	messageID   route.Expression
	redactors   []*redact.Redactor
	expires     time.Time
	buffer      int
	spoolSize   int64
	whenFull    WhenFull
	summary     *monitor.Summary
	keys        []*key
	keepAtLeast *time.Duration
}

type optionFunc func(*config)

func (f optionFunc) apply(c *config) { f(c) }
func (d Delivery) apply(c *config)   { c.delivery = d }
func (w WhenFull) apply(c *config)   { c.whenFull = w }
func (m CopyMode) apply(c *config)   { c.mode = m }
func (m Metadata) apply(c *config)   { c.metadata = m }

// ID names the tap in its ledger and in its copies. The default is ROUTE.tap1 and so on.
func ID(id string) Option { return optionFunc(func(c *config) { c.info.ID = id }) }

// Fields copies only the given members of a JSON body. A dot steps into an object, or into each element of an array, as
// in result.value. For HL7, EDIFACT and X12, give paths such as OBX-5; the copy keeps its format.
func Fields(paths ...string) Option { return optionFunc(func(c *config) { c.fields = paths }) }

// When copies only the messages that match cond. The condition is evaluated before any redaction.
func When(cond route.Expression) Option { return optionFunc(func(c *config) { c.when = cond }) }

// Sample copies only this percentage of the messages, evenly spread.
func Sample(percent float64) Option { return optionFunc(func(c *config) { c.percent = percent }) }

// SampleBy makes [Sample] either copy or skip all the messages that have the same key. Every process makes the same
// choice for a key.
func SampleBy(key route.Expression) Option { return optionFunc(func(c *config) { c.sampleBy = key }) }

// MessageID sets the expression that gives the original's ID for the metadata. The default is the ID in [route.Origin].
func MessageID(id route.Expression) Option { return optionFunc(func(c *config) { c.messageID = id }) }

// Redact redacts each copy before it is buffered. A copy that cannot be redacted is not sent.
func Redact(r *redact.Redactor) Option {
	return optionFunc(func(c *config) { c.redactors = append(c.redactors, r) })
}

// Expires stops the tap from copying after t. Later messages count as filtered.
func Expires(t time.Time) Option { return optionFunc(func(c *config) { c.expires = t }) }

// Buffer sets how many copies may wait for the observer. The default is [DefaultBuffer].
func Buffer(copies int) Option { return optionFunc(func(c *config) { c.buffer = copies }) }

// SpoolSize caps a durable tap's spool, in bytes. The default is [route.DefaultSpoolSize].
func SpoolSize(bytes int64) Option { return optionFunc(func(c *config) { c.spoolSize = bytes }) }

// KeepAtLeast sets a minimum retention for the tap's copies, wherever they are stored: sakia subject erase refuses to
// erase a younger copy. The period is saved in the state layer, and remains in force until another period is given. A
// period of 0 lifts it.
func KeepAtLeast(period time.Duration) Option {
	return optionFunc(func(c *config) { c.keepAtLeast = &period })
}

// Record is an [Option] that documents who is responsible for a tap and why the tap exists. The fields are for display,
// except that Retention also sets how long the tap keeps its trail.
type Record struct {
	Owner, Purpose, LegalBasis, Retention, ReviewBy string
}

func (r Record) apply(c *config) {
	c.info.Owner, c.info.Purpose, c.info.LegalBasis = r.Owner, r.Purpose, r.LegalBasis
	c.info.Retention, c.info.ReviewBy = r.Retention, r.ReviewBy
}

func newConfig(options []Option) (config, error) {
	c := config{delivery: BestEffort, mode: Full, metadata: InHeaders, percent: 100}
	for _, o := range options {
		if o != nil {
			o.apply(&c)
		}
	}
	if slices.Contains(options, nil) || slices.Contains(c.redactors, nil) {
		return config{}, errors.New("wireTap: an option or a redactor is nil")
	}
	if text, ok := c.when.(interface{ Source() string }); ok {
		c.info.When = text.Source()
	} else if c.when != nil {
		c.info.When = "a condition"
	}
	var whenErr error
	c.when, whenErr = route.Condition(c.when)
	errs := append(checkKeys(c), whenErr, route.Check(c.sampleBy), route.Check(c.messageID))
	for _, r := range c.redactors {
		errs = append(errs, r.Check())
	}
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fmt.Errorf("wireTap: "+format, args...))
		}
	}
	refuse(c.delivery != BestEffort && c.delivery != Durable && c.delivery != Block, "delivery is %q; use best-effort, durable or block", c.delivery)
	refuse(c.whenFull != "" && c.whenFull != Hold && c.whenFull != Drop, "whenFull is %q; use hold or drop", c.whenFull)
	refuse(c.delivery != Durable && (c.whenFull != "" || c.spoolSize != 0), "spoolSize and whenFull need delivery: durable")
	refuse(c.delivery == Durable && c.buffer != 0, "a durable tap has no buffer; spoolSize caps its spool")
	refuse(c.spoolSize < 0, "spoolSize is %d; use 1 or more", c.spoolSize)
	refuse(c.mode != Full && c.mode != HeadersOnly && c.mode != PayloadOnly, "copyMode is %q; use full, headers-only or payload-only", c.mode)
	refuse(c.metadata != InHeaders && c.metadata != InBody && c.metadata != NoMetadata, "metadata is %q; use headers, body or none", c.metadata)
	refuse(!(c.percent >= 0 && c.percent <= 100), "sample is %v%%; use 0%% to 100%%", c.percent)
	refuse(c.sampleBy != nil && c.percent == 100, "sampleBy needs a sample below 100%%")
	refuse(c.fields != nil && c.mode == HeadersOnly, "fields selects from the body, which headers-only leaves out")
	kept, _ := option.Period(c.info.Retention)
	refuse(c.keepAtLeast != nil && kept != 0 && kept < *c.keepAtLeast, "retention is shorter than keepAtLeast")
	refuse(c.buffer < 0, "buffer is %d; use 1 or more", c.buffer)
	c.buffer, c.spoolSize = cmp.Or(c.buffer, DefaultBuffer), cmp.Or(c.spoolSize, route.DefaultSpoolSize)
	c.info.Delivery, c.info.CopyMode, c.info.Fields, c.info.Percent, c.info.Expires = string(c.delivery), string(c.mode), c.fields, c.percent, c.expires
	if c.summary != nil {
		c.info.CopyMode = "summary"
	}
	if c.delivery != Durable {
		c.info.Buffer = c.buffer
	}
	return c, errors.Join(errs...)
}
