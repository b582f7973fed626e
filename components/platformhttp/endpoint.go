package platformhttp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

// An endpoint is the source of one route.
type endpoint struct {
	options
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

// admit returns nil if the route is stopped, and else counts a call in.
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
	// An error says no more than its status: its text is for the log.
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
	_ = connection.SetReadDeadline(time.Now().Add(e.Timeout)) // the server's connections all have deadlines
	defer context.AfterFunc(in.Context(), func() { _, _ = connection.SetReadDeadline(time.Now()), connection.SetWriteDeadline(time.Now()) })()
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, min(int64(e.MaxBody), int64(in.Limits().MessageSize))))
	if errors.As(err, new(*http.MaxBytesError)) {
		return http.StatusRequestEntityTooLarge
	} else if err != nil {
		return http.StatusBadRequest
	}
	_, _ = connection.SetReadDeadline(time.Time{}), connection.SetWriteDeadline(time.Now().Add(2*e.Timeout))
	request := e.toExchange(r, body)
	reply, err := in.Call(ctx, e.Path, request)
	switch {
	case err == nil:
		e.write(w, request, reply)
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

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

func (e *endpoint) toExchange(r *http.Request, body []byte) *route.Exchange {
	ex := route.NewExchange(nil)
	if len(body) > 0 || r.Method == http.MethodPost || r.Method == http.MethodPut {
		_ = ex.SetBody(frozen.String(body)) // text always can be set
	}
	query := r.URL.Query()
	// With a media type of its choice, a link could have a browser run the reply as a page.
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		return web.IsCredential(name) || strings.EqualFold(name, "Content-Type")
	})
	web.Take(ex, http.Header(query))
	web.Take(ex, r.Header)
	for _, m := range wildcard.FindAllStringSubmatch(e.Path, -1) {
		ex.Headers.Set(m[1], r.PathValue(m[1]))
	}
	if rest := r.PathValue(web.PathHeader); rest != "" {
		ex.Headers.Add(web.PathHeader, "/"+rest)
	}
	if ex.Headers.Add(web.MethodHeader, r.Method); len(query) > 0 {
		ex.Headers.Add(web.QueryHeader, query.Encode())
	}
	return ex
}

// write leaves out the headers that came with the request, or a caller could choose those of the reply.
// Its media type stands only if nothing else says what the body is.
func (e *endpoint) write(w http.ResponseWriter, request, reply *route.Exchange) {
	_, isJSON := reply.Value().(route.JSON)
	for name, value := range reply.Outbound() {
		text := route.Text(value)
		echo := slices.ContainsFunc(request.Headers, func(h route.Header) bool { return strings.EqualFold(h.Name, name) && h.Value == text })
		if value != nil && !web.OfTheHop(name) && name != route.EnvelopeHeader && (!echo || strings.EqualFold(name, "Content-Type") && e.Produces == "" && !isJSON && !strings.Contains(text, "form")) {
			w.Header().Add(name, text)
		}
	}
	fallback := map[bool]string{true: "application/json", false: "text/plain; charset=utf-8"}[isJSON]
	w.Header().Set("Content-Type", cmp.Or(w.Header().Get("Content-Type"), e.Produces, fallback))
	status, err := strconv.Atoi(route.Text(reply.Headers.Get(web.StatusHeader)))
	if err != nil || status < 200 || status > 599 {
		status = map[bool]int{true: http.StatusNoContent, false: http.StatusOK}[reply.IsNull()]
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply.Text()) // a caller that has gone learns nothing more
}
