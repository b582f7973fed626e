package platformhttp

import (
	"cmp"
	"io"
	"log/slog"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

// isSecret reports whether a header or query parameter must be hidden. It logs each hidden name once.
func (e *endpoint) isSecret(name string) bool {
	if !web.MayBeSecret(name) || slices.ContainsFunc(e.Exposed, func(exposed string) bool { return strings.EqualFold(exposed, name) }) {
		return false
	}
	web.LogOnce(e.scope, slog.LevelInfo, "a request header or parameter looks like a credential; it is kept out of copies, logs, stores and dead letters unless exposeHeaders names it", name)
	return true
}

func (e *endpoint) toExchange(r *http.Request, body []byte) *route.Exchange {
	ex := route.NewExchange(nil)
	ex.Properties()[route.PatternProperty] = "InOut"
	if len(body) > 0 || r.Method == http.MethodPost || r.Method == http.MethodPut {
		_ = ex.SetBody(frozen.String(body)) // setting a string cannot fail
	}
	query := web.Parameters(r.URL.RawQuery)
	// Drop a Content-Type query parameter. Otherwise a crafted link could make a browser render the response as a page.
	maps.DeleteFunc(query, func(name string, _ []string) bool { return strings.EqualFold(name, "Content-Type") })
	web.Take(ex, query, nil, e.isSecret)
	web.Take(ex, r.Header, web.WithoutHop(r.Header), e.isSecret)
	ex.Hide(route.HiddenHeader{Header: route.Header{Name: "Host", Value: r.Host}})
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType == "application/x-www-form-urlencoded" {
		e.takeForm(ex, ex.Text())
	}
	for _, m := range wildcard.FindAllStringSubmatch(e.Path, -1) {
		ex.RemoveHeader(m[1])
		ex.Headers.Add(m[1], r.PathValue(m[1]))
	}
	if rest := r.PathValue(web.PathHeader); rest != "" || e.Prefix && e.Path != "/" && strings.HasSuffix(r.URL.Path, "/") {
		ex.Headers.Add(web.PathHeader, "/"+rest)
	}
	ex.Headers.Add(web.MethodHeader, r.Method)
	e.takeTarget(ex, r)
	return ex
}

// takeForm lets expressions read a form's fields as headers. The headers are hidden, because they are part of the body.
func (e *endpoint) takeForm(ex *route.Exchange, form string) {
	const mostFields = 256 // as in Vert.x
	if strings.Count(form, "&") >= mostFields {
		web.LogOnce(e.scope, slog.LevelWarn, "a form has over 256 fields, so they are in the body only", e.Path)
		return
	}
	for name, values := range web.Parameters(form) {
		if h := (route.Header{Name: name, Value: web.Value(values)}); !h.Steers() && ex.Header(name) == nil {
			ex.Hide(route.HiddenHeader{Header: h, Secret: web.MayBeSecret(name)})
		}
	}
}

// takeTarget sets the headers that contain the request's path and query. An expression that reads one by name gets the
// full value. Anything that lists or copies headers gets the value without the secret parameters.
func (e *endpoint) takeTarget(ex *route.Exchange, r *http.Request) {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if !strings.HasPrefix(path, "/") { // an absolute URL, as clients send to a forward proxy
		path = r.URL.EscapedPath()
	}
	site := map[bool]string{true: "http://", false: "https://"}[r.TLS == nil] + r.Host
	whole := r.URL.RawQuery
	ex.Hide(route.HiddenHeader{Header: route.Header{Name: web.TargetHeader, Value: path + "?" + whole}, Secret: true})
	shown := web.WithoutParameters(whole, func(name string) bool { return e.isSecret(name) || strings.EqualFold(name, "Content-Type") })
	for _, h := range [][2]string{{web.QueryHeader, ""}, {web.RawQueryHeader, ""}, {web.URIHeader, path}, {web.URLHeader, site + path}} {
		with := func(query string) any {
			if query != "" && h[1] != "" {
				return h[1] + "?" + query
			} else if whole == "" && h[1] == "" {
				return nil
			}
			return h[1] + query
		}
		if with(shown) != nil {
			ex.Headers.Add(h[0], with(shown))
		}
		if shown != whole {
			ex.Hide(route.HiddenHeader{Header: route.Header{Name: h[0], Value: with(whole)}, Shown: with(shown), Secret: true})
		}
	}
}

// write sends the response. It omits the headers that arrived with the request, because a caller could otherwise choose
// the response's headers. Such a header is kept only if an upstream server also sent it. The request's Content-Type is
// reused only if nothing else determines the type of the body.
func (e *endpoint) write(w http.ResponseWriter, request, reply *route.Exchange) error {
	_, isJSON := reply.Value().(route.JSON)
	header := http.Header{}
	upstream, _ := reply.Header(web.ReplyHeader).(http.Header)
	for name, text := range web.Outbound(reply) {
		isType := strings.EqualFold(name, "Content-Type")
		echo := !slices.Contains(upstream.Values(name), text) && slices.ContainsFunc(request.Headers, func(h route.Header) bool {
			return strings.EqualFold(h.Name, name) && (h.Value == text || isType && withoutCharset(route.Text(h.Value)) == withoutCharset(text) && reply.Charset() == "UTF-8" && request.Charset() != "")
		})
		if name != route.EnvelopeHeader && (!echo || isType && e.Produces == "" && !isJSON && !strings.Contains(text, "form")) {
			header.Add(name, text)
		}
	}
	for h := range reply.Hidden() {
		if h.Secret && h.Shown == nil && upstream[h.Name] != nil {
			header[h.Name] = upstream[h.Name]
		}
	}
	fallback := map[bool]string{true: "application/json", false: "text/plain; charset=utf-8"}[isJSON]
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), e.Produces, fallback))
	body, err := web.Body(reply, header.Get("Content-Type"))
	if err != nil {
		return err
	}
	status, err := strconv.Atoi(route.Text(reply.Headers.Get(web.StatusHeader)))
	if err != nil || status < 200 || status > 599 {
		status = map[bool]int{true: http.StatusNoContent, false: http.StatusOK}[reply.IsNull()]
	}
	maps.Copy(w.Header(), header)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // if the caller has disconnected, there is nobody to tell
	return nil
}

func withoutCharset(contentType string) string {
	before, _, _ := strings.Cut(strings.ToLower(contentType), "charset=")
	return before
}
