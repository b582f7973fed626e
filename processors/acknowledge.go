package processors

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/edi/edibody"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// errorCodeProperty lets a route choose the code with which CONTRL, 997 or 999 rejects a message.
const errorCodeProperty = "CamelEdiErrorCode"

var errorCode = regexp.MustCompile(`^[0-9A-Z]{1,3}$`)

// Acknowledge sends each message of an HL7, EDIFACT or X12 body through Steps, as a split does, and then makes the body
// the answer for the sender: an ACK, a CONTRL, or a 997 or 999.
//
// A message is rejected if it is broken, if its group or interchange is, or if a step fails on it with a [route.Permanent]
// error, as a validation does. The route's error handler has no part in that. Any other failure, such as a destination's,
// fails the whole exchange, and no answer is made. An acknowledgement is not acknowledged: the exchange then stops.
type Acknowledge struct {
	// Steps may be nil.
	Steps route.Processor
	// X12 is 997 or 999. By default a group that follows an implementation guide of version 5010 or later gets a 999.
	X12 string
}

// Check returns the mistake in a.
func (a Acknowledge) Check() error {
	if a.X12 != "" && a.X12 != "997" && a.X12 != "999" {
		return errors.New("acknowledge: X12 is answered with 997 or 999")
	}
	return nil
}

// Process answers ex.
func (a Acknowledge) Process(ctx context.Context, ex *route.Exchange) error {
	whole := ex.Copy()
	var verdicts []*edi.Verdict
	var charset textio.Charset
	faulty := map[int]bool{} // the groups and interchanges, by the offset of their header
	for u, err := range edibody.Walk(whole) {
		if err != nil {
			return err
		}
		if verdicts, charset = append(verdicts, edi.VerdictOn(u.Unit)), u.Charset(); u.Fault != nil {
			ex.Logger().Warn("acknowledge: a part of the input is rejected", "route", ex.RouteID(), "error", u.Fault)
			faulty[u.Header().Offset] = true
		}
	}
	if _, err := edi.Acknowledge(verdicts, a.X12, time.Now()); err != nil { // before any step has had an effect
		return edibody.Fail(err)
	}
	if a.Steps != nil {
		if err := a.judge(ctx, ex, whole, verdicts, faulty); err != nil {
			return err
		}
	}
	answer, err := edi.Acknowledge(verdicts, a.X12, time.Now())
	if ex.Stopped = answer == ""; ex.Stopped {
		return err
	}
	err = ex.SetBody(answer) // which is in the input's charset
	ex.SetCharset(string(charset))
	return err
}

// judge takes the sound messages through the steps, and gives the verdicts the outcomes.
func (a Acknowledge) judge(ctx context.Context, ex, whole *route.Exchange, verdicts []*edi.Verdict, faulty map[int]bool) error {
	var failed atomic.Bool
	_, err := Fanout{}.run(ctx, ex, func(yield func(branch, error) bool) {
		n, identify := -1, route.Internal(private.Key).Parts(ex)
		for u, err := range edibody.Walk(whole) {
			if n++; err != nil || n == len(verdicts) {
				yield(branch{}, cmp.Or(err, errors.New("the file has changed while it was read")))
				return
			}
			sound := u.IsMessage()
			for _, header := range u.Headers {
				sound = sound && (header.Name == "" || !faulty[header.Offset])
			}
			if !sound {
				continue
			}
			part, verdict := whole.Copy(), verdicts[n]
			u.Part().Put(part)
			identify(part, n)
			if failed.Load() || !yield(branch{part, route.ProcessorFunc(func(ctx context.Context, part *route.Exchange) error {
				err := a.try(ctx, part, verdict)
				failed.CompareAndSwap(false, err != nil)
				return err
			})}, nil) {
				return
			}
		}
	})
	return err
}

func (a Acknowledge) try(ctx context.Context, part *route.Exchange, verdict *edi.Verdict) error {
	charset := textio.Of(part.Text(), textio.Charset(part.Charset()))
	err := route.Catch(ctx, part, 0, a.Steps)
	if err == nil || route.Abandoned(ctx, err) {
		return err
	} else if !route.IsPermanent(err) {
		return route.Cause(err)
	}
	verdict.Reason = cmp.Or(route.Cause(err).Error(), "refused")
	if spelled, err := charset.Encode(verdict.Reason); err == nil { // else UTF-8 is better than no reason
		verdict.Reason = spelled
	}
	if code := route.Text(part.Property(errorCodeProperty)); errorCode.MatchString(code) {
		verdict.Code = code
	} else if code != "" {
		part.Logger().Warn("acknowledge: "+errorCodeProperty+" must be one to three digits or capitals, and is not used", "route", part.RouteID())
	}
	part.Logger().Warn("acknowledge: a message is rejected", "route", part.RouteID(), "byte", verdict.Header().Offset, "error", route.Cause(err))
	return nil
}
