package wiretap

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
)

// A draft is a copy of a message while the tap is still deciding whether to send it and redacting it. That work
// normally runs on the main flow. The copy is sent only if its outcome is still pending afterwards.
type draft struct {
	*route.Exchange
	tap       *tap
	outcome   outcome
	captured  time.Time
	messageID string // the original's ID, before redaction
	stamped   bool
	// postponed is set when selection and redaction are deferred to the tap's own lane, because the main flow must not
	// wait for a schema registry.
	postponed bool
	// off is set when the tap is disabled or has expired, and so has not examined the message.
	off bool

	journey *journey
	found   keyValues
	keys    trail.Keys
}

// copy counts ex in the ledger and returns a draft of its copy.
func (t *tap) copy(ctx context.Context, ex *route.Exchange) (*draft, error) {
	t.ledger.arrive(1)
	d := &draft{Exchange: ex.Copy(), tap: t, captured: t.scope.Now(), messageID: ex.Origin.ID}
	if d.off = t.scope.TapSettings().Disabled || !t.expires.IsZero() && d.captured.After(t.expires); !d.off {
		d.journey = t.trail.follow(ex)
	}
	if d.DropSecrets(); d.ExpectsReply() { // nobody waits for a reply to a copy
		delete(d.Properties(), route.PatternProperty)
	}
	if t.scope.Adopt(d.Exchange); t.delivery == BestEffort && d.AwaitsSchema() && t.readsBody() {
		d.postponed = true
		return d, nil
	}
	return d, d.decide(ctx)
}

// trailOutcome returns the draft's outcome in the form that the trail records.
func (d *draft) trailOutcome() string {
	if d.off {
		return trail.Disabled
	}
	return [outcomes]string{pending: trail.Copied, filtered: trail.Filtered, sampledOut: trail.SampledOut, failed: trail.Failed}[d.outcome]
}

// record writes the tap's decision about ex to the trail.
func (d *draft) record(ex *route.Exchange, outcome string) {
	switch t := d.tap; {
	case d.journey != nil:
		keys := d.keys.With(trail.Key(trail.IDKey, t.pseudonym(d.messageID)))
		if at := ex.Origin.Position; at == d.messageID {
			keys = d.keys.With(trail.Key(trail.IDKey, at))
		} else if at != "" {
			keys = keys.With(trail.Key(trail.IDKey, at))
		}
		d.journey.Decide(outcome, keys)
		t.trail.advance(d.journey, nil)
	case outcome != trail.Copied:
		t.trail.note(ex, outcome, "")
	}
}

func (d *draft) decide(ctx context.Context) error {
	err := route.Try(ctx, d, d.Exchange)
	if err != nil {
		d.outcome = failed
	}
	return err
}

// readsBody reports whether the part of the tap that runs on the main flow may need to read the message's content.
func (t *tap) readsBody() bool {
	set := t.scope.TapSettings()
	return !set.Disabled && (len(t.redactors) > 0 || t.when != nil || set.When != nil || t.sampleBy != nil || t.messageID != nil || t.keys != nil)
}

// takesAllWhole reports whether the tap copies every message and leaves the size of each unchanged.
func (t *tap) takesAllWhole() bool {
	set := t.scope.TapSettings()
	return !set.Disabled && !t.readsBody() && t.percent == 100 && set.Percent == nil && t.expires.IsZero() && t.mode != HeadersOnly
}

// Process decides whether to send the copy, and redacts a copy that is to be sent.
func (d *draft) Process(ctx context.Context, cp *route.Exchange) (err error) {
	t := d.tap
	if d.outcome = filtered; d.off {
		return nil
	}
	var redacted *route.Exchange
	if t.keys != nil {
		d.found = t.readKeys(ctx, cp)
	}
	if d.outcome, err = t.choose(ctx, cp); d.outcome == pending {
		if err = d.prepare(ctx, cp); err == nil && t.redactors != nil {
			redacted = cp
		}
	} else if t.keys != nil && cp.Stream() == nil {
		// No copy is sent, but the trail must record the same keys as if one were.
		if d.identify(ctx, cp) == nil && t.redactors != nil && t.redact(ctx, cp) == nil {
			redacted = cp
		}
	}
	if d.keys = t.spellKeys(ctx, d.found, redacted); d.outcome != pending || err != nil {
		return err
	} else if d.stamped {
		d.addKeys()
	}
	if t.mode == HeadersOnly && !cp.IsNull() { // drop the body early, so that it takes no room in the buffer
		return cp.SetBody("") // a null body would be a tombstone, which deletes the key from a compacted topic
	}
	return nil
}

