package http

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/sakia-go/sakia/components/internal/oauth"
	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/route"
)

type oauthOptions struct {
	TokenURL string `uri:"oauth2TokenEndpoint" doc:"URL that gives tokens for OAuth2's client credentials. One token serves all requests until half its life is over."`
	Client   string `uri:"oauth2ClientId" doc:"The client's ID."`
	Secret   string `uri:"oauth2ClientSecret" doc:"Its secret."`
	Scope    string `uri:"oauth2Scope" doc:"Scopes to ask for, with spaces between."`
	Resource string `uri:"oauth2ResourceIndicator" doc:"The resource to ask for."`
	InBody   bool   `uri:"oauth2BodyAuthentication" doc:"Send the ID and the secret in the form. By default basic authentication is tried first."`
	Lifetime int    `uri:"oauth2CachedTokensDefaultExpirySeconds" default:"3600" min:"1" doc:"The life of a token that comes with none."`
	Cached   bool   `uri:"oauth2CacheTokens" doc:"Makes no difference: a token is always kept."`
}

func (o options) checkOAuth() error {
	if o.oauthOptions == (oauthOptions{Lifetime: o.Lifetime, Cached: o.Cached}) {
		return nil
	} else if u, err := url.Parse(o.TokenURL); err != nil || u.Host == "" || !strings.HasPrefix(u.Scheme, "http") || o.Client == "" || o.Secret == "" {
		return errors.New("OAuth2 needs oauth2ClientId, oauth2ClientSecret, and an oauth2TokenEndpoint such as https://host/token")
	} else if o.Token != "" || o.Username != "" {
		return errors.New("give one log-in: OAuth2, authBearerToken or authUsername")
	}
	return nil
}

// do makes the request. If the server refuses a token, as after it was revoked, it does so once more with a new one.
func (s *sink) do(ctx context.Context, ex *route.Exchange, to *server) (*http.Response, error) {
	for refused := ""; ; {
		request, err := s.request(ctx, ex)
		if err != nil {
			return nil, route.Permanent(err)
		} else if s.TokenURL == "" {
			return to.Do(request)
		}
		token, err := s.tokens(ex.Scope()).Token(ctx, refused)
		if err != nil {
			return nil, errors.New(err.Error()) // in which no URL is taken for the request's
		}
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := to.Do(request)
		if err != nil || reply.StatusCode != http.StatusUnauthorized || refused != "" {
			return reply, err
		}
		_, refused = reply.Body.Close(), token
	}
}

func (s *sink) tokens(scope *route.Scope) *oauth.Cache {
	type key struct {
		oauthOptions
		web.TLS
	}
	return route.Shared(scope, key{s.oauthOptions, s.TLS}, func() *oauth.Cache {
		grant := &clientcredentials.Config{ClientID: s.Client, ClientSecret: s.Secret, TokenURL: s.TokenURL, Scopes: strings.Fields(s.Scope)}
		if s.Resource != "" {
			grant.EndpointParams = url.Values{"resource": {s.Resource}}
		}
		if s.InBody {
			grant.AuthStyle = oauth2.AuthStyleInParams
		}
		client := web.NewClient(s.tls).Client
		client.Transport.(*http.Transport).DisableKeepAlives = true // it is used too seldom to keep a connection
		return &oauth.Cache{Fetch: oauth.ClientCredentials(grant, client, time.Duration(s.Lifetime)*time.Second)}
	})
}
