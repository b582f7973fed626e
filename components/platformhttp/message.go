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

// isSecret reports whether a header or a parameter is to be hidden, and logs the first time that one is.
func (e *endpoint) isSecret(name string) bool {
	if !web.MayBeSecret(name) || slices.ContainsFunc(e.Exposed, func(exposed string) bool { return strings.EqualFold(exposed, name) }) {
		return false
	}
	web.LogOnce(e.scope, slog.LevelInfo, "a request has what may be a credential; it stays out of copies, logs, stores and dead letters unless exposeHeaders names it", name)
	return true
}

func (e *endpoint) toExchange(r *http.Request, body []byte) *route.Exchange {
	ex := route.NewExchange(nil)
	ex.Properties()[route.PatternProperty] = "InOut"
	if len(body) > 0 || r.Method == http.MethodPost || r.Method == http.MethodPut {
		_ = ex.SetBody(frozen.String(body)) // text always can be set
	}
	query := web.Parameters(r.URL.RawQuery)
	// With a media type of its choice, a link could have a browser run the reply as a page.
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

// takeForm lets expressions read a form's fields as headers. They are hidden, since they are a part of the body.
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

// takeTarget sets the headers that have the query. Whatever lists them gets them without the secret parameters.
func (e *endpoint) takeTarget(ex *route.Exchange, r *http.Request) {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if !strings.HasPrefix(path, "/") { // it is in the form that is meant for forward proxies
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

// write leaves out the headers that came with the request, or a caller could choose those of the reply, unless a server
// has sent them too. The request's media type stands only if nothing else says what the body is.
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
	_, _ = io.WriteString(w, body) // a caller that has gone learns nothing more
	return nil
}

func withoutCharset(contentType string) string {
	before, _, _ := strings.Cut(strings.ToLower(contentType), "charset=")
	return before
}
