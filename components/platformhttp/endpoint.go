package platformhttp

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/route"
)

// An endpoint is the source of one route.
type endpoint struct {
	options
	scope  *route.Scope
	server *server
	tls    *tls.Config
	slots  chan struct{}

	mu    sync.Mutex
	in    *route.Intake // nil while the route is stopped
	calls sync.WaitGroup
}

func (e *endpoint) Read(ctx context.Context, in *route.Intake) error {
	open := func(in *route.Intake) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.in = in
	}
	open(in)
	defer e.calls.Wait()
	defer open(nil)
	if err := e.server.start(e.tls, in.Logger()); err != nil {
		return err
	}
	in.Ready()
	<-ctx.Done()
	return nil
}

// admit registers a request in e.calls and returns the route's intake. It returns nil if the route is stopped.
func (e *endpoint) admit() *route.Intake {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.in != nil {
		e.calls.Add(1)
	}
	return e.in
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// An error response contains only the status text. The details go to the log.
	if status := e.serve(w, r); status != 0 {
		http.Error(w, http.StatusText(status), status)
	}
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request) (failure int) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if !e.authorised(r) {
		w.Header().Set("WWW-Authenticate", map[bool]string{true: `Basic realm="sakia"`, false: "Bearer"}[e.Username != ""])
		return http.StatusUnauthorized
	} else if e.Consumes != nil && r.ContentLength != 0 && !slices.ContainsFunc(e.Consumes, func(t string) bool { return t == "*/*" || strings.EqualFold(t, mediaType) }) {
		return http.StatusUnsupportedMediaType
	}
	in := e.admit()
	if in == nil {
		return http.StatusServiceUnavailable
	}
	defer e.calls.Done()
	ctx, cancel := context.WithTimeout(r.Context(), e.Timeout)
	defer cancel()
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	case <-ctx.Done():
		return http.StatusServiceUnavailable
	}

	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(e.Timeout)) // this server's connections all support deadlines
	defer context.AfterFunc(in.Context(), func() { _, _ = connection.SetReadDeadline(time.Now()), connection.SetWriteDeadline(time.Now()) })()
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, min(int64(e.MaxBody), int64(in.Limits().MessageSize))))
	if errors.As(err, new(*http.MaxBytesError)) {
		return http.StatusRequestEntityTooLarge
	} else if err != nil {
		return http.StatusBadRequest
	}
	_, _ = connection.SetReadDeadline(time.Time{}), connection.SetWriteDeadline(time.Now().Add(2*e.Timeout))
	request := e.toExchange(r, body)
	request.Origin.Peer = r.RemoteAddr
	reply, err := in.Call(ctx, e.Path, request)
	if err == nil {
		err = e.write(w, request, reply)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	case route.Abandoned(in.Context(), err) || ctx.Err() != nil:
		return http.StatusServiceUnavailable
	}
	in.Logger().Warn("a request has failed", "error", err)
	return http.StatusInternalServerError
}

func (e *endpoint) authorised(r *http.Request) bool {
	same := func(a, b string) bool {
		x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
		return subtle.ConstantTimeCompare(x[:], y[:]) == 1
	}
	user, password, _ := r.BasicAuth()
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return e.Username == "" && e.Token == "" || e.Username != "" && same(user+":"+password, e.Username+":"+e.Password) ||
		e.Token != "" && strings.EqualFold(scheme, "Bearer") && same(token, e.Token)
}
