package route

import (
	"cmp"
	"strconv"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
)

// CaughtProperty holds the error that a handler or a catch has taken.
const CaughtProperty = "CamelExceptionCaught"

// ErrorHeader carries the text of a dead letter's error.
const ErrorHeader = "sakia_error"

// These say where a dead letter has failed, which route gave it up, and when.
const (
	failedRouteHeader, failedStepHeader, attemptsHeader = "sakia_failed_route", "sakia_failed_step", "sakia_attempts"
	routeHeader, failedAtHeader                         = "sakia_route", "sakia_failed_at"
)

var letterHeaderNames = []string{failedRouteHeader, failedStepHeader, attemptsHeader, ErrorHeader, routeHeader, failedAtHeader, EnvelopeHeader}

// An arrival is what a message had as it entered a route, apart from its body. Nothing changes it.
type arrival struct {
	headers    Headers
	properties map[string]any // only those that a source has set
}

// arrival is for an exchange that nothing changes.
func (ex *Exchange) arrival() arrival { return arrival{ex.Headers, ex.properties} }

// A letter is how a failure was given up.
type letter struct {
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
	if f.letter = (letter{by, time.Now().UTC(), by, ex.arrived}); f.letter.headers == nil {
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
		{Name: failedRouteHeader, Value: f.Route},
		{Name: failedStepHeader, Value: f.Step},
		{Name: attemptsHeader, Value: strconv.Itoa(f.Attempts)},
		{Name: ErrorHeader, Value: errs.Brief(f.Err)},
		{Name: routeHeader, Value: f.letter.route},
		{Name: failedAtHeader, Value: Text(f.letter.at)},
	}
	if envelope := ex.envelope(); envelope != "" {
		all.Add(EnvelopeHeader, envelope)
	}
	return all
}

// Resends counts how often the message has come back from a dead letter channel or a message store.
func (ex *Exchange) Resends() int { return ex.resends }
