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

// CaughtProperty holds the error that a handler or a catch has taken.
const CaughtProperty = "CamelExceptionCaught"

// ErrorHeader carries the text of a dead letter's error.
const ErrorHeader = "sakia_error"

var letterHeaderNames = []string{
	letters.FailedRouteHeader, letters.FailedStepHeader, letters.AttemptsHeader, ErrorHeader, letters.RouteHeader, letters.FailedAtHeader, letters.IDHeader, EnvelopeHeader,
}

// An arrival is what a message had as it entered a route, apart from its body. Nothing changes it.
type arrival struct {
	headers    Headers
	properties map[string]any // only those that a source has set
}

// arrival is for an exchange that nothing changes.
func (ex *Exchange) arrival() arrival { return arrival{ex.Headers, ex.properties} }

// A letter is how a failure was given up.
type letter struct {
	id    uint64
	route string
	at    time.Time
	// The message is sent again through the route reenters, as it arrived there.
	reenters string
	arrival
}

// Divert makes ex the dead letter of this failure: brokers get the failure in its headers, and
// expressions see it in Camel's properties. After undo it is an ordinary message again.
func (f *Failure) Divert(ex *Exchange) (undo func()) {
	before, by := ex.failure, cmp.Or(ex.RouteID(), f.Route)
	ex.failure, ex.flaw = f, nil
	if f.letter = (letter{rand.Uint64(), by, time.Now().UTC(), by, ex.arrived}); f.letter.headers == nil {
		f.letter.headers = ex.Copy().Headers // it is a result of an aggregate, say, which has arrived nowhere
	}
	ex.Properties()[CaughtProperty], ex.properties["CamelFailureRouteId"] = f.Err, ex.RouteID()
	ex.properties["CamelFailureEndpoint"] = ex.sentTo
	return func() { ex.failure = before }
}

// letterHeaders returns what a dead letter has besides its own headers, or nil for any other exchange.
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

// letterID differs between the parts of a letter that has been split.
func (ex *Exchange) letterID() string { return fmt.Sprintf("%016x", ex.failure.letter.id^ex.part) }

// Resends counts how often the message has come back from a dead letter channel or a message store.
func (ex *Exchange) Resends() int { return ex.resends }
