package reply

import (
	"context"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// passedOn is a place whose visits count the sends that have carried a request's reply address, or have gone to it.
const passedOn = "reply address"

// Carries reports whether a send that waits for no reply is to carry the reply address of ex. If it does, the reply is left to
// whoever gets it. A tap's copy never does, or its observer would answer for the original.
func (o Options) Carries(ex *route.Exchange, names Names) bool {
	if ex.Headers.Get(names.Address) == nil || o.Disable || ex.Scope().Tap() != "" {
		return false
	}
	ex.Visit(passedOn)
	return true
}

// Addressed notes the destination of a send, since a route may reply by hand.
func Addressed(ex *route.Exchange, destination string) {
	if address := ex.Property(addressProperty); address != nil && address == destination {
		ex.Visit(passedOn)
	}
}

const addressProperty = "SakiaReplyAddress"

// Answer has send called with the message as its route leaves it, once all that follows from it is safe, if the message asks for
// a reply. Its source is acknowledged after that. A reply that cannot be sent is logged and counted, and does not fail the message.
func (o Options) Answer(in *route.Intake, request *route.Exchange, names Names, send func(ctx context.Context, result *route.Exchange, address string) error) {
	address := route.Text(request.Headers.Get(names.Address))
	if address == "" || o.Disable || o.Pattern == "InOnly" {
		return
	}
	asked := request.Text()
	route.Internal(private.Key).Answer(in, request, func(ex *route.Exchange) {
		if ex.Properties()[addressProperty] = address; o.Pattern == "InOut" {
			ex.Headers.Delete(names.Address)
		}
		var result *route.Exchange
		ex.WhenSafe(func(err error, release func(error)) {
			if result == nil || !o.isReply(result, asked, err) {
				release(nil)
				return
			}
			result.Forget()
			result.Headers.Delete(names.Address)
			go func() {
				err := send(in.Context(), result, address)
				if err != nil && in.Context().Err() == nil {
					in.Logger().Warn("a reply could not be sent", "route", in.RouteID(), "message", result.Origin.ID, "error", err)
					in.Count(route.Counter{Name: "replies_unsent", Help: "Replies that the broker did not take.", Channel: result.Origin.Channel}, 1)
					err = nil
				}
				release(err)
			}()
		})
		ex.Afterwards(func(_ context.Context, ex *route.Exchange, err error) {
			if err == nil {
				result = ex.Copy()
			}
		})
	})
}

// isReply reports whether what a route has made of a request is to be sent back. A route that only stores or forwards requests
// must not answer in the place of their service, and a dead letter is no reply unless an error handler has made it one.
func (o Options) isReply(result *route.Exchange, request string, err error) bool {
	changed := result.Text() != request
	switch {
	case err != nil && (result.Failure() == nil || !changed):
		return false
	case o.Pattern == "InOut":
		return true
	}
	return changed && result.Visit(passedOn) == 1
}
