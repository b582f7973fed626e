package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/environment"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route/admin"
)

// A client calls the admin API of a running instance.
type client struct{ address, caFile string }

func (c *client) attach(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&c.address, "admin", "", "admin address of the running instance, as `host:port` or a URL (default $SAKIA_ADMIN, or :8080); the token is read from $SAKIA_TOKEN")
	cmd.PersistentFlags().StringVar(&c.caFile, "admin-ca", "", "connect over TLS, and trust the certificate authority in this PEM `file` instead of the system's")
}

func (c *client) base() (string, error) {
	address := cmp.Or(c.address, os.Getenv("SAKIA_ADMIN"), ":8080")
	if strings.Contains(address, "://") {
		return strings.TrimSuffix(address, "/"), nil
	}
	host, port, err := hostPort(address)
	if c.caFile != "" {
		return "https://" + net.JoinHostPort(host, port), err
	}
	return "http://" + net.JoinHostPort(host, port), err
}

// open sends a request and returns the body of a 200 response. The request is a POST of payload as JSON, or a GET if
// payload is nil.
func (c *client) open(ctx context.Context, path string, payload any) (io.ReadCloser, error) {
	base, err := c.base()
	if err != nil {
		return nil, err
	}
	method, body := http.MethodGet, []byte(nil)
	if payload != nil {
		method = http.MethodPost
		body, _ = json.Marshal(payload) // cannot fail: a payload contains only strings, numbers and booleans
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("--admin: %w", err)
	}
	token, _, err := environment.Lookup("SAKIA_TOKEN")
	if token = strings.TrimSpace(token); err != nil {
		return nil, err
	} else if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}
	if payload == nil { // a command may take a long time, but a GET is slow only if the server hangs
		transport.ResponseHeaderTimeout = 30 * time.Second
	}
	if c.caFile != "" {
		pem, err := os.ReadFile(c.caFile)
		if transport.TLSClientConfig = (&tls.Config{RootCAs: x509.NewCertPool()}); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--admin-ca: %w", cmp.Or(err, errors.New("the file has no PEM certificate")))
		}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, workFailed{fmt.Errorf("no response from %s: %w; is sakia running with --admin there?", request.URL.Host, err)}
	} else if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal admin.Refusal
	_ = json.NewDecoder(response.Body).Decode(&refusal) // if this fails, the HTTP status is the error
	err = errors.New(strings.Join(mapCells(strings.Split(cmp.Or(refusal.Error, response.Status), "\n"), shown.Printable), "\n"))
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusNotFound:
		return nil, err
	case http.StatusUnauthorized:
		err = fmt.Errorf("%w in $SAKIA_TOKEN", err)
	}
	return nil, workFailed{err}
}

func call[T any](ctx context.Context, c *client, path string, payload any) (answer T, err error) {
	body, err := c.open(ctx, path, payload)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return answer, workFailed{fmt.Errorf("the response is truncated or is not from Sakia's admin API: %w", err)}
	}
	return answer, nil
}
