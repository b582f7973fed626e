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

// errorCodeProperty lets a route choose the error code that a CONTRL, 997 or 999 reports for a rejected message.
const errorCodeProperty = "CamelEdiErrorCode"

var errorCode = regexp.MustCompile(`^[0-9A-Z]{1,3}$`)

// Acknowledge sends each message of an HL7, EDIFACT or X12 body through Steps, as a split does. It then replaces the
// body with the acknowledgement for the sender: an ACK, a CONTRL, or a 997 or 999.
//
// A message is rejected if it is malformed, if its group or interchange is malformed, or if a step fails on it with a
// [route.Permanent] error, such as a failed validation. The route's error handler is not called for a rejection. Any
// other failure, such as an error from a destination, fails the whole exchange, and no acknowledgement is built. If the
// input is itself an acknowledgement, the exchange is stopped without a reply.
type Acknowledge struct {
	// Steps processes each well-formed message. It may be nil.
	Steps route.Processor
	// X12 is the transaction set that acknowledges X12 input: "997" or "999". By default a group gets a 999 if it
	// follows an implementation guide of version 5010 or later, and a 997 otherwise.
	X12 string
}

// Check returns an error if the options are invalid.
func (a Acknowledge) Check() error {
	if a.X12 != "" && a.X12 != "997" && a.X12 != "999" {
		return errors.New("acknowledge: the acknowledgement for X12 must be 997 or 999")
	}
	return nil
}

// Process runs the steps for each message in ex, and replaces the body with the acknowledgement.
func (a Acknowledge) Process(ctx context.Context, ex *route.Exchange) error {
	whole := ex.Copy()
	var verdicts []*edi.Verdict
	var charset textio.Charset
	faulty := map[int]bool{} // the malformed groups and interchanges, by the offset of their header
	for u, err := range edibody.Walk(whole) {
		if err != nil {
			return err
		}
		if verdicts, charset = append(verdicts, edi.VerdictOn(u.Unit)), u.Charset(); u.Fault != nil {
			ex.Logger().Warn("acknowledge: a part of the input is rejected", "route", ex.RouteID(), "error", u.Fault)
			faulty[u.Header().Offset] = true
		}
	}
	// If no acknowledgement can be built, fail before any step has had an effect.
	if _, err := edi.Acknowledge(verdicts, a.X12, time.Now()); err != nil {
		return edibody.Fail(err)
	}
	if a.Steps != nil {
		if err := a.runSteps(ctx, ex, whole, verdicts, faulty); err != nil {
			return err
		}
	}
	answer, err := edi.Acknowledge(verdicts, a.X12, time.Now())
	if ex.Stopped = answer == ""; ex.Stopped {
		return err
	}
	err = ex.SetBody(answer) // the acknowledgement is encoded in the input's charset
	ex.SetCharset(string(charset))
	return err
}

// runSteps sends each well-formed message through the steps, and records any rejection in that message's verdict.
func (a Acknowledge) runSteps(ctx context.Context, ex, whole *route.Exchange, verdicts []*edi.Verdict, faulty map[int]bool) error {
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
	// If the input's charset cannot encode the reason, leave it in UTF-8, which is better than giving no reason.
	if spelled, err := charset.Encode(verdict.Reason); err == nil {
		verdict.Reason = spelled
	}
	if code := route.Text(part.Property(errorCodeProperty)); errorCode.MatchString(code) {
		verdict.Code = code
	} else if code != "" {
		part.Logger().Warn("acknowledge: "+errorCodeProperty+" is ignored, because it must be one to three digits or capital letters", "route", part.RouteID())
	}
	part.Logger().Warn("acknowledge: a message is rejected", "route", part.RouteID(), "byte", verdict.Header().Offset, "error", route.Cause(err))
	return nil
}
