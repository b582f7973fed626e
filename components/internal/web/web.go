// Package web contains the code that the HTTP-based components share: TLS options, clients and header handling.
package web

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/route"
)

// TLS holds an endpoint's TLS options.
type TLS struct {
	CA   string `uri:"caFile" doc:"PEM file of the certificate authorities to trust, instead of the system's."`
	Cert string `uri:"certFile" doc:"PEM file of the certificate to present to the other side."`
	Key  string `uri:"keyFile" doc:"PEM file of the private key for certFile."`
}

// Config reads the files and returns the TLS configuration. If a server uses it and CA is set, the server requires
// client certificates that those certificate authorities have signed.
func (o TLS) Config() (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CA != "" {
		pem, err := files.ReadText(o.CA)
		if c.RootCAs = x509.NewCertPool(); err != nil || !c.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, errors.Join(errors.New("caFile: it has no PEM certificate"), err)
		}
		c.ClientCAs, c.ClientAuth = c.RootCAs, tls.RequireAndVerifyClientCert
	}
	if o.Cert != "" || o.Key != "" {
		cert, certErr := files.ReadText(o.Cert)
		key, keyErr := files.ReadText(o.Key)
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		if err = errors.Join(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("certFile and keyFile: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

// Client is an HTTP client that follows no redirects. It has a Close method, so it can be stored with [route.Shared].
type Client struct{ *http.Client }

// NewClient returns a client with its own connection pool. config may be nil.
func NewClient(config *tls.Config) Client {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.TLSClientConfig, t.MaxIdleConnsPerHost, t.ResponseHeaderTimeout = config, 32, 2*time.Minute
	return Client{&http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// ClientOf returns the client that the cloud SDKs share within a scope.
func ClientOf(s *route.Scope) Client {
	type key struct{}
	return route.Shared(s, key{}, func() Client { return NewClient(nil) })
}

// Close closes the idle connections.
func (c Client) Close() error {
	c.CloseIdleConnections()
	return nil
}

// WithoutURL returns the cause of a failed request without the URL, which may contain a key or text from a message.
func WithoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// IsPassing reports whether a status indicates a transient failure, so that the same request may succeed later.
func IsPassing(status int) bool {
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusTooManyRequests
}

// RetryAfter returns how long a reply asks the client to wait, up to five minutes.
func RetryAfter(h http.Header) time.Duration {
	const longest = 300
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return min(max(time.Until(at), 0), longest*time.Second)
	}
	seconds, _ := strconv.ParseUint(h.Get("Retry-After"), 10, 32)
	return time.Duration(min(seconds, longest)) * time.Second
}
