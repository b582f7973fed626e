// Package oauth caches OAuth access tokens, for the Kafka and HTTP components.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const timeout = 10 * time.Second

// Fetch returns a new token, and when it expires.
type Fetch func(context.Context) (token string, expires time.Time, err error)

// Cache shares one token among its callers, and renews it once half of its lifetime has passed.
type Cache struct {
	Fetch Fetch

	mu             sync.Mutex
	token          string
	renew, expires time.Time
}

// Token returns a token that has not expired. refused is a token that a server has rejected, or "". If several callers
// report the same rejected token, only the first causes a fetch.
func (c *Cache) Token(ctx context.Context, refused string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if refused == c.token {
		c.renew, c.expires = time.Time{}, time.Time{}
	}
	if !time.Now().Before(c.renew) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if token, expires, err := c.Fetch(ctx); err == nil {
			c.token, c.expires = token, expires
		} else if !time.Now().Before(c.expires) { // otherwise keep using the old token during the outage
			return "", err
		}
		c.renew = time.Now().Add(time.Until(c.expires) / 2)
	}
	return c.token, nil
}

// ClientCredentials returns a Fetch for the client credentials grant. A token that arrives without an expiry is given
// the lifetime usual.
func ClientCredentials(grant *clientcredentials.Config, client *http.Client, usual time.Duration) Fetch {
	return func(ctx context.Context) (string, time.Time, error) {
		token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // the error's text may echo the request
			return "", time.Time{}, fmt.Errorf("the token endpoint answers %s", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
		} else if err != nil {
			return "", time.Time{}, fmt.Errorf("the token endpoint: %w", err)
		}
		return token.AccessToken, cmp.Or(token.Expiry, time.Now().Add(usual)), nil
	}
}
