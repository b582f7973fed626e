// Package azureservicebus is the component for azure-servicebus: URIs, for queues and for topics with their
// subscriptions.
//
// A message is completed once it is safe, and its lock is renewed until then. Start with [New].
package azureservicebus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/Azure/go-amqp"

	"github.com/sakia-go/sakia/components/internal/azure"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

// callTimeout is the timeout of each call. It is needed because a stalled connection returns no error.
const callTimeout = time.Minute

type options struct {
	entity
	Type         string `uri:"serviceBusType" enum:"queue,topic" default:"queue" doc:"Whether the name in the URI is a queue or a topic."`
	Subscription string `uri:"subscriptionName" doc:"Existing subscription through which a route reads a topic. By default, Sakia creates the subscription sakia.ROUTE."`
	InFlight     int    `uri:"inFlight" default:"100" min:"1" doc:"Maximum number of unfinished messages."`
	Credential   string `uri:"credentialType" enum:"CONNECTION_STRING,AZURE_IDENTITY" doc:"Makes no difference: the type of credential follows from whether fullyQualifiedNamespace or connectionString is set. Accepted for compatibility with Camel."`
}

type entity struct {
	Name       string `uri:"topicOrQueueName,path" doc:"Name of the queue or topic, which must exist."`
	Connection string `uri:"connectionString" env:"SERVICEBUS_CONNECTION_STRING" doc:"Connection string, as shown in the Azure portal. In a URI, wrap it in RAW(…)."`
	Namespace  string `uri:"fullyQualifiedNamespace" doc:"Namespace, as NAME.servicebus.windows.net. If it is set, the SDK authenticates through Entra ID instead of using connectionString."`
}

// New returns the component for azure-servicebus: URIs.
func New() route.Component {
	observe := func(_ *route.Scope, o options, subscription string) (route.Source, error) {
		if o.Subscription = subscriptionName(subscription); o.Type != "topic" {
			return nil, errors.New("reading a queue would take its messages from their readers; tap a topic, with serviceBusType=topic")
		}
		return &source{options: o, creates: true}, o.check()
	}
	return route.NewComponent("azure-servicebus", route.Endpoints[options]{
		Observe: observe,
		From: func(s *route.Scope, o options) (route.Source, error) {
			if o.Type == "topic" && o.Subscription == "" {
				return observe(s, o, "sakia."+s.RouteID())
			}
			return &source{options: o}, o.check()
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) { return o.entity, o.check() },
	})
}

// Warning describes an option that Sakia ignores although Camel would apply it, or returns "".
func (o options) Warning() string {
	if o.Credential == "AZURE_IDENTITY" && o.Connection != "" {
		return "credentialType is ignored, since there is a connection string; remove one of them"
	}
	return ""
}

var notInAName = regexp.MustCompile(`[^\w.-]|\W$`)

// subscriptionName returns a valid subscription name. An invalid name is sanitised and a hash is appended, so that two
// names never share a subscription.
func subscriptionName(name string) string {
	const longest = 50
	if len(name) > longest || notInAName.MatchString(name) {
		return fmt.Sprintf("%.41s-%.4x", notInAName.ReplaceAllString(name, "-"), sha256.Sum256([]byte(name)))
	}
	return name
}

func (e entity) check() error {
	if e.Namespace != "" {
		return nil
	} else if _, err := azservicebus.NewClientFromConnectionString(e.Connection, nil); err != nil { // the SDK's error may quote the key
		return errors.New("the endpoint needs fullyQualifiedNamespace, or a connectionString with Endpoint, SharedAccessKeyName and SharedAccessKey")
	}
	return nil
}

// connect returns a new client. The SDK's retries are disabled, because the callers retry and preserve order.
func (e entity) connect(s *route.Scope, secure *tls.Config) (*azservicebus.Client, error) {
	options := &azservicebus.ClientOptions{TLSConfig: secure, RetryOptions: azservicebus.RetryOptions{MaxRetries: -1}}
	if e.Namespace == "" {
		return azservicebus.NewClientFromConnectionString(e.Connection, options)
	}
	identity, err := azure.Identity(s)
	if err != nil {
		return nil, batch.Refused(err)
	}
	return azservicebus.NewClient(e.Namespace, identity, options)
}

func hangUp(client *azservicebus.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = client.Close(ctx) // every settlement has already been confirmed
}

// subscribe creates the subscription if it does not exist. Its maximum delivery count is high, so that restarts do not
// dead-letter messages.
func (o options) subscribe(ctx context.Context, s *route.Scope) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var client *admin.Client
	var identity azcore.TokenCredential
	if options := (&admin.ClientOptions{ClientOptions: azure.Options(s)}); o.Namespace == "" {
		client, err = admin.NewClientFromConnectionString(o.Connection, options)
	} else if identity, err = azure.Identity(s); err == nil {
		client, err = admin.NewClient(o.Namespace, identity, options)
	}
	if err == nil {
		_, err = client.CreateSubscription(ctx, o.Name, o.Subscription, &admin.CreateSubscriptionOptions{Properties: &admin.SubscriptionProperties{MaxDeliveryCount: new(int32(2000))}})
	}
	if err = azure.Classify(err); err != nil && !strings.HasPrefix(err.Error(), "Azure answers 409") {
		return fmt.Errorf("creating the subscription %s, which needs the Manage right: %w", o.Subscription, err)
	}
	return nil
}

// codeOf returns the SDK's code for err. It also recognises a raw AMQP not-found error, which the SDK does not
// translate when a link is closed after it has opened.
func codeOf(err error) azservicebus.Code {
	if e, ok := errors.AsType[*amqp.Error](err); ok && e.Condition == amqp.ErrCondNotFound {
		return azservicebus.CodeNotFound
	}
	e, _ := errors.AsType[*azservicebus.Error](err)
	return cmp.Or(e, &azservicebus.Error{}).Code
}
