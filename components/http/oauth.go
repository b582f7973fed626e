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
	TokenURL string `uri:"oauth2TokenEndpoint" doc:"URL of the token endpoint for the OAuth2 client credentials grant. A token is reused for all requests until half of its lifetime has passed."`
	Client   string `uri:"oauth2ClientId" doc:"OAuth2 client ID."`
	Secret   string `uri:"oauth2ClientSecret" doc:"OAuth2 client secret."`
	Scope    string `uri:"oauth2Scope" doc:"OAuth2 scopes to request, separated by spaces."`
	Resource string `uri:"oauth2ResourceIndicator" doc:"Resource to request an OAuth2 token for. It is sent as the resource parameter."`
	InBody   bool   `uri:"oauth2BodyAuthentication" doc:"Send the OAuth2 client ID and secret in the form body of the token request. By default, basic authentication is tried first."`
	Lifetime int    `uri:"oauth2CachedTokensDefaultExpirySeconds" default:"3600" min:"1" doc:"Lifetime in seconds to assume for an OAuth2 token that has no expiry."`
	Cached   bool   `uri:"oauth2CacheTokens" doc:"Makes no difference: tokens are always cached. Accepted for compatibility with Camel."`
}

func (o options) checkOAuth() error {
	if o.oauthOptions == (oauthOptions{Lifetime: o.Lifetime, Cached: o.Cached}) {
		return nil
	} else if u, err := url.Parse(o.TokenURL); err != nil || u.Host == "" || !strings.HasPrefix(u.Scheme, "http") || o.Client == "" || o.Secret == "" {
		return errors.New("OAuth2 needs oauth2ClientId, oauth2ClientSecret, and an oauth2TokenEndpoint such as https://host/token")
	} else if o.Token != "" || o.Username != "" {
		return errors.New("use only one kind of authentication: OAuth2, authBearerToken or authUsername")
	}
	return nil
}

// do sends the request. If the server refuses an OAuth2 token, for example because it was revoked, do repeats the
// request once with a new token.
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
			return nil, errors.New(err.Error()) // drop the type, so that web.WithoutURL does not treat it as the request's own error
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
		client.Transport.(*http.Transport).DisableKeepAlives = true // tokens are fetched too rarely to keep a connection
		return &oauth.Cache{Fetch: oauth.ClientCredentials(grant, client, time.Duration(s.Lifetime)*time.Second)}
	})
}
