package wiretap

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// A draft is a copy on the main flow. It is to be sent if its outcome is pending.
type draft struct {
	*route.Exchange
	tap       *tap
	outcome   outcome
	captured  time.Time
	messageID string // before redaction
	stamped   bool
	// postponed leaves all to the tap's own lane, since the main flow must not wait for a schema registry.
	postponed bool
}

// copy counts an arrival and makes its copy.
func (t *tap) copy(ctx context.Context, ex *route.Exchange) (*draft, error) {
	t.ledger.arrive(1)
	d := &draft{Exchange: ex.Copy(), tap: t, captured: t.scope.Now(), messageID: ex.Origin.ID}
	if d.DropSecrets(); d.ExpectsReply() { // nobody waits for a copy
		delete(d.Properties(), route.PatternProperty)
	}
	if t.scope.Adopt(d.Exchange); t.delivery == BestEffort && d.AwaitsSchema() && t.readsBody() {
		d.postponed = true
		return d, nil
	}
	return d, d.decide(ctx)
}

func (d *draft) decide(ctx context.Context) error {
	err := route.Try(ctx, d, d.Exchange)
	if err != nil {
		d.outcome = failed
	}
	return err
}

// readsBody reports whether the main flow's part of the tap may look into a message.
func (t *tap) readsBody() bool {
	set := t.scope.TapSettings()
	return !set.Disabled && (len(t.redactors) > 0 || t.when != nil || set.When != nil || t.sampleBy != nil || t.messageID != nil)
}

// takesAllWhole reports whether each message gets a copy of its own size.
func (t *tap) takesAllWhole() bool {
	set := t.scope.TapSettings()
	return !set.Disabled && !t.readsBody() && t.percent == 100 && set.Percent == nil && t.expires.IsZero() && t.mode != HeadersOnly
}

// Process decides whether the copy is to be sent, and if so redacts it.
func (d *draft) Process(ctx context.Context, cp *route.Exchange) (err error) {
	t := d.tap
	if d.outcome, err = t.choose(ctx, cp, d.captured); d.outcome != pending {
		return err
	}
	if cp.Stream() != nil && t.mode != HeadersOnly {
		return unfit{errors.New("the message is above the size limit")}
	} else if cp.Stream() != nil {
		_ = cp.SetBody("") // text always can be set
	}
	if err := t.countHop(cp); err != nil {
		return err
	}
	if t.messageID != nil && t.metadata != NoMetadata {
		if id, err := t.messageID.Evaluate(ctx, cp); err != nil {
			return err
		} else if id != nil {
			d.messageID = strings.Clone(route.Text(id)) // a slice of the body would keep all of it in memory
		}
	}
	if len(t.redactors) > 0 || t.delivery == Durable {
		d.stamp()
	}
	for _, r := range t.redactors {
		cp.Forget()
		if err := r.Process(ctx, cp); err != nil {
			return unfit{err}
		}
	}
	if t.mode == HeadersOnly && !cp.IsNull() { // here, so that no body waits in the buffer
		return cp.SetBody("") // null would be a tombstone, and delete the key from a compacted topic
	}
	return nil
}

func (t *tap) choose(ctx context.Context, cp *route.Exchange, now time.Time) (outcome, error) {
	set := t.scope.TapSettings()
	if set.Disabled || !t.expires.IsZero() && now.After(t.expires) {
		return filtered, nil
	}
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
		return sampledOut, err
	}
	return pending, nil
}

// stamp adds the metadata as headers. They come before redaction, which must cover them.
func (d *draft) stamp() {
	unsign(d.Exchange)
	if d.stamped = true; d.tap.metadata != NoMetadata {
		d.tap.sign(d.Exchange, d.captured)
		d.Headers.Add(OriginalMessageIDHeader, d.messageID)
		if at := d.Origin.Position; at != "" && at != d.messageID && (d.tap.messageID != nil || d.Headers.Get(route.FileNameHeader) != any(d.messageID)) {
			d.Headers.Set(SourcePositionHeader, at)
		}
	}
}

// An unstamped draft gets its metadata on the tap's own lane, which spares the main flow that work.
type unstamped draft

func (u *unstamped) Process(ctx context.Context, cp *route.Exchange) error {
	steps, err := u.Pick(ctx, cp, private.Key)
	if steps == nil {
		return err
	}
	return steps.Process(ctx, cp)
}

// Pick lets the engine run the copy's steps itself, so that their last send waits on no goroutine.
func (u *unstamped) Pick(ctx context.Context, _ *route.Exchange, _ private.Access) (route.Processor, error) {
	d := (*draft)(u)
	if d.postponed {
		if err := d.decide(ctx); err != nil || d.outcome != pending {
			return nil, err
		}
	}
	if !d.stamped {
		d.stamp()
	}
	return u.tap.job.Steps, nil
}

// unfit is the error of a message that cannot be redacted or cut down. It quotes nothing.
type unfit struct{ error }
