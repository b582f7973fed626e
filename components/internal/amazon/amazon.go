// Package amazon is what the components for AWS share: the log-in, and the meaning of errors.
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

// Patience bounds a call, since a connection that has stalled gives no error.
const Patience = time.Minute

// Account is the options that say where to connect, and as whom.
type Account struct {
	Region   string `uri:"region" doc:"Such as eu-west-1. The default is the SDK's, from $AWS_REGION or the profile."`
	Key      string `uri:"accessKey" doc:"With none, the SDK looks in the environment, the profile and the machine's role."`
	Secret   string `uri:"secretKey" doc:"Its secret."`
	Session  string `uri:"sessionToken" doc:"For a key that is temporary."`
	Endpoint string `uri:"uriEndpointOverride" doc:"The URL of another server, such as an emulator."`
	Override bool   `uri:"overrideEndpoint" doc:"Makes no difference."`
	Default  bool   `uri:"useDefaultCredentialsProvider" doc:"Makes no difference: the SDK finds the key unless accessKey is given."`
}

// Warning names an option that is ignored where Camel would obey it.
func (a Account) Warning() string {
	if a.Default && a.Key != "" {
		return "useDefaultCredentialsProvider is ignored, since accessKey is given; remove one of them"
	}
	return ""
}

// Check returns the mistakes that show without connecting.
func (a Account) Check() error {
	if u, err := url.Parse(a.Endpoint); a.Endpoint != "" && (err != nil || !strings.HasPrefix(u.Scheme, "http") || u.Host == "") {
		return errors.New("uriEndpointOverride must be a URL, with http:// or https://")
	} else if (a.Key == "") != (a.Secret == "") {
		return errors.New("give both accessKey and secretKey, or neither")
	}
	return nil
}

// Client returns the scope's client for a service. The SDK does not retry, since the callers do, in order.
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
		c, err := config.LoadDefaultConfig(context.Background(), options...) // which reads only files
		if err == nil && c.Region == "" {
			err = errors.New("no region is set; give the option region, or $AWS_REGION")
		} else if own, ok := c.HTTPClient.(interface{ GetTransport() *http.Transport }); !ok || own.GetTransport().TLSClientConfig.RootCAs == nil {
			c.HTTPClient = connections // which can be closed; the SDK's own stays if it has $AWS_CA_BUNDLE to trust
		}
		return result{open(c), err}
	})
	if r.err != nil {
		return nil, batch.Refused(r.err)
	}
	return r.client, nil
}

// Commit returns that of a [batch.Sink]. It calls send with the scope's client for a service, within the [Patience].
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

// invalid are the codes that blame a message.
var invalid = strings.Fields(`InvalidMessageContents InvalidParameterValue InvalidParameter ParameterValueInvalid InvalidAttributeValue BatchRequestTooLong
	AWS.SimpleQueueService.BatchRequestTooLong ValidationException ValidationError InvalidArgumentException MalformedDetail InvalidArgument
	EntityTooLarge KeyTooLongError MetadataTooLarge`)

// Classify gives the error of a call its meaning for a [batch.Sink].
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

// Failure is [Classify] for an entry of a batch. The service's text is left out, since it may quote the message.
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

// Unanswered returns a batch's outcome before the reply is read, so that an entry that it leaves out is sent again.
func Unanswered(n int) batch.Each {
	return slices.Repeat(batch.Each{errors.New("the reply says nothing of the message")}, n)
}
