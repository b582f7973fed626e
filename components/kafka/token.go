package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const tokenTimeout = 10 * time.Second

// Signer makes the token that logs in to a broker of Amazon MSK. jaas has the settings of saslJaasConfig.
type Signer func(ctx context.Context, broker string, jaas map[string]string) (token string, expires time.Time, err error)

// IAM allows the mechanism AWS_MSK_IAM. Give it mskiam.Sign, which is apart so that other programs
// link no AWS code.
func IAM(sign Signer) Option { return func(c *component) { c.sign = sign } }

// tokens gives every connection of one log-in the same token. The client asks again before a broker
// ends a session, so a token is renewed from half its life on.
type tokens struct {
	fetch      func(context.Context) (string, time.Time, error)
	extensions map[string]string

	mu             sync.Mutex
	token          string
	renew, expires time.Time
}

func (t *tokens) Token() (*sarama.AccessToken, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !time.Now().Before(t.renew) {
		ctx, cancel := context.WithTimeout(context.Background(), tokenTimeout)
		defer cancel()
		if token, expires, err := t.fetch(ctx); err == nil {
			t.token, t.expires = token, expires
		} else if !time.Now().Before(t.expires) { // else the old one bridges the outage
			return nil, err
		}
		t.renew = time.Now().Add(time.Until(t.expires) / 2)
	}
	return &sarama.AccessToken{Token: t.token, Extensions: t.extensions}, nil
}

// tokensFor takes l and jaas as o resolves to.
func (c *component) tokensFor(o cluster, l login, jaas map[string]string) (_ *tokens, err error) {
	t := &tokens{extensions: map[string]string{}}
	for name, value := range jaas {
		if name, ok := strings.CutPrefix(name, "extension_"); ok {
			t.extensions[name] = value
		}
	}
	switch {
	case l.Mechanism != iamMechanism:
		t.fetch, err = l.clientCredentials()
	case c.sign == nil:
		err = errors.New("AWS_MSK_IAM needs the component to be made with kafka.IAM(mskiam.Sign)")
	default:
		t.fetch = func(ctx context.Context) (string, time.Time, error) { return c.sign(ctx, o.addresses()[0], jaas) }
	}
	if err != nil {
		return nil, err
	}
	shared, _ := c.tokens.LoadOrStore(o, t)
	return shared.(*tokens), nil
}

func (l login) clientCredentials() (func(context.Context) (string, time.Time, error), error) {
	if l.Client == "" || l.Secret == "" || !strings.HasPrefix(l.TokenURL, "http") {
		return nil, errors.New("OAUTHBEARER needs an http(s) oauthTokenEndpointUri, and oauthClientId and oauthClientSecret or saslJaasConfig")
	}
	secure, err := l.webTLS()
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, DisableKeepAlives: true}}
	grant := &clientcredentials.Config{ClientID: l.Client, ClientSecret: l.Secret, TokenURL: l.TokenURL, Scopes: strings.Fields(l.Scope)}
	return func(ctx context.Context) (string, time.Time, error) {
		token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text may echo the request
			return "", time.Time{}, fmt.Errorf("the token endpoint answers %s", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
		} else if err != nil {
			return "", time.Time{}, fmt.Errorf("the token endpoint: %w", err)
		}
		return token.AccessToken, token.Expiry, nil // one with no expiry is fetched each time
	}, err
}
