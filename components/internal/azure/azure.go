// Package azure is what the components for Azure share: the log-in, and the meaning of errors.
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

// Options returns a client's, with the scope's connections. The SDK does not retry, since the callers do, in order.
func Options(s *route.Scope) azcore.ClientOptions {
	return azcore.ClientOptions{Transport: web.ClientOf(s), Retry: policy.RetryOptions{MaxRetries: -1}}
}

// Identity returns the log-in of the environment, the workload or the machine, in Microsoft Entra ID.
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

// Classify gives the error of a call its meaning for a [batch.Sink]. The service's text is left out, since
// it may quote the message or a signature.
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
