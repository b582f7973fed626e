// Package restcall prepares and validates a request before the route of a REST operation handles it, as Camel does.
// Start with [Check].
package restcall

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/route"
)

// StatusHeader is the header that sets the HTTP status of a response.
const StatusHeader = "CamelHttpResponseCode"

// CORS holds the headers that Camel adds to responses when enableCORS is set.
var CORS = map[string]string{
	"Access-Control-Allow-Origin":  "*",
	"Access-Control-Allow-Methods": "GET, HEAD, POST, PUT, DELETE, TRACE, OPTIONS, CONNECT, PATCH",
	"Access-Control-Allow-Headers": "Origin, Accept, X-Requested-With, Content-Type, Access-Control-Request-Method, Access-Control-Request-Headers",
	"Access-Control-Max-Age":       "3600",
}

var parameter = regexp.MustCompile(`\{[^}]*\}`)

// Shape returns a path without the names of its parameters: /orders/{} for /orders/{id}.
func Shape(path string) string { return parameter.ReplaceAllString(path, "{}") }

// Param describes a parameter of a request.
type Param struct {
	// In is path, query, header, body or formData.
	Name, In string
	Required bool
	Default  string
	Allowed  []string
}

// Check is the first step of an operation's route. It fills in default values. If Validate is set, it rejects an
// invalid request with the same status and text as Camel.
type Check struct {
	Params             []Param
	Validate           bool
	Consumes, Produces string
	// Headers are added to the response after the route has finished, so the route's steps cannot remove them.
	Headers map[string]string
}

// Process implements [route.Processor].
func (c Check) Process(_ context.Context, ex *route.Exchange) error {
	if c.Headers != nil {
		ex.Afterwards(func(_ context.Context, ex *route.Exchange, _ error) {
			for name, value := range c.Headers {
				ex.Headers.Set(name, value)
			}
		})
	}
	for _, p := range c.Params {
		if p.Default != "" && p.In != "body" && ex.Header(p.Name) == nil {
			ex.Headers.Set(p.Name, p.Default)
		}
	}
	if !c.Validate {
		return nil
	}
	status, reason := c.refusal(ex)
	if status == 0 {
		return nil
	}
	ex.Headers, ex.Stopped = route.Headers{{Name: StatusHeader, Value: status}, {Name: "Content-Type", Value: "text/plain; charset=utf-8"}}, true
	return ex.SetBody(reason)
}

// refusal returns the status and text with which to reject a request, or 0 if the request is valid. It does not check
// Content-Type against Consumes, because the server has already done so.
func (c Check) refusal(ex *route.Exchange) (status int, reason string) {
	lacks := func(in string) bool {
		return slices.ContainsFunc(c.Params, func(p Param) bool { return p.In == in && p.Required && ex.Header(p.Name) == nil })
	}
	isForbidden := func(p Param) bool {
		return p.Allowed != nil && p.In != "body" && ex.Header(p.Name) != nil && !slices.Contains(p.Allowed, route.Text(ex.Header(p.Name)))
	}
	body := strings.TrimSpace(ex.Text())
	switch {
	case !accepts(route.Text(ex.Header("Accept")), c.Produces):
		return http.StatusNotAcceptable, ""
	case lacks("query"):
		reason = "Some of the required query parameters are missing."
	case lacks("header"):
		reason = "Some of the required HTTP headers are missing."
	case slices.ContainsFunc(c.Params, isForbidden):
		reason = "Some of the query parameters or HTTP headers has a not-allowed value."
	case body == "" && slices.ContainsFunc(c.Params, func(p Param) bool { return p.In == "body" && p.Required }):
		reason = "The request body is missing."
	case body != "" && strings.Contains(route.Text(ex.Header("Content-Type")), "json") && strings.Contains(c.Consumes, "json") && !json.Valid([]byte(body)):
		reason = "Invalid JSon payload."
	default:
		return 0, ""
	}
	return http.StatusBadRequest, reason
}

func accepts(accept, produces string) bool {
	for wanted := range strings.SplitSeq(strings.ToLower(accept), ",") {
		wanted, _, _ = strings.Cut(strings.TrimSpace(wanted), ";")
		if produces == "" || strings.Contains(strings.ToLower(produces), strings.TrimRight(strings.TrimPrefix(wanted, "*/"), "*")) {
			return true
		}
	}
	return false
}
