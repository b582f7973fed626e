// Package http is the component for http: and https: URIs, which send each exchange as an HTTP request and replace its
// body with the response.
//
// A status outside okStatusCodeRange is a [StatusError]. Redirects are not followed, and cookies are not stored. Start
// with [New] and [NewSecure].
package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Address  string        `uri:"httpUri,path" doc:"Server and path, as HOST:PORT/PATH."`
	Method   string        `uri:"httpMethod" enum:"GET,POST,PUT,PATCH,DELETE,HEAD,OPTIONS" doc:"Request method. The default is the header CamelHttpMethod. Without that header, it is POST if the message has a body and GET if it has none."`
	Timeout  time.Duration `uri:"responseTimeout" default:"30s" doc:"Time limit for the whole request, from connecting to the end of the response."`
	Throw    bool          `uri:"throwExceptionOnFailure" default:"true" doc:"Fail the message if the response status is outside okStatusCodeRange. If false, every response counts as a success."`
	OK       statuses      `uri:"okStatusCodeRange" default:"200-299" doc:"Statuses that count as a success: codes and ranges separated by commas, such as 200-299,404."`
	Username string        `uri:"authUsername" doc:"User name for basic authentication."`
	Password string        `uri:"authPassword" doc:"Password for basic authentication."`
	Token    string        `uri:"authBearerToken" doc:"Token for bearer authentication."`
	oauthOptions
	web.TLS
	Bridge      bool              `uri:"bridgeEndpoint" doc:"Act as a proxy. The incoming request's query parameters are not also sent as headers, a GET keeps its body, and the response's cookies are returned to the caller."`
	Credentials bool              `uri:"forwardCredentials" doc:"Forward the credentials of the incoming platform-http request, such as Authorization and cookies."`
	AuthMethod  string            `uri:"authMethod" enum:"Basic,Bearer" doc:"Makes no difference: the method follows from the credentials that are set. Accepted for compatibility with Camel."`
	Preemptive  bool              `uri:"authenticationPreemptive" doc:"Makes no difference: credentials are always sent with the first request. Accepted for compatibility with Camel."`
	Query       []route.URIOption `uri:",rest"`
}

// javaOnly lists Camel options that Sakia does not support. They are refused, because they would otherwise be sent to
// the server as query parameters.
var javaOnly = strings.Fields(`sslContextParameters x509HostnameVerifier httpClientConfigurer headerFilterStrategy cookieHandler followRedirects
	connectTimeout connectionRequestTimeout soTimeout connectionClose copyHeaders proxyHost proxyPort proxyAuthHost proxyAuthPort proxyAuthUsername
	proxyAuthPassword oauth2CachedTokensExpirationMarginSeconds`)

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
			return errors.New("use statuses and ranges such as 200-299,404")
		}
		*s = append(*s, r)
	}
	return nil
}

type sink struct {
	options
	url *url.URL
	tls *tls.Config
}

func newSink(scheme string, o options) (route.Processor, error) {
	u, err := url.Parse(scheme + "://" + o.Address)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Fragment != "" {
		return nil, errors.New("write host:port/path, and give credentials as authUsername and authPassword")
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
	return &sink{o, u, config}, errors.Join(err, o.checkOAuth())
}

// A server holds the connections to one host, and the time until which that host has asked for no requests with
// Retry-After.
type server struct {
	web.Client
	retryAt atomic.Int64
}

func (s *sink) Process(ctx context.Context, ex *route.Exchange) error {
	type key struct {
		host string
		web.TLS
	}
	to := route.Shared(ex.Scope(), key{s.url.Host, s.TLS}, func() *server { return &server{Client: web.NewClient(s.tls)} })
	if rest := time.Until(time.UnixMilli(to.retryAt.Load())); rest > 0 && backoff.Sleep(ctx, rest) != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, &java.Exception{Class: "java.net.SocketTimeoutException", Err: fmt.Errorf("no reply within %v", s.Timeout)})
	defer cancel()
	reply, err := s.do(ctx, ex, to)
	if route.IsPermanent(err) {
		return err
	} else if err != nil {
		return cmp.Or(context.Cause(ctx), web.WithoutURL(err))
	}
	defer reply.Body.Close()
	body, err := readBody(reply, ex.Limits().MessageSize)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	status := reply.StatusCode
	route.Internal(private.Key).Answered(ex, "HTTP "+strconv.Itoa(status))
	if rest := web.RetryAfter(reply.Header); rest > 0 && web.IsPassing(status) {
		to.retryAt.Store(time.Now().Add(rest).UnixMilli() + 1)
	}
	if s.Throw && !slices.ContainsFunc(s.OK, func(r [2]int) bool { return r[0] <= status && status <= r[1] }) {
		return s.failure(ex, reply, body)
	}
	return s.take(ex, reply, body)
}
