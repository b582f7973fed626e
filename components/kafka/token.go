package kafka

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/sakia-go/sakia/components/internal/oauth"
	"github.com/sakia-go/sakia/internal/edition"
)

// Signer creates the token that authenticates to an Amazon MSK broker. jaas contains the settings of saslJaasConfig.
type Signer func(ctx context.Context, broker string, jaas map[string]string) (token string, expires time.Time, err error)

// IAM enables the mechanism AWS_MSK_IAM. Pass mskiam.Sign, which is in a separate package so that other programs link
// no AWS code.
func IAM(sign Signer) Option { return func(c *component) { c.sign = sign } }

// tokens provides one shared token to all connections with the same credentials. Sarama requests a token again before
// the broker ends a session, so the token is renewed once half of its lifetime has passed.
type tokens struct {
	oauth.Cache
	extensions map[string]string
}

func (t *tokens) Token() (*sarama.AccessToken, error) {
	token, err := t.Cache.Token(context.Background(), "")
	if err != nil {
		return nil, err
	}
	return &sarama.AccessToken{Token: token, Extensions: t.extensions}, nil
}

// tokensFor returns the shared token provider for o. l and jaas must be the results of o.resolve.
func (c *component) tokensFor(o cluster, l login, jaas map[string]string) (_ *tokens, err error) {
	t := &tokens{extensions: map[string]string{}}
	for name, value := range jaas {
		if name, ok := strings.CutPrefix(name, "extension_"); ok {
			t.extensions[name] = value
		}
	}
	switch {
	case l.Mechanism != iamMechanism:
		t.Fetch, err = l.clientCredentials()
	case c.sign == nil:
		err = cmp.Or(edition.Lacks(iamMechanism), errors.New("AWS_MSK_IAM needs the component to be made with kafka.IAM(mskiam.Sign)"))
	default:
		t.Fetch = func(ctx context.Context) (string, time.Time, error) { return c.sign(ctx, o.addresses()[0], jaas) }
	}
	if err != nil {
		return nil, err
	}
	shared, _ := c.tokens.LoadOrStore(o, t)
	return shared.(*tokens), nil
}

func (l login) clientCredentials() (oauth.Fetch, error) {
	if l.Client == "" || l.Secret == "" || !strings.HasPrefix(l.TokenURL, "http") {
		return nil, errors.New("OAUTHBEARER needs an http(s) oauthTokenEndpointUri, and oauthClientId and oauthClientSecret or saslJaasConfig")
	}
	secure, err := l.webTLS()
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, DisableKeepAlives: true}}
	grant := &clientcredentials.Config{ClientID: l.Client, ClientSecret: l.Secret, TokenURL: l.TokenURL, Scopes: strings.Fields(l.Scope)}
	return oauth.ClientCredentials(grant, client, 0), err // a token with no expiry is not cached
}
