// Package admin serves an engine over HTTP: its health and metrics, the control bus, and a console.
//
// Nothing from a message leaves through it unredacted, unless a token with the role [Bodies] asks for
// that. Start with [Handler].
package admin

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"

	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/route"
)

// largestRequest is far more than any order needs.
const largestRequest = 16 << 10

// Config says who may do what.
type Config struct {
	// Tokens are the callers. With none, any caller on loopback has the role [Operate].
	Tokens []Token
	// Hosts are the names that the server is reached by. Addresses and localhost need not be listed.
	Hosts []string
	// Allowed are the endpoints that a live tap may send to, each a URI or a prefix with a * after it.
	// Messages may also be skipped to those, and sent again from them.
	Allowed []string
	// Redact is applied to the messages that are shown. If it is nil, only [Bodies] gets to see any.
	Redact route.Processor
	// StoreKeys open the encrypted entries of message stores.
	StoreKeys string
	// Expression compiles one as a route file has it, as yaml.Expression does. Without it, a search for a person evaluates only the
	// keys that are in expr.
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
	pages, _ := fs.Sub(console, "console") // it is there
	mux.Handle("GET /{$}", http.FileServerFS(pages))
	mux.Handle("GET /console/", http.FileServerFS(console))
	return s.guard(mux)
}

// An endpoint answers with a value to write as JSON, or with nil if it has written its own answer.
type endpoint struct {
	pattern string
	needs   Role
	answer  func(request) (any, error)
}

type request struct {
	*http.Request
	w http.ResponseWriter
	caller
}

// A statusError has the HTTP status to answer with.
type statusError struct {
	error
	status int
}

func (s *server) serve(ep endpoint, w http.ResponseWriter, r *http.Request) {
	who := s.identify(r)
	var answer any
	err := who.may(ep.needs)
	if err == nil {
		answer, err = ep.answer(request{r, w, who})
	}
	status := http.StatusConflict // the order was right, and did not work
	known, hasStatus := errors.AsType[statusError](err)
	switch {
	case err == nil && answer == nil:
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

// Refusal is the body of every answer that is an error. Where a part of the work is done, it also has that under result.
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
	_ = encoder.Encode(v) // the client has gone
}
