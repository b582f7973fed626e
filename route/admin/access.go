package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/route"
)

// Role is what a caller may do. Each role includes the ones before it, except that Deploy does not include Bodies.
type Role int

const (
	nobody Role = iota
	// View reads the routes, taps, metrics and the audit log.
	View
	// Operate also gives commands, and sees redacted messages.
	Operate
	// Bodies may also ask for unredacted messages.
	Bodies
	// Deploy may do what Operate may, and also change and shadow routes. A route can run programs, so this role always needs a token.
	Deploy
)

var roleNames = []string{"none", "view", "operate", "bodies", "deploy"}

func (r Role) String() string { return roleNames[min(max(r, nobody), Deploy)] }

// Token is one caller's secret, which the caller sends in the header Authorization: Bearer SECRET.
type Token struct {
	// Name identifies the caller in the audit log.
	Name   string
	Role   Role
	Secret string
}

const shortestSecret = 16

// ParseTokens reads lines of NAME ROLE SECRET. Empty lines and those that start with # are skipped.
func ParseTokens(text string) (tokens []Token, err error) {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		// Any word on the line may be the secret, so no error quotes one.
		switch words = append(words, "", ""); {
		case len(words) != 5:
			err = errors.New("write NAME ROLE SECRET, with spaces between them")
		case !slices.Contains(roleNames[View:], strings.ToLower(words[1])):
			err = errors.New("the role must be view, operate, bodies or deploy")
		case len(words[2]) < shortestSecret:
			err = fmt.Errorf("the secret needs %d characters or more", shortestSecret)
		case slices.ContainsFunc(tokens, func(t Token) bool { return t.Secret == words[2] }):
			err = errors.New("another line has the same secret")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		tokens = append(tokens, Token{words[0], Role(slices.Index(roleNames, strings.ToLower(words[1]))), words[2]})
	}
	if tokens == nil {
		return nil, errors.New("the file contains no token")
	}
	return tokens, nil
}

type caller struct {
	name string
	role Role
}

func (s *server) identify(r *http.Request) (c caller) {
	if len(s.Tokens) == 0 {
		if from, err := netip.ParseAddrPort(r.RemoteAddr); err == nil && from.Addr().IsLoopback() {
			return caller{"local", Operate}
		}
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(secret)) // hashed, so that the time of the comparison does not reveal the secret's length
	for _, t := range s.Tokens {
		if own := sha256.Sum256([]byte(t.Secret)); subtle.ConstantTimeCompare(own[:], given[:]) == 1 && secret != "" && strings.EqualFold(scheme, "Bearer") {
			c = caller{t.Name, t.Role}
		}
	}
	return c
}

func (c caller) may(needs Role) error {
	switch {
	case c.role == needs || c.role > needs && needs != Bodies:
		return nil
	case c.role == nobody:
		return statusError{errors.New("this needs a valid token"), http.StatusUnauthorized}
	}
	return forbidden("this needs a token with the role %s; %s has %s", needs, c.name, c.role)
}

func forbidden(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), http.StatusForbidden}
}

// guard refuses requests that other web sites make through a browser, by cross-site request forgery or DNS rebinding.
func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
		_, originHost, _ := strings.Cut(origin, "://")
		foreign := site != "" && site != "same-origin" && site != "none" || site == "" && origin != "" && originHost != r.Host
		switch {
		case !s.answersTo(r.Host):
			writeError(w, http.StatusForbidden, errors.New("this server does not accept requests for that host name; see --admin-host"))
		case foreign && (r.Method != http.MethodGet || r.URL.Path != "/"): // a link to the console is fine
			writeError(w, http.StatusForbidden, errors.New("requests from other sites are refused"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *server) answersTo(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return address.IsLoopback() || len(s.Tokens) > 0 // probes and scrapers connect by IP address
	}
	return strings.EqualFold(host, "localhost") || slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

// permit returns an error unless a caller may name this endpoint, so that callers cannot reach arbitrary servers or folders.
// If channels is true, any topic or queue on the engine's own brokers is permitted too.
func (s *server) permit(uri string, channels bool) error {
	u, err := route.ParseURI(uri)
	if err != nil {
		return statusError{err, http.StatusBadRequest}
	}
	plain := u.Options == nil && !strings.Contains(u.Path, "..")
	if slices.Contains(s.Allowed, uri) || plain && channels && (u.Scheme == "kafka" || u.Scheme == "amqp") {
		return nil
	}
	for _, pattern := range s.Allowed {
		if prefix, wild := strings.CutSuffix(pattern, "*"); wild && plain && strings.HasPrefix(uri, prefix) {
			return nil
		}
	}
	return forbidden("%s is not among the allowed endpoints, or has options; see --admin-allow", u)
}

// redactor returns the processor that redacts messages for a caller, or nil if the caller may see them raw and asks to.
func (s *server) redactor(c caller, raw bool) (route.Processor, error) {
	if raw {
		return nil, c.may(Bodies)
	} else if s.Redact == nil {
		return nil, forbidden("this server has no redactor, so it shows messages only to the role bodies, which must ask for them raw")
	}
	return s.Redact, nil
}
