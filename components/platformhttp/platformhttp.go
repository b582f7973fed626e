// Package platformhttp is the component for platform-http: URIs, which run a route for each HTTP request and respond
// with its result.
//
// The response is sent once everything that the request caused is safe. A request's credentials and cookies become
// hidden headers, which expressions can read but which never reach a tap or a broker. Start with [New].
package platformhttp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Path     string        `uri:"path,path" doc:"Path to serve, such as /orders/{id}. Each {name} becomes a header."`
	Methods  []string      `uri:"httpMethodRestrict" doc:"HTTP methods to accept, separated by commas. The default is all methods."`
	Prefix   bool          `uri:"matchOnUriPrefix" doc:"Also serve every path below this one. The rest of the path is put in the header CamelHttpPath."`
	Consumes []string      `uri:"consumes" doc:"Media types to accept, separated by commas. A request body of another type gets 415. The default is all types."`
	Produces string        `uri:"produces" doc:"Media type of the response, unless the route sets Content-Type."`
	MaxBody  option.Size   `uri:"maxBodySize" default:"10MiB" doc:"Maximum size of a request body. A larger request gets 413."`
	Timeout  time.Duration `uri:"requestTimeout" default:"30s" doc:"Time limit for reading the request body and running the route. A route that takes longer is cancelled, and the caller gets 504."`
	InFlight int           `uri:"inFlight" default:"200" min:"1" doc:"Maximum number of requests that are processed concurrently. Further requests wait."`
	Username string        `uri:"authUsername" doc:"Require basic authentication with this user name."`
	Password string        `uri:"authPassword" doc:"Password that basic authentication requires."`
	Token    string        `uri:"authBearerToken" doc:"Require this bearer token. If authUsername is also set, a caller may use either method."`
	Exposed  []string      `uri:"exposeHeaders" doc:"Headers and query parameters to treat as ordinary headers, although their names look like those of credentials."`
	listening
}

// listening holds the options that all routes on one port must agree on.
type listening struct {
	Host string `uri:"host" default:"0.0.0.0" doc:"Address to listen on."`
	Port int    `uri:"port" default:"8080" min:"1" doc:"Port to listen on."`
	Cert string `uri:"certFile" doc:"PEM file of the server's certificate. Setting it turns on TLS."`
	Key  string `uri:"keyFile" doc:"PEM file of the private key for certFile."`
	CA   string `uri:"caFile" doc:"PEM file of certificate authorities. If it is set, callers must present a client certificate that one of them has signed."`
}

// New returns the component for platform-http: URIs.
func New() route.Component {
	return route.NewComponent("platform-http", route.Endpoints[options]{From: newSource})
}

// A server listens on one port, from the start of its first route until the engine stops.
type server struct {
	listening
	endpoints claim.Table[struct{}, *endpoint]
	// planned is used to detect conflicts with an endpoint that is being built. A pattern cannot be removed from a
	// ServeMux, so planned is rebuilt whenever an endpoint has been removed.
	planned paths

	mu      sync.Mutex
	serving *http.ServeMux // nil after a change, until the next request
	running *http.Server
	ended   sync.WaitGroup
}

// paths is a ServeMux together with the endpoints that are registered on it.
type paths struct {
	*http.ServeMux
	endpoints []*endpoint
}

func pathsOf(endpoints []*endpoint) paths {
	p := paths{http.NewServeMux(), endpoints}
	for _, e := range endpoints {
		_ = e.register(p.ServeMux) // each was checked for conflicts when it was added
	}
	return p
}

func (s *server) add(scope *route.Scope, e *endpoint) error {
	engine := route.Internal(private.Key)
	if engine.Owner(scope) == nil {
		return errors.New("requests can only start a route")
	}
	if others := s.endpoints.AllPlanned()[struct{}{}]; s.planned.ServeMux == nil || !slices.Equal(others, s.planned.endpoints) {
		s.planned = pathsOf(others)
	}
	if err := e.register(s.planned.ServeMux); err != nil {
		s.planned = paths{} // some of e's patterns may have been registered
		return err
	}
	s.planned.endpoints = append(s.planned.endpoints, e)
	s.endpoints.Add(engine.Owner(scope), struct{}{}, e)
	engine.OnCommit(scope, s.forgetPaths)
	engine.OnEnd(scope, s.forgetPaths)
	return nil
}

func (s *server) forgetPaths() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serving = nil
}

func (s *server) mux() *http.ServeMux {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.serving == nil {
		s.serving = pathsOf(s.endpoints.InForce(nil, struct{}{})).ServeMux
	}
	return s.serving
}

func newSource(s *route.Scope, o options) (route.Source, error) {
	type key struct{ port int }
	e := &endpoint{options: o, scope: s, slots: make(chan struct{}, o.InFlight)}
	e.server = route.Shared(s, key{o.Port}, func() *server { return &server{listening: o.listening} })
	e.Path = "/" + strings.TrimPrefix(o.Path, "/")
	config, err := web.TLS{CA: o.CA, Cert: o.Cert, Key: o.Key}.Config()
	switch {
	case err != nil:
		return nil, err
	case e.server.listening != o.listening:
		return nil, errors.New("another route listens on this port with a different host or different certificates")
	case (o.Username == "") != (o.Password == "") || o.CA != "" && o.Cert == "":
		return nil, errors.New("authUsername needs authPassword, and caFile needs certFile")
	case o.Cert != "":
		e.tls = config
	}
	return e, e.server.add(s, e)
}

func (e *endpoint) register(mux *http.ServeMux) (err error) {
	defer func() {
		if recover() != nil { // ServeMux panics on an invalid pattern and on a conflict
			err = errors.New("the path is not valid, or another route takes the same requests")
		}
	}()
	base := strings.TrimSuffix(e.Path, "/")
	paths, methods := []string{base, base + "/{$}"}, e.Methods
	if e.Prefix {
		paths[1] = base + "/{CamelHttpPath...}"
	}
	if base == "" {
		paths = paths[1:]
	}
	if methods == nil {
		methods = []string{""}
	}
	for _, method := range methods {
		for _, path := range paths {
			mux.Handle(strings.TrimSpace(strings.ToUpper(method)+" "+path), e)
		}
	}
	return nil
}

// ServeHTTP dispatches a request. It lets a path with an empty segment, such as /api/a//b, reach a route that matches a
// prefix. ServeMux would redirect such a request, so the second slash is escaped to prevent that.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	mux := s.mux()
	if path := r.URL.EscapedPath(); strings.Contains(path, "//") {
		escaped := r.Clone(r.Context())
		escaped.URL.RawPath = strings.ReplaceAll(path, "//", "/%2F")
		if _, pattern := mux.Handler(escaped); strings.HasSuffix(pattern, "...}") {
			r = escaped
		}
	}
	mux.ServeHTTP(w, r)
}

func (s *server) start(config *tls.Config, logger *slog.Logger) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		return nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(s.Host, strconv.Itoa(s.Port)))
	if err != nil {
		return fmt.Errorf("%w; choose another port with the option port", err)
	} else if config != nil {
		listener = tls.NewListener(listener, config)
	}
	logger.Info("serving HTTP", "address", listener.Addr().String())
	s.running = &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	s.ended.Go(func() { _ = s.running.Serve(listener) }) // Serve returns when Close is called
	return nil
}

// Close stops the server, after waiting up to a second for the last responses to be written.
func (s *server) Close() error {
	if s.running == nil {
		return nil
	}
	defer s.ended.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.running.Shutdown(ctx) // Close, below, ends any connection that remains
	return s.running.Close()
}