func (d *draft) prepare(ctx context.Context, cp *route.Exchange) error {
	t := d.tap
	if cp.Stream() != nil && t.mode != HeadersOnly {
		return unfit{errors.New("the message is above the size limit")}
	} else if cp.Stream() != nil {
		_ = cp.SetBody("") // setting a string cannot fail
	}
	if err := t.countHop(cp); err != nil {
		return err
	} else if err := d.identify(ctx, cp); err != nil {
		return err
	}
	if len(t.redactors) > 0 || t.delivery == Durable {
		d.stamp()
	}
	return t.redact(ctx, cp)
}

func (d *draft) identify(ctx context.Context, cp *route.Exchange) error {
	if d.tap.messageID == nil || d.tap.metadata == NoMetadata {
		return nil
	}
	id, err := d.tap.messageID.Evaluate(ctx, cp)
	if id != nil && err == nil {
		d.messageID = strings.Clone(route.Text(id)) // a substring would keep the whole body in memory
	}
	return err
}

func (t *tap) redact(ctx context.Context, cp *route.Exchange) error {
	for _, r := range t.redactors {
		cp.Forget()
		if err := r.Process(ctx, cp); err != nil {
			return unfit{err}
		}
	}
	return nil
}

// addKeys adds the business keys to the copy's headers, and must run after redaction. If redaction has changed the
// message's ID, addKeys also adds the ID's pseudonym and the source position, so that the copy can still be found.
func (d *draft) addKeys() {
	keys := d.keys
	if id := d.Headers.Get(OriginalMessageIDHeader); d.tap.metadata != NoMetadata && id != any(d.messageID) {
		if token := d.tap.pseudonym(d.messageID); id != any(token) {
			keys = keys.With(trail.Key(trail.IDKey, token))
		}
		if d.Origin.Position != "" {
			d.Headers.Set(SourcePositionHeader, d.Origin.Position)
		}
	}
	if keys != "" {
		d.Headers.Add(KeysHeader, string(keys))
	}
}

func (t *tap) choose(ctx context.Context, cp *route.Exchange) (outcome, error) {
	set := t.scope.TapSettings()
	when, percent := t.when, t.percent
	if set.When != nil {
		when = set.When
	}
	if set.Percent != nil {
		percent = *set.Percent
	}
	if when != nil {
		if match, err := route.Match(ctx, when, cp); !match {
			return filtered, err
		}
	}
	if keep, err := t.sampler.keep(ctx, percent/100, t.sampleBy, cp); !keep {
		if t.sampleBy == nil {
			t.excuse(cp)
		}
		return sampledOut, err
	}
	return pending, nil
}

// stamp adds the metadata headers. It runs before redaction, because they may contain personal data too.
func (d *draft) stamp() {
	stripMetadata(d.Exchange)
	if d.stamped = true; d.tap.metadata != NoMetadata {
		d.tap.sign(d.Exchange, d.captured)
		d.Headers.Add(OriginalMessageIDHeader, d.messageID)
		if at := d.Origin.Position; at != "" && at != d.messageID {
			d.Headers.Set(SourcePositionHeader, at)
		}
	}
}

// An unstamped is a draft that gets its metadata on the tap's own lane, which saves the main flow that work.
type unstamped draft

func (u *unstamped) Process(ctx context.Context, cp *route.Exchange) error {
	steps, err := u.Pick(ctx, cp, private.Key)
	if steps == nil {
		return err
	}
	return steps.Process(ctx, cp)
}

// Pick returns the copy's steps for the engine to run, so that no goroutine has to wait for their last send.
func (u *unstamped) Pick(ctx context.Context, _ *route.Exchange, _ private.Access) (route.Processor, error) {
	d := (*draft)(u)
	if d.postponed {
		if err := d.decide(ctx); err != nil || d.outcome != pending {
			return nil, err
		}
	}
	if !d.stamped {
		d.stamp()
		d.addKeys()
	}
	return u.tap.job.Steps, nil
}

// unfit wraps the error for a message that cannot be redacted or reduced to the selected fields. Its text contains
// nothing from the message, so a stub may include it.
type unfit struct{ error }
