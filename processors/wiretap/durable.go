package wiretap

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
)

// stubProperty is the exchange property that marks a stub, so that the stub skips the copy's steps. A header would be
// unsafe, because a sender could set it.
const stubProperty = "SakiaTapStub"

// A durable is a tap that writes its copies to a spool, already redacted and reduced to the selected parts. The copy's
// steps run when the copy is read back from the spool.
type durable struct {
	*tap
	shaper shaper
}

func newDurable(t *tap, s *route.Scope, copies, stubs route.Processor) (route.Processor, error) {
	d := &durable{tap: t, shaper: newShaper(t.config)}
	owner := s.RouteID()
	if t.info.ID != "" {
		owner = t.scope.Tap()
	}
	var err error
	d.spool, err = t.scope.NewSpool(route.SpoolConfig{
		// The name includes the destination, so that editing a route cannot send a backlog to another endpoint. The
		// name omits a default tap ID, because that ID changes when another tap is added earlier in the route.
		Name:     owner + "@" + t.info.Destination,
		MaxBytes: t.spoolSize, Drop: t.whenFull == Drop, OnError: t.onError,
		Steps: route.Internal(private.Key).Picking(func(_ context.Context, cp *route.Exchange) (route.Processor, error) {
			if isStub(cp) {
				return stubs, nil
			}
			return copies, nil
		}),
		Found: t.ledger.arrive, Finished: d.finished,
		Dropped: func(n int, cause error) {
			for range n {
				t.ledger.settle(dropped, cause)
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("wireTap: delivery is durable, and %w", err)
	}
	return d, nil
}

// Process makes the copy and writes it to the spool. It fails only if the engine abandons the message while the tap is
// waiting, as it does for room in the spool.
func (d *durable) Process(ctx context.Context, ex *route.Exchange) error {
	// Count the visit before any selection, so that sampling does not shift the copy IDs of a split message's parts.
	visit := ex.Visit(d.spool.Name)
	cp, err := d.copy(ctx, ex)
	if cp.outcome == pending {
		if err = d.shaper.shape(ctx, cp.Exchange); err != nil {
			err = unfit{err}
		}
	}
	if err != nil && !errors.Is(err, errLoop) && !route.Abandoned(ctx, err) {
		cp.record(ex, trail.Stub)
	} else {
		cp.record(ex, cp.trailOutcome())
	}
	switch {
	case route.Abandoned(ctx, err):
		d.ledger.settle(dropped, nil)
		return err
	case errors.Is(err, errLoop): // a stub would follow the same loop
		d.ledger.settle(failed, err)
		return nil
	case err != nil:
		d.stub(cp.Exchange, d.stubID(ctx, ex, cp.messageID), err)
		cp.addKeys()
	case cp.outcome != pending:
		d.ledger.settle(cp.outcome, nil)
		return nil
	}
	if d.metadata != NoMetadata {
		cp.Headers.Set(CopyIDHeader, d.copyID(ex, cp, visit))
	}
	return d.spool.Put(ctx, cp.Exchange)
}

// copyID returns a UUID that is the same if the source redelivers ex, and differs for any other message. The UUID
// cannot be used to confirm a guess about data that the copy omits.
func (d *durable) copyID(ex *route.Exchange, cp *draft, visit int) string {
	id := cp.messageID
	if visit == 0 {
		id = rand.Text()
	}
	hash, content := sha256.New(), cp.Exchange
	if len(d.redactors) > 0 && ex.Stream() == nil {
		// Hash the original, since encrypted fields make the redacted body differ each time.
		hash, content = d.redactors[0].Hash(), ex
	}
	fmt.Fprintf(hash, "%q %q %q %q %d ", d.spool.Name, ex.Origin.Channel, ex.Origin.Position, id, visit)
	hash.Write(frozen.Bytes(content.Text()))
	sum := hash.Sum(nil)
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // UUID version 8 (RFC 9562)
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// stubID returns the message ID to put in a stub. An ID can be a name or a patient number, and without a readable body
// to compare it with, redaction cannot recognise that. A tap that redacts therefore returns a pseudonym if the ID
// occurs in the body, is the file name, has no digit, or would be changed by redaction.
func (d *durable) stubID(ctx context.Context, ex *route.Exchange, id string) string {
	if len(d.redactors) == 0 || id == ex.Origin.Position {
		return id
	}
	plain := ex.Stream() == nil && !strings.Contains(ex.Text(), id) && ex.Headers.Get(route.FileNameHeader) != any(id) && strings.ContainsAny(id, "0123456789")
	probe := ex.Copy()
	_ = probe.SetBody(nil) // setting nil cannot fail
	probe.Headers.Set(OriginalMessageIDHeader, id)
	for _, r := range d.redactors {
		plain = plain && route.Try(ctx, r, probe) == nil && probe.Headers.Get(OriginalMessageIDHeader) == any(id)
	}
	if plain {
		return id
	}
	return d.redactors[0].Pseudonym(id)
}

// stub turns cp into a stub, which tells the observer that a copy is missing at this position.
func (d *durable) stub(cp *route.Exchange, id string, cause error) {
	reason := "an expression of the tap failed" // the error itself is withheld: one from Go code may quote the message
	if errors.As(cause, new(unfit)) {
		reason = cause.Error()
	}
	type notice struct {
		Channel  string `json:"source_channel"`
		Position string `json:"position"`
		Reason   string `json:"reason"`
	}
	cp.Origin.ID = cp.Origin.Position
	cp.Forget()
	cp.Headers = slices.DeleteFunc(cp.Headers, func(h route.Header) bool { return !isHopCount(h) })
	d.sign(cp, d.scope.Now())
	if cp.Headers.Add(OriginalMessageIDHeader, id); cp.Origin.Position != "" {
		cp.Headers.Add(SourcePositionHeader, cp.Origin.Position)
	}
	cp.Headers.Add(StubHeader, "true")
	cp.Properties()[stubProperty] = reason
	// Encoding strings cannot fail.
	_ = cp.SetBody(map[string]notice{StubHeader: {cp.Origin.Channel, cp.Origin.Position, reason}})
}

func isStub(cp *route.Exchange) bool { return cp.Properties()[stubProperty] != nil }

func (d *durable) finished(cp *route.Exchange, err error) {
	switch {
	case err != nil:
		if d.ledger.settle(failed, fmt.Errorf("set aside: %w", err)); cp != nil {
			d.trail.lose(cp, trail.Failed)
		}
	case cp == nil:
		d.ledger.settle(delivered, nil)
	case isStub(cp):
		d.ledger.settle(failed, fmt.Errorf("a stub was sent: %v", cp.Properties()[stubProperty]))
	default:
		d.done(cp, nil, false)
	}
}
