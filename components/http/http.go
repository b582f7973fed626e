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
	Address  string        `uri:"httpUri,path" doc:"host:port/path"`
	Method   string        `uri:"httpMethod" enum:"GET,POST,PUT,PATCH,DELETE,HEAD,OPTIONS" doc:"The default is the header CamelHttpMethod, else POST if there is a body, else GET."`
	Timeout  time.Duration `uri:"responseTimeout" default:"30s" doc:"For the whole request, from connecting to the end of the reply."`
	Throw    bool          `uri:"throwExceptionOnFailure" default:"true" doc:"If false, any reply is a result."`
	OK       statuses      `uri:"okStatusCodeRange" default:"200-299" doc:"Statuses and ranges of them, with commas between."`
	Username string        `uri:"authUsername" doc:"For basic authentication."`
	Password string        `uri:"authPassword" doc:"Its password."`
	Token    string        `uri:"authBearerToken" doc:"For bearer authentication."`
	oauthOptions
	web.TLS
	Bridge      bool              `uri:"bridgeEndpoint" doc:"Act as a proxy: a request's parameters do not go on as headers too, a GET keeps its body, and the reply's cookies go back."`
	Credentials bool              `uri:"forwardCredentials" doc:"Pass on the credentials that a platform-http request came with, such as Authorization and cookies."`
	AuthMethod  string            `uri:"authMethod" enum:"Basic,Bearer" doc:"Makes no difference: it follows from what is given."`
	Preemptive  bool              `uri:"authenticationPreemptive" doc:"Makes no difference: the log-in is always sent at once."`
	Query       []route.URIOption `uri:",rest"`
}

// javaOnly are options of Camel's that would otherwise go to the server as parameters.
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
			return errors.New("use such as 200-299,404")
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
	return &sink{o, u, config}, errors.Join(err, o.checkOAuth())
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
		to.restsUntil.Store(time.Now().Add(rest).UnixMilli() + 1)
	}
	if s.Throw && !slices.ContainsFunc(s.OK, func(r [2]int) bool { return r[0] <= status && status <= r[1] }) {
		return s.failure(ex, reply, body)
	}
	return s.take(ex, reply, body)
}
