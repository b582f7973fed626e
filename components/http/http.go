// Package http is the component for http: and https: URIs, which make a request of each exchange and
// give it the reply.
//
// A status outside okStatusCodeRange is a [StatusError]. No redirect is followed, and no cookie kept.
// Start with [New] and [NewSecure].
package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Address  string        `uri:"httpUri,path" doc:"host:port/path"`
	Method   string        `uri:"httpMethod" enum:"GET,POST,PUT,PATCH,DELETE,HEAD,OPTIONS" doc:"The default is the header CamelHttpMethod, else POST if there is a body, else GET."`
	Timeout  time.Duration `uri:"responseTimeout" default:"30s" doc:"For the whole request, from connecting to the end of the reply."`
	Throw    bool          `uri:"throwExceptionOnFailure" default:"true" doc:"If false, any reply is a result."`
	OK       statuses      `uri:"okStatusCodeRange" default:"200-299" doc:"Statuses and ranges of them, with commas between."`
	Username string        `uri:"authUsername" doc:"For basic authentication."`
	Password string        `uri:"authPassword" doc:"Its password."`
	Token    string        `uri:"authBearerToken" doc:"For bearer authentication."`
	web.TLS
	Bridge     bool              `uri:"bridgeEndpoint" doc:"Makes no difference: no header can choose the server."`
	AuthMethod string            `uri:"authMethod" enum:"Basic,Bearer" doc:"Makes no difference."`
	Preemptive bool              `uri:"authenticationPreemptive" doc:"Makes no difference: the log-in is always sent at once."`
	Query      []route.URIOption `uri:",rest"`
}

// javaOnly are options of Camel's that would otherwise go to the server as parameters.
var javaOnly = strings.Fields(`sslContextParameters x509HostnameVerifier httpClientConfigurer headerFilterStrategy cookieHandler followRedirects
	connectTimeout connectionRequestTimeout soTimeout connectionClose copyHeaders proxyHost proxyPort proxyAuthHost proxyAuthPort proxyAuthUsername
	proxyAuthPassword oauth2ClientId oauth2ClientSecret oauth2TokenEndpoint`)

// New returns the component for http: URIs.
func New() route.Component { return newComponent("http") }

// NewSecure returns the component for https: URIs.
func NewSecure() route.Component { return newComponent("https") }

func newComponent(scheme string) route.Component {
	return route.NewComponent(scheme, route.Endpoints[options]{
		Path: route.URLPath, To: func(_ *route.Scope, o options) (route.Processor, error) { return newSink(scheme, o) },
	})
}

type statuses [][2]int

func (s *statuses) UnmarshalText(text []byte) error {
	for part := range strings.SplitSeq(string(text), ",") {
		var r [2]int
		if n, _ := fmt.Sscanf(part+"-"+strings.TrimSpace(part), "%d-%d", &r[0], &r[1]); n < 2 || r[0] < 100 || r[1] < r[0] {
			return errors.New("use such as 200-299,404")
		}
		*s = append(*s, r)
	}
	return nil
}

// StatusError is a reply with a status that is not OK. Its text has nothing of the body.
type StatusError struct {
	Status int
	Body   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answers %d %s", e.Status, http.StatusText(e.Status))
}

type sink struct {
	options
	url *url.URL
	tls *tls.Config
}

func newSink(scheme string, o options) (route.Processor, error) {
	u, err := url.Parse(scheme + "://" + o.Address)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Fragment != "" {
		return nil, errors.New("write host:port/path, and give a log-in as authUsername and authPassword")
	}
	var query []string
	for _, p := range o.Query {
		if slices.Contains(javaOnly, p.Name) || strings.HasPrefix(p.Name, "httpClient.") {
			return nil, fmt.Errorf("%s is not supported; see responseTimeout, caFile and $HTTPS_PROXY", p.Name)
		}
		query = append(query, url.QueryEscape(p.Name)+"="+url.QueryEscape(p.Value))
	}
	u.RawQuery = strings.Join(query, "&")
	config, err := o.Config()
	return &sink{o, u, config}, err
}

// A server is the connections to one, and the time until which it has asked to be left alone.
type server struct {
	web.Client
	restsUntil atomic.Int64
}

