package http

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/route"
)

func (s *sink) request(ctx context.Context, ex *route.Exchange) (*http.Request, error) {
	u, err := s.target(ex)
	if err != nil {
		return nil, err
	}
	method := cmp.Or(s.Method, strings.ToUpper(text(ex, web.MethodHeader)), map[bool]string{true: http.MethodGet, false: http.MethodPost}[ex.IsNull()])
	header, body := s.header(ex), io.Reader(nil)
	if method != http.MethodGet && method != http.MethodHead || s.Bridge && cameWithBody(ex) {
		if _, isJSON := ex.Value().(route.JSON); isJSON && header.Get("Content-Type") == "" {
			header.Set("Content-Type", "application/json")
		}
		data, err := web.Body(ex, header.Get("Content-Type"))
		if err != nil {
			return nil, err
		}
		body = strings.NewReader(data)
	}
	r, err := http.NewRequestWithContext(ctx, method, s.url.String(), body)
	if err != nil {
		return nil, errors.New(web.MethodHeader + " is not a method")
	}
	if r.URL, r.Header = u, header; s.Token != "" {
		header.Set("Authorization", "Bearer "+s.Token)
	} else if s.Username != "" {
		r.SetBasicAuth(s.Username, s.Password)
	}
	return r, nil
}

func text(ex *route.Exchange, name string) string { return route.Text(ex.Header(name)) }

func cameWithBody(ex *route.Exchange) bool {
	return ex.Header(web.ReplyHeader) == nil && strings.Trim(text(ex, "Content-Length"), "0") != ""
}

// unfitForQuery matches the characters that must be escaped in a query that a route has built. It also matches existing
// percent-escapes, so that they can be kept as they are.
var unfitForQuery = regexp.MustCompile(`%[[:xdigit:]]{2}|[^\w\-.~!$&'()*+,;=:@/?]`)

// target returns the request URL: the endpoint's URL with the exchange's path and query added. A path or query that is
// unchanged since it arrived in a platform-http request keeps its original encoding.
func (s *sink) target(ex *route.Exchange) (*url.URL, error) {
	u, path, query := *s.url, text(ex, web.PathHeader), text(ex, web.QueryHeader)
	camePath, cameQuery, _ := strings.Cut(cmp.Or(text(ex, web.TargetHeader), text(ex, web.URIHeader)), "?")
	if slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' }), "..") {
		return nil, errors.New(web.PathHeader + " may not lead out of the endpoint's path")
	} else if raw := spelling(path, camePath); raw != "" {
		u.RawPath, u.Path = strings.TrimSuffix(u.EscapedPath(), "/")+raw, strings.TrimSuffix(u.Path, "/")+path
		// net/http would re-encode a path that contains a character such as |. Setting Opaque prevents that, but does
		// not work through a forward proxy.
		if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: &u}); u.EscapedPath() != u.RawPath && proxy == nil && !strings.HasPrefix(u.RawPath, "//") {
			u.Opaque = u.RawPath
		}
	} else if path != "" {
		u = *u.JoinPath((&url.URL{Path: path}).EscapedPath())
		if !strings.HasPrefix(u.Path, "/") { // the endpoint has no path
			u.Path, u.RawPath = "/"+u.Path, ""
		}
	}
	if raw := text(ex, web.RawQueryHeader); raw != "" && raw != cameQuery { // the route has set it
		query = raw
	}
	if query != cameQuery || strings.ContainsFunc(query, func(r rune) bool { return r <= ' ' }) {
		query = unfitForQuery.ReplaceAllStringFunc(query, func(found string) string {
			if len(found) == 3 && found[0] == '%' {
				return found
			}
			return url.QueryEscape(found)
		})
	}
	own := web.Parameters(u.RawQuery) // the endpoint's parameters, which a caller cannot override
	if query = web.WithoutParameters(query, func(name string) bool { return own[name] != nil }); query != "" && u.RawQuery != "" {
		query += "&"
	}
	u.RawQuery = query + u.RawQuery
	return &u, nil
}

// spelling returns the suffix of the encoded path raw that decodes to path, or "" if there is none.
func spelling(path, raw string) string {
	at := len(raw)
	for range len(path) {
		if at--; at >= 2 && raw[at-2] == '%' {
			at -= 2
		}
	}
	if plain, err := url.PathUnescape(raw[max(at, 0):]); err != nil || plain != path || !strings.HasPrefix(raw[max(at, 0):], "/") || strings.ContainsAny(raw, " #") {
		return ""
	}
	return raw[at:]
}

func (s *sink) header(ex *route.Exchange) http.Header {
	header, parameters := http.Header{}, http.Header(nil)
	if s.Bridge {
		parameters = web.Parameters(text(ex, web.QueryHeader))
	}
	for name, value := range web.Outbound(ex) {
		switch canonical := http.CanonicalHeaderKey(name); {
		case slices.Contains(parameters[name], value):
		case canonical == "Content-Type" || canonical == "User-Agent" || canonical == "Authorization": // these allow only one value
			header.Set(name, value)
		default:
			header[name] = append(header[name], value)
		}
	}
	for h := range ex.Hidden() {
		if !h.Proxied || h.Shown != nil && h.Secret || web.IsCredential(h.Name) && !s.Credentials {
			continue
		} else if values, ok := h.Value.([]string); ok {
			header[h.Name] = values
		} else {
			header.Set(h.Name, route.Text(h.Value))
		}
	}
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "sakia"))
	return header
}
