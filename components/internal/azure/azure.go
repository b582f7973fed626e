// Package azure contains what the Azure components share: credentials and error classification.
package azure

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

// Options returns client options that use the scope's HTTP connections. The SDK's retries are disabled, because the
// callers retry and preserve order.
func Options(s *route.Scope) azcore.ClientOptions {
	return azcore.ClientOptions{Transport: web.ClientOf(s), Retry: policy.RetryOptions{MaxRetries: -1}}
}

// Identity returns the default Microsoft Entra ID credential, which comes from the environment, a workload identity or
// a managed identity.
func Identity(s *route.Scope) (azcore.TokenCredential, error) {
	type key struct{}
	type result struct {
		credential azcore.TokenCredential
		err        error
	}
	r := route.Shared(s, key{}, func() (r result) {
		r.credential, r.err = azidentity.NewDefaultAzureCredential(nil)
		return r
	})
	return r.credential, r.err
}

// Classify marks the error of a call as permanent, refused or transient, as a [batch.Sink] expects. It omits the
// service's error text, which may quote the message or a signature.
func Classify(err error) error {
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return web.WithoutURL(err)
	}
	err = fmt.Errorf("Azure answers %d %s", reply.StatusCode, reply.ErrorCode)
	switch {
	case web.IsPassing(reply.StatusCode):
		return err
	case slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge}, reply.StatusCode):
		return route.Permanent(err)
	}
	return batch.Refused(err)
}