func (s *sink) Process(ctx context.Context, ex *route.Exchange) error {
	type key struct {
		host string
		web.TLS
	}
	to := route.Shared(ex.Scope(), key{s.url.Host, s.TLS}, func() *server { return &server{Client: web.NewClient(s.tls)} })
	if rest := time.Until(time.UnixMilli(to.restsUntil.Load())); rest > 0 && backoff.Sleep(ctx, rest) != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, &java.Exception{Class: "java.net.SocketTimeoutException", Err: fmt.Errorf("no reply within %v", s.Timeout)})
	defer cancel()
	request, err := s.request(ctx, ex)
	if err != nil {
		return route.Permanent(err)
	}
	reply, err := to.Do(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), web.WithoutURL(err))
	}
	defer reply.Body.Close()
	limit := ex.Limits().MessageSize
	body, err := io.ReadAll(io.LimitReader(reply.Body, int64(limit)+1))
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	} else if len(body) > limit {
		return route.Permanent(fmt.Errorf("the reply is above the limit of %d bytes", limit))
	}
	status := reply.StatusCode
	if rest := web.RetryAfter(reply.Header); rest > 0 && web.IsPassing(status) {
		to.restsUntil.Store(time.Now().Add(rest).UnixMilli() + 1)
	}
	if s.Throw && !slices.ContainsFunc(s.OK, func(r [2]int) bool { return r[0] <= status && status <= r[1] }) {
		return failure(&StatusError{status, frozen.String(body)})
	}
	// These spoke of the request, and would steer the next one.
	for _, name := range []string{"Content-Type", "Content-Encoding", "Authorization"} {
		ex.Headers.Delete(name)
	}
	web.Take(ex, reply.Header)
	ex.Headers.Set(web.StatusHeader, status)
	return ex.SetBody(frozen.String(body))
}

// failure takes a refused log-in for the endpoint's fault, and any other 4xx that will not pass for the message's.
func failure(e *StatusError) error {
	err := error(&java.Exception{Class: java.HTTPFailed, Err: e})
	if e.Status < 400 || web.IsPassing(e.Status) || e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden {
		return err
	}
	return route.Permanent(err)
}

func (s *sink) request(ctx context.Context, ex *route.Exchange) (*http.Request, error) {
	header := func(name string) string { return route.Text(ex.Headers.Get(name)) }
	u, method, body := *s.url, cmp.Or(s.Method, strings.ToUpper(header(web.MethodHeader))), io.Reader(nil)
	if path := header(web.PathHeader); slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' }), "..") {
		return nil, errors.New(web.PathHeader + " may not lead out of the endpoint's path")
	} else if path != "" {
		u = *u.JoinPath((&url.URL{Path: path}).EscapedPath())
	}
	if query, _ := url.ParseQuery(header(web.QueryHeader)); len(query) > 0 {
		for name, values := range u.Query() { // which a caller cannot override
			query[name] = values
		}
		u.RawQuery = query.Encode()
	}
	if method == "" {
		method = map[bool]string{true: http.MethodGet, false: http.MethodPost}[ex.IsNull()]
	}
	if method != http.MethodGet && method != http.MethodHead {
		body = strings.NewReader(ex.Text())
	}
	r, err := http.NewRequestWithContext(ctx, method, u.String(), body)
	if err != nil {
		return nil, errors.New(web.MethodHeader + " is not a method")
	}
	for name, value := range ex.Outbound() {
		if text := route.Text(value); !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			return nil, fmt.Errorf("HTTP cannot carry the header %.64q; remove it or encode it first", name)
		} else if value != nil && !web.OfTheHop(name) {
			r.Header[name] = append(r.Header[name], text)
		}
	}
	s.complete(r, ex)
	return r, nil
}

// complete sets the headers that have one value, however the exchange has spelled their names.
func (s *sink) complete(r *http.Request, ex *route.Exchange) {
	set := func(name, value string) {
		for other := range r.Header {
			if strings.EqualFold(other, name) {
				delete(r.Header, other)
			}
		}
		r.Header.Set(name, value)
	}
	if _, isJSON := ex.Value().(route.JSON); isJSON && ex.Headers.Get("Content-Type") == nil && r.Body != nil {
		set("Content-Type", "application/json")
	}
	set("User-Agent", cmp.Or(route.Text(ex.Headers.Get("User-Agent")), "sakia"))
	if s.Token != "" {
		set("Authorization", "Bearer "+s.Token)
	} else if s.Username != "" {
		set("Authorization", "")
		r.SetBasicAuth(s.Username, s.Password)
	}
}
