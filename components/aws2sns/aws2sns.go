// Package aws2sns is the component for aws2-sns: URIs.
//
// A route reads a topic through its own SQS queue, which it creates and subscribes to the topic. It therefore takes no
// messages away from the topic's other subscribers. Start with [New].
package aws2sns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/sakia-go/sakia/components/internal/amazon"
	"github.com/sakia-go/sakia/components/internal/sqsqueue"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	topic
	Group        string `uri:"messageGroupId" doc:"Message group on a FIFO topic. The default is the first that exists of the header CamelAwsSnsMessageGroupId, the message's key and its lane."`
	Subscription string `uri:"subscriptionName" doc:"Name of the SQS queue through which a route reads the topic. The default is sakia-ROUTE."`
	sqsqueue.Options
}

type topic struct {
	Name   string `uri:"topicNameOrArn,path" doc:"Name or ARN of the topic. A name is resolved by listing the topics, which an ARN avoids."`
	Create bool   `uri:"autoCreateTopic" doc:"Create the topic if it does not exist."`
	amazon.Account
}

// New returns the component for aws2-sns: URIs.
func New() route.Component {
	observe := func(_ *route.Scope, o options, name string) (route.Source, error) {
		o.Subscription = name
		return &o, o.check()
	}
	return route.NewComponent("aws2-sns", route.Endpoints[options]{
		Observe: observe,
		From: func(s *route.Scope, o options) (route.Source, error) {
			return observe(s, o, cmp.Or(o.Subscription, "sakia-"+s.RouteID()))
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) { return &o, o.check() },
	})
}

var nameOrARN = regexp.MustCompile(`^(?:arn:[\w-]+:sns:([\w-]+):\d+:)?[\w-]{1,256}(?:\.fifo)?$`)

func (o *options) check() error {
	m := nameOrARN.FindStringSubmatch(o.Name)
	if m == nil {
		return errors.New("a topic's name is up to 256 letters, digits, dashes and underscores, and may end in .fifo")
	}
	o.Region = cmp.Or(m[1], o.Region)
	return errors.Join(o.Check(), o.CheckReader())
}

func (t topic) isFIFO() bool { return strings.HasSuffix(t.Name, ".fifo") }

func (t topic) find(ctx context.Context, client *sns.Client) (arn *string, err error) {
	if strings.HasPrefix(t.Name, "arn:") {
		return &t.Name, nil
	}
	for pages := sns.NewListTopicsPaginator(client, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, amazon.Classify(err)
		}
		for _, found := range page.Topics {
			if strings.HasSuffix(aws.ToString(found.TopicArn), ":"+t.Name) {
				return found.TopicArn, nil
			}
		}
	}
	if !t.Create {
		return nil, batch.Refused(fmt.Errorf("there is no topic %s; see autoCreateTopic", t.Name))
	}
	made, err := client.CreateTopic(ctx, &sns.CreateTopicInput{Name: &t.Name, Attributes: map[bool]map[string]string{true: {"FifoTopic": "true"}}[t.isFIFO()]})
	if err != nil {
		return nil, amazon.Classify(err)
	}
	return made.TopicArn, nil
}

func (o *options) Process(ctx context.Context, ex *route.Exchange) error {
	m := amazon.Pack(ex, o.Name, cmp.Or(o.Group, route.Text(ex.Headers.Get("CamelAwsSnsMessageGroupId"))))
	return batch.Write(ctx, ex, o.topic, m, m.Size, func() batch.Sink[amazon.Message] {
		return amazon.Batches("aws2-sns:"+o.Name, amazon.Commit(o.Account, sns.NewFromConfig, (&sender{topic: o.topic}).send))
	})
}

type sender struct {
	topic
	arn *string
}

func (s *sender) send(ctx context.Context, client *sns.Client, all []amazon.Message) (err error) {
	if s.arn == nil {
		if s.arn, err = s.find(ctx, client); err != nil {
			return err
		}
	}
	in := &sns.PublishBatchInput{TopicArn: s.arn}
	for i, m := range all {
		attributes := amazon.Attributes(m, func(dataType, text *string, binary []byte) types.MessageAttributeValue {
			return types.MessageAttributeValue{DataType: dataType, StringValue: text, BinaryValue: binary}
		})
		in.PublishBatchRequestEntries = append(in.PublishBatchRequestEntries, types.PublishBatchRequestEntry{
			Id: new(strconv.Itoa(i)), Message: &m.Body, MessageAttributes: attributes, MessageGroupId: m.Group, MessageDeduplicationId: m.Deduplication,
		})
	}
	out, err := client.PublishBatch(ctx, in)
	if err != nil {
		s.arn = nil // the topic may have been deleted
		return amazon.Classify(err)
	}
	each := amazon.Unanswered(len(all))
	for _, e := range out.Successful {
		amazon.Answer(each, e.Id, nil)
	}
	for _, e := range out.Failed {
		amazon.Answer(each, e.Id, amazon.Failure(aws.ToString(e.Code), e.SenderFault))
	}
	return each
}
