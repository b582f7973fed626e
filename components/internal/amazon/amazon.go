// Package amazon contains what the AWS components share: credentials, error classification and the message format for
// SQS and SNS.
package amazon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

// Patience is the timeout of each call. It is needed because a stalled connection returns no error.
const Patience = time.Minute

// Account contains the options for the region, the endpoint and the credentials.
type Account struct {
	Region   string `uri:"region" doc:"AWS region, such as eu-west-1. By default, the SDK takes it from $AWS_REGION or the profile."`
	Key      string `uri:"accessKey" doc:"AWS access key ID. Without it, the SDK looks for credentials in the environment, the profile and the machine's role."`
	Secret   string `uri:"secretKey" doc:"AWS secret access key that belongs to accessKey."`
	Session  string `uri:"sessionToken" doc:"AWS session token, if accessKey is a temporary key."`
	Endpoint string `uri:"uriEndpointOverride" doc:"URL of a server to use instead of AWS, such as an emulator."`
	Override bool   `uri:"overrideEndpoint" doc:"Makes no difference: uriEndpointOverride applies whenever it is set. Accepted for compatibility with Camel."`
	Default  bool   `uri:"useDefaultCredentialsProvider" doc:"Makes no difference: the SDK's default credentials are used unless accessKey is set. Accepted for compatibility with Camel."`
}

// Warning describes an option that Sakia ignores although Camel would apply it, or returns "".
func (a Account) Warning() string {
	if a.Default && a.Key != "" {
		return "useDefaultCredentialsProvider is ignored, since accessKey is given; remove one of them"
	}
	return ""
}

// Check validates the options without connecting.
func (a Account) Check() error {
	if u, err := url.Parse(a.Endpoint); a.Endpoint != "" && (err != nil || !strings.HasPrefix(u.Scheme, "http") || u.Host == "") {
		return errors.New("uriEndpointOverride must be a URL, with http:// or https://")
	} else if (a.Key == "") != (a.Secret == "") {
		return errors.New("give both accessKey and secretKey, or neither")
	}
	return nil
}

// Client returns the scope's client for a service. The SDK's retries are disabled, because the callers retry and
// preserve order.
func Client[C, O any](s *route.Scope, a Account, open func(aws.Config, ...func(*O)) *C) (*C, error) {
	type key struct{ Account }
	type result struct {
		client *C
		err    error
	}
	connections := web.ClientOf(s)
	r := route.Shared(s, key{a}, func() result {
		options := []func(*config.LoadOptions) error{
			config.WithRegion(strings.ReplaceAll(strings.ToLower(a.Region), "_", "-")), config.WithBaseEndpoint(a.Endpoint), config.WithLogger(logging.Nop{}),
			config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }),
		}
		if a.Key != "" {
			options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(a.Key, a.Secret, a.Session)))
		}
		c, err := config.LoadDefaultConfig(context.Background(), options...) // reads only local files
		if err == nil && c.Region == "" {
			err = errors.New("no region is set; give the option region, or $AWS_REGION")
		} else if own, ok := c.HTTPClient.(interface{ GetTransport() *http.Transport }); !ok || own.GetTransport().TLSClientConfig.RootCAs == nil {
			// Use the scope's HTTP client, which can be closed. The SDK's client is kept only if it trusts
			// $AWS_CA_BUNDLE.
			c.HTTPClient = connections
		}
		return result{open(c), err}
	})
	if r.err != nil {
		return nil, batch.Refused(r.err)
	}
	return r.client, nil
}

// Commit returns the Commit function for a [batch.Sink]. That function calls send with the scope's client for a
// service, and with [Patience] as the timeout.
func Commit[C, O, T any](a Account, open func(aws.Config, ...func(*O)) *C, send func(context.Context, *C, []T) error) func(context.Context, *route.Scope, []T) error {
	return func(ctx context.Context, s *route.Scope, all []T) error {
		client, err := Client(s, a, open)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, Patience)
		defer cancel()
		return send(ctx, client, all)
	}
}

// invalid lists the error codes that mean that the message itself is invalid.
var invalid = strings.Fields(`InvalidMessageContents InvalidParameterValue InvalidParameter ParameterValueInvalid InvalidAttributeValue BatchRequestTooLong
	AWS.SimpleQueueService.BatchRequestTooLong ValidationException ValidationError InvalidArgumentException MalformedDetail InvalidArgument
	EntityTooLarge KeyTooLongError MetadataTooLarge`)

// Classify marks the error of a call as permanent, refused or transient, as a [batch.Sink] expects.
func Classify(err error) error {
	var reply interface{ HTTPStatusCode() int }
	if errors.As(err, new(smithy.InvalidParamsError)) {
		return route.Permanent(err)
	} else if !errors.As(err, &reply) || reply.HTTPStatusCode() < 300 {
		return web.WithoutURL(err)
	}
	code := http.StatusText(reply.HTTPStatusCode())
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		code = e.ErrorCode()
	}
	if reply.HTTPStatusCode() == http.StatusRequestEntityTooLarge {
		code = "EntityTooLarge"
	}
	return Failure(code, !web.IsPassing(reply.HTTPStatusCode()))
}

// Failure is like [Classify], for one entry of a batch. It omits the service's error text, which may quote the message.
func Failure(code string, senderFault bool) error {
	err := fmt.Errorf("AWS answers %s", code)
	_, throttled := retry.DefaultThrottleErrorCodes[code]
	switch {
	case slices.Contains(invalid, code):
		return route.Permanent(err)
	case !senderFault || throttled || strings.Contains(code, "Throttl") || strings.HasPrefix(code, "RequestTimeout") || strings.HasPrefix(code, "ExpiredToken"):
		return err
	}
	return batch.Refused(err)
}

// Unanswered returns the initial results for a batch of n entries. Each is a transient error, so an entry that the
// response does not mention is sent again.
func Unanswered(n int) batch.Each {
	return slices.Repeat(batch.Each{errors.New("the response from AWS has no result for the message")}, n)
}
