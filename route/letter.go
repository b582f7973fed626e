package route

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/route/internal/errs"
)

// CaughtProperty is the property that holds the error which an error handler or a doCatch has caught.
const CaughtProperty = "CamelExceptionCaught"

// ErrorHeader carries the text of a dead letter's error.
const ErrorHeader = "sakia_error"

var letterHeaderNames = []string{
	letters.FailedRouteHeader, letters.FailedStepHeader, letters.AttemptsHeader, ErrorHeader, letters.RouteHeader, letters.FailedAtHeader, letters.IDHeader, EnvelopeHeader,
}

// An arrival is a snapshot of a message's headers and properties as it entered a route. A resend restores them. It is
// never modified.
type arrival struct {
	headers    Headers
	properties map[string]any // only those that a source has set
}

// arrival returns an arrival that shares ex's headers and properties, so ex must not be modified afterwards.
func (ex *Exchange) arrival() arrival { return arrival{ex.Headers, ex.properties} }

// A letter records when and where a failed message became a dead letter.
type letter struct {
	id    uint64
	route string
	at    time.Time
	// reenters is the route that a resend runs the message through, and arrival is how the message first entered that
	// route.
	reenters string
	arrival
}

// Divert turns ex into the dead letter for this failure. Brokers receive the failure's details in headers, and
// expressions see them in Camel's properties. After undo, ex is an ordinary message again.
func (f *Failure) Divert(ex *Exchange) (undo func()) {
	before, by := ex.failure, cmp.Or(ex.RouteID(), f.Route)
	ex.failure, ex.flaw = f, nil
	if f.letter = (letter{rand.Uint64(), by, time.Now().UTC(), by, ex.arrived}); f.letter.headers == nil {
		f.letter.headers = ex.Copy().Headers // it never entered a route: an aggregate's result, for example
	}
	ex.Properties()[CaughtProperty], ex.properties["CamelFailureRouteId"] = f.Err, ex.RouteID()
	ex.properties["CamelFailureEndpoint"] = ex.sentTo
	return func() { ex.failure = before }
}

// letterHeaders returns the headers that describe a dead letter's failure, or nil if ex is not a dead letter.
func (ex *Exchange) letterHeaders() Headers {
	f := ex.failure
	if f == nil {
		return nil
	}
	all := Headers{
		{Name: letters.FailedRouteHeader, Value: f.Route},
		{Name: letters.FailedStepHeader, Value: f.Step},
		{Name: letters.AttemptsHeader, Value: strconv.Itoa(f.Attempts)},
		{Name: ErrorHeader, Value: errs.Brief(f.Err)},
		{Name: letters.RouteHeader, Value: f.letter.route},
		{Name: letters.FailedAtHeader, Value: Text(f.letter.at)},
		{Name: letters.IDHeader, Value: ex.letterID()},
	}
	if envelope := ex.envelope(); envelope != "" {
		all.Add(EnvelopeHeader, envelope)
	}
	return all
}

// letterID returns the dead letter's ID. If the dead letter is split, each part has a different ID.
func (ex *Exchange) letterID() string { return fmt.Sprintf("%016x", ex.failure.letter.id^ex.part) }

// Resends returns how often the message has been resent from a dead letter channel or a message store.
func (ex *Exchange) Resends() int { return ex.resends }
