package reply

import (
	"context"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// passedOn names the counter, kept by Exchange.Visit, of the sends that have forwarded a request's reply address or
// were addressed to it.
const passedOn = "reply address"

// Carries reports whether a one-way send should include the reply address of ex. If it does, replying is left to the
// recipient. A tap's copy never includes the address, because the observer could then reply to the original request.
func (o Options) Carries(ex *route.Exchange, names Names) bool {
	if ex.Headers.Get(names.Address) == nil || o.Disable || ex.Scope().Tap() != "" {
		return false
	}
	ex.Visit(passedOn)
	return true
}

// Addressed records whether a send goes to the request's reply address, which means that the route sends the reply
// itself.
func Addressed(ex *route.Exchange, destination string) {
	if address := ex.Property(addressProperty); address != nil && address == destination {
		ex.Visit(passedOn)
	}
}

const addressProperty = "SakiaReplyAddress"

// Answer arranges a reply to request, if request has a reply address. Once everything that the message caused is safe,
// send is called with the message as it was at the end of the route. The source acknowledges the request after that. A
// reply that cannot be sent is logged and counted, but does not fail the message.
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

// isReply reports whether the route's result should be sent as a reply. A route that only stores or forwards requests
// must not reply on behalf of the real service. A dead letter is sent as a reply only if an error handler has changed
// its body.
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
