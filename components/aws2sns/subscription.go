package aws2sns

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sakia-go/sakia/components/internal/amazon"
	"github.com/sakia-go/sakia/components/internal/sqsqueue"
	"github.com/sakia-go/sakia/route"
)

// policy is a queue policy that allows only one topic to send to the queue.
const policy = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"sns.amazonaws.com"},"Action":"sqs:SendMessage",` +
	`"Resource":%q,"Condition":{"ArnEquals":{"aws:SourceArn":%q}}}]}`

var notInAName = regexp.MustCompile(`[^\w-]`)

// queueName returns the name of the subscription's queue. If the subscription's name is not a valid queue name, it is
// sanitised and a hash is appended, so that two subscriptions never share a queue.
func (o *options) queueName() string {
	const longest = 75
	name := strings.TrimSuffix(o.Subscription, ".fifo")
	if len(name) > longest || notInAName.MatchString(name) {
		name = fmt.Sprintf("%.66s-%.4x", notInAName.ReplaceAllString(name, "-"), sha256.Sum256([]byte(name)))
	}
	if o.isFIFO() {
		return name + ".fifo"
	}
	return name
}

func (o *options) Read(ctx context.Context, in *route.Intake) error {
	queues, err := amazon.Client(in.Scope, o.Account, sqs.NewFromConfig)
	if err != nil {
		return err
	}
	url, err := o.subscribe(ctx, in.Scope, queues)
	if err != nil {
		return fmt.Errorf("subscribing the queue %s: %w", o.queueName(), err)
	}
	return o.Options.Read(ctx, in, queues, o.Name[strings.LastIndexByte(o.Name, ':')+1:], url)
}

// subscribe creates the queue if necessary, subscribes it to the topic, and returns its URL. It never changes an
// existing queue policy, and is safe to repeat.
func (o *options) subscribe(ctx context.Context, s *route.Scope, queues *sqs.Client) (*string, error) {
	ctx, cancel := context.WithTimeout(ctx, amazon.Patience)
	defer cancel()
	topics, err := amazon.Client(s, o.Account, sns.NewFromConfig)
	if err != nil {
		return nil, err
	}
	topic, err := o.find(ctx, topics)
	if err != nil {
		return nil, err
	}
	url, err := sqsqueue.Find(ctx, queues, o.queueName(), nil, true)
	if err != nil {
		return nil, err
	}
	have, err := queues.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll}})
	if err != nil {
		return nil, amazon.Classify(err)
	}
	arn := have.Attributes["QueueArn"]
	if existing := have.Attributes["Policy"]; !strings.Contains(existing, "Effect") {
		_, err = queues.SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{QueueUrl: url, Attributes: map[string]string{"Policy": fmt.Sprintf(policy, arn, *topic)}})
	} else if !strings.Contains(existing, *topic) && !strings.Contains(existing, `*"`) {
		return nil, fmt.Errorf("the queue's policy does not allow %s to send to it, so no messages would arrive", *topic)
	}
	if err == nil {
		_, err = topics.Subscribe(ctx, &sns.SubscribeInput{TopicArn: topic, Protocol: new("sqs"), Endpoint: &arn, Attributes: map[string]string{"RawMessageDelivery": "true"}})
	}
	return url, amazon.Classify(err)
}
