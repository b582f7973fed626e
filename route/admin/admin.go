// Package admin serves an engine over HTTP: its health and metrics, the control bus, and a console.
//
// Message content is always redacted in its responses, unless a caller with the role [Bodies] asks for
// the original. Start with [Handler]. The file docs/openapi.yaml describes every operation.
package admin

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"reflect"

	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/route"
)

// largestRequest limits the body of a request. It is far more than any command needs.
const largestRequest = 16 << 10

// Config says who may do what.
type Config struct {
	// Tokens lists the callers who may use the API. If it is empty, any caller on loopback has the role [Operate].
	Tokens []Token
	// Hosts lists the host names under which the server accepts requests. IP addresses and localhost need not be listed.
	Hosts []string
	// Allowed lists the endpoints that a caller may name: as the destination of a live tap or of a skipped message, or as
	// the channel to resend from. Each is a URI, or a prefix followed by *.
	Allowed []string
	// Redact is applied to every message that the API shows. If it is nil, only the role [Bodies] can see messages.
	Redact route.Processor
	// StoreKeys decrypts the entries of encrypted message stores. Its form is ID:SECRET,ID:SECRET.
	StoreKeys string
	// Expression compiles an expression that is written as in a route file; pass a wrapper of yaml.Expression. If it is nil, a
	// search for a person evaluates only the business keys that are written in the expr language.
	Expression func(yaml string) (route.Expression, error)
}

type server struct {
	Config
	engine   *route.Engine
	routes   *deploy.Manager // nil unless the engine is a runner's
	channels channelCache
}

//go:embed console
var console embed.FS

// Handler serves the console at /, and /healthz, /readyz, /metrics and /api/. Beyond loopback, serve
// it with TLS.
func Handler(e *route.Engine, c Config) http.Handler {
	return (&server{Config: c, engine: e}).handler()
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, ep := range s.endpoints() {
		limit := largestRequest
		if ep.pattern == editPattern {
			limit += 2 * s.engine.Scope().Limits().MessageSize // JSON escapes some of it
		} else if ep.needs == Deploy {
			limit = largestFile
		}
		mux.Handle(ep.pattern, http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(ep, w, r) }), int64(limit)))
	}
	pages, _ := fs.Sub(console, "console") // the folder is embedded, so this cannot fail
	mux.Handle("GET /{$}", http.FileServerFS(pages))
	mux.Handle("GET /console/", http.FileServerFS(console))
	return s.guard(mux)
}

// An endpoint is one operation of the API. docs/openapi.yaml describes each, and a test compares the two.
type endpoint struct {
	pattern string
	needs   Role
	handler
}

// A handler computes a response, which is then written as JSON.
type handler struct {
	// body is the type of the request's JSON, or nil if the request has none. response is the type that call returns.
	body, response reflect.Type
	call           func(request) (any, error)
}

// errWritten is returned by a handler that has written the response itself, such as a stream or a CSV file.
var errWritten = errors.New("the response is already written")

// respond makes a handler for a request that has no body.
func respond[R any](do func(request) (R, error)) handler {
	return handler{response: reflect.TypeFor[R](), call: func(r request) (any, error) { return do(r) }}
}

// show makes a handler that responds with the result of get.
func show[R any](get func() R) handler {
	return respond(func(request) (R, error) { return get(), nil })
}

// accept makes a handler for a request with a JSON body. An empty body counts as {}, and an unknown field is refused.
func accept[T, R any](do func(request, T) (R, error)) handler {
	return handler{reflect.TypeFor[T](), reflect.TypeFor[R](), func(r request) (any, error) {
		var body T
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&body)
		switch tooLarge, ok := errors.AsType[*http.MaxBytesError](err); {
		case ok:
			return nil, statusError{fmt.Errorf("the request is larger than the limit of %d bytes", tooLarge.Limit), http.StatusRequestEntityTooLarge}
		case err != nil && !errors.Is(err, io.EOF):
			return nil, statusError{fmt.Errorf("the request's body: %w", err), http.StatusBadRequest}
		}
		return do(r, body)
	}}
}

type request struct {
	*http.Request
	w http.ResponseWriter
	caller
}

// A statusError is an error with the HTTP status that reports it.
type statusError struct {
	error
	status int
}

func (s *server) serve(ep endpoint, w http.ResponseWriter, r *http.Request) {
	who := s.identify(r)
	var answer any
	err := who.may(ep.needs)
	if err == nil {
		answer, err = ep.call(request{r, w, who})
	}
	status := http.StatusConflict // by default, the request was valid but the work failed
	known, hasStatus := errors.AsType[statusError](err)
	switch {
	case errors.Is(err, errWritten):
		return
	case err == nil:
		writeJSON(w, http.StatusOK, answer)
		return
	case hasStatus:
		status = known.status
	case errors.Is(err, inquiry.ErrForbidden):
		status = http.StatusForbidden
	case errors.Is(err, route.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, route.ErrInvalid):
		status = http.StatusBadRequest
	}
	writeError(w, status, err)
}

// Refusal is the body of every error response. If part of the work was done, the response also has the field
// result, which describes that part.
type Refusal struct {
	Error string `json:"error"`
}

func writeError(w http.ResponseWriter, status int, err error) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	part, _ := errors.AsType[partly](err)
	writeJSON(w, status, struct {
		Refusal
		Result any `json:"result,omitempty"`
	}{Refusal{err.Error()}, part.result})
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(v) // it fails only if the client has disconnected
}
