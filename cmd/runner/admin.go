package runner

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/admin"
)

// An adminServer is the HTTP server for the console and the admin API, as the --admin flags configure it.
type adminServer struct {
	address, tokens, certificate, key string
	config                            admin.Config
}

func (a *adminServer) attach(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.address, "admin", "", "serve the web console, health checks, metrics and the admin API on `host:port`; the host defaults to loopback")
	flags.StringVar(&a.tokens, "admin-tokens", "", "`file` of admin tokens, one NAME ROLE SECRET per line; required on a non-loopback address, and for the deploy role")
	flags.StringVar(&a.certificate, "admin-cert", "", "serve the admin API over TLS, with the certificate in this PEM `file`")
	flags.StringVar(&a.key, "admin-key", "", "PEM `file` with the private key for --admin-cert")
	flags.StringArrayVar(&a.config.Hosts, "admin-host", nil, "an additional host `name` that the admin server accepts requests for; may be repeated")
	flags.StringArrayVar(&a.config.Allowed, "admin-allow", nil, "allow live taps and skipped messages to be sent to this `URI`; a trailing * matches any name; may be repeated")
}

func (a *adminServer) configure() (err error) {
	if a.tokens != "" {
		var text string
		if text, err = files.ReadText(a.tokens); err == nil {
			a.config.Tokens, err = admin.ParseTokens(text)
		}
		if err != nil {
			return fmt.Errorf("--admin-tokens %s: %w", a.tokens, err)
		}
	}
	_, _, err = keyFromEnvironment()
	keys, keysErr := encryptionKeys()
	a.config.StoreKeys, a.config.Expression = keys, yaml.Expression
	return cmp.Or(err, keysErr)
}

// hostPort splits an address into host and port. The address may be just a port, such as 8080 or :8080, in which case
// the host is loopback.
func hostPort(address string) (host, port string, err error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if host, port, err = net.SplitHostPort(address); err != nil {
		return "", "", fmt.Errorf("--admin: %w", err)
	}
	return cmp.Or(host, "127.0.0.1"), port, nil
}

func (a *adminServer) listen() (listener net.Listener, scheme string, err error) {
	host, port, err := hostPort(a.address)
	if err = cmp.Or(err, a.configure()); err != nil {
		return nil, "", err
	}
	own, _ := os.Hostname() // if this fails, requests by IP address still work
	a.config.Hosts = append(a.config.Hosts, host, own)
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, "", fmt.Errorf("--admin: %w", err)
	} else if !address.IP.IsLoopback() && a.config.Tokens == nil {
		return nil, "", errors.New("--admin: a non-loopback address needs --admin-tokens, because the admin API can stop routes and show messages")
	}
	var pair tls.Certificate
	if a.certificate != "" || a.key != "" {
		if pair, err = tls.LoadX509KeyPair(a.certificate, a.key); err != nil {
			return nil, "", fmt.Errorf("--admin-cert and --admin-key: %w", err)
		}
	}
	if listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, "", workFailed{fmt.Errorf("--admin: %w", err)}
	} else if a.certificate == "" {
		return listener, "http", nil
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}}), "https", nil
}

func (a *adminServer) serve(engine *route.Engine, routes *deploy.Manager, logger *slog.Logger) (stop func(), err error) {
	listener, scheme, err := a.listen()
	if err != nil {
		return nil, err
	}
	logger.Info("admin", "url", scheme+"://"+listener.Addr().String())
	server := &http.Server{
		Handler: admin.RunnerHandler(private.Key, engine, a.config, routes), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("the admin server has stopped", "error", err)
		}
	}()
	return func() {
		last, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond) // lets a live tap send its last line
		defer cancel()
		_, _ = server.Shutdown(last), server.Close()
		<-done
	}, nil
}
