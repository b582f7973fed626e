// Package platformhttp is the component for platform-http: URIs, which start a route with each request
// and reply with its result.
//
// The reply comes once all that follows from the request is safe. A request's credentials and cookies
// are hidden headers, which expressions can read and no tap or broker gets. Start with [New].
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
	Path     string        `uri:"path,path" doc:"Such as /orders/{id}. Each {name} becomes a header."`
	Methods  []string      `uri:"httpMethodRestrict" doc:"The methods to take. The default is all."`
	Prefix   bool          `uri:"matchOnUriPrefix" doc:"Take the paths below too. The rest of the path is the header CamelHttpPath."`
	Consumes []string      `uri:"consumes" doc:"The media types to take. The default is all."`
	Produces string        `uri:"produces" doc:"The reply's media type, unless the route sets Content-Type."`
	MaxBody  option.Size   `uri:"maxBodySize" default:"10MiB" doc:"A larger request gets 413."`
	Timeout  time.Duration `uri:"requestTimeout" default:"30s" doc:"For reading the body, and for the route. After that it is given up, with 504."`
	InFlight int           `uri:"inFlight" default:"200" min:"1" doc:"Requests that may be unfinished at once. More wait."`
	Username string        `uri:"authUsername" doc:"Require basic authentication."`
	Password string        `uri:"authPassword" doc:"Its password."`
	Token    string        `uri:"authBearerToken" doc:"Require this bearer token. With both, either will do."`
	Exposed  []string      `uri:"exposeHeaders" doc:"Headers and parameters that are not to be hidden, although their names look like those of credentials."`
	listening
}

// listening is the options that the routes on one port share.
type listening struct {
	Host string `uri:"host" default:"0.0.0.0" doc:"The address to listen on."`
	Port int    `uri:"port" default:"8080" min:"1" doc:"Its port."`
	Cert string `uri:"certFile" doc:"PEM file of the certificate to serve TLS with."`
	Key  string `uri:"keyFile" doc:"PEM file of its key."`
	CA   string `uri:"caFile" doc:"PEM file of authorities. Callers then need a certificate from one."`
}

// New returns the component for platform-http: URIs.
func New() route.Component {
	return route.NewComponent("platform-http", route.Endpoints[options]{From: newSource})
}

// A server is one port. It listens from when its first route starts until the engine stops.
type server struct {
	listening
	endpoints claim.Table[struct{}, *endpoint]
	// planned finds the conflicts of an endpoint that is being built. Nothing can be taken out of a ServeMux, so it is made
	// anew when one has gone.
	planned paths

	mu      sync.Mutex
	serving *http.ServeMux // nil after a change, until the next request
	running *http.Server
	ended   sync.WaitGroup
}

// paths is a ServeMux with the endpoints that it has.
type paths struct {
	*http.ServeMux
	endpoints []*endpoint
}

func pathsOf(endpoints []*endpoint) paths {
	p := paths{http.NewServeMux(), endpoints}
	for _, e := range endpoints {
		_ = e.register(p.ServeMux) // each has been checked against those before it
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
		s.planned = paths{} // it may have some of the patterns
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
		return nil, errors.New("another route has this port, with another host or other certificates")
	case (o.Username == "") != (o.Password == "") || o.CA != "" && o.Cert == "":
		return nil, errors.New("authUsername needs authPassword, and caFile needs certFile")
	case o.Cert != "":
		e.tls = config
	}
	return e, e.server.add(s, e)
}

func (e *endpoint) register(mux *http.ServeMux) (err error) {
	defer func() {
		if recover() != nil { // which is how the standard library reports both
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

// ServeHTTP lets a path with an empty segment, as in /api/a//b, through to a route that takes all below a prefix. The
// library would redirect the caller, but it leaves an escaped slash alone.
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
		return fmt.Errorf("%w; the option port chooses another", err)
	} else if config != nil {
		listener = tls.NewListener(listener, config)
	}
	logger.Info("serving HTTP", "address", listener.Addr().String())
	s.running = &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	s.ended.Go(func() { _ = s.running.Serve(listener) }) // it ends with Close
	return nil
}

// Close lets the last replies out.
func (s *server) Close() error {
	if s.running == nil {
		return nil
	}
	defer s.ended.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.running.Shutdown(ctx) // what it leaves is closed next
	return s.running.Close()
}
