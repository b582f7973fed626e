// Package aws2sqs is the component for aws2-sqs: URIs.
//
// A message is deleted once it is safe, and is hidden from other consumers until then. Only a FIFO queue preserves
// order, within each message group. Start with [New].
package aws2sqs

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sakia-go/sakia/components/internal/amazon"
	"github.com/sakia-go/sakia/components/internal/sqsqueue"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	queue
	Group string `uri:"messageGroupId" doc:"Message group on a FIFO queue. The default is the first that exists of the header CamelAwsSqsMessageGroupId, the message's key and its lane."`
	sqsqueue.Options
}

type queue struct {
	Name   string `uri:"queueNameOrArn,path" doc:"Name or ARN of the queue. The name of a FIFO queue ends in .fifo."`
	Create bool   `uri:"autoCreateQueue" doc:"Create the queue if it does not exist."`
	amazon.Account
	owner string
}

// New returns the component for aws2-sqs: URIs.
func New() route.Component {
	return route.NewComponent("aws2-sqs", route.Endpoints[options]{
		From: func(_ *route.Scope, o options) (route.Source, error) { return &o, o.check() },
		To:   func(_ *route.Scope, o options) (route.Processor, error) { return &o, o.check() },
	})
}

var nameOrARN = regexp.MustCompile(`^(?:arn:[\w-]+:sqs:([\w-]+):(\d+):)?([\w-]{1,75}\.fifo|[\w-]{1,80})$`)

func (o *options) check() error {
	m := nameOrARN.FindStringSubmatch(o.Name)
	if m == nil {
		return errors.New("a queue's name is up to 80 letters, digits, dashes and underscores, and may end in .fifo")
	}
	o.Region, o.owner, o.Name = cmp.Or(m[1], o.Region), m[2], m[3]
	return errors.Join(o.Check(), o.CheckReader())
}

func (q queue) find(ctx context.Context, client *sqs.Client) (url *string, err error) {
	return sqsqueue.Find(ctx, client, q.Name, map[bool]*string{true: &q.owner}[q.owner != ""], q.Create)
}

func (o *options) Read(ctx context.Context, in *route.Intake) error {
	client, err := amazon.Client(in.Scope, o.Account, sqs.NewFromConfig)
	if err != nil {
		return err
	}
	url, err := o.find(ctx, client)
	if err != nil {
		return err
	}
	return o.Options.Read(ctx, in, client, o.Name, url)
}

func (o *options) Process(ctx context.Context, ex *route.Exchange) error {
	m := amazon.Pack(ex, o.Name, cmp.Or(o.Group, route.Text(ex.Headers.Get("CamelAwsSqsMessageGroupId"))))
	return batch.Write(ctx, ex, o.queue, m, m.Size, func() batch.Sink[amazon.Message] {
		return amazon.Batches("aws2-sqs:"+o.Name, amazon.Commit(o.Account, sqs.NewFromConfig, (&sender{queue: o.queue}).send))
	})
}

type sender struct {
	queue
	url *string
}

func (s *sender) send(ctx context.Context, client *sqs.Client, all []amazon.Message) (err error) {
	if s.url == nil {
		if s.url, err = s.find(ctx, client); err != nil {
			return err
		}
	}
	in := &sqs.SendMessageBatchInput{QueueUrl: s.url}
	for i, m := range all {
		attributes := amazon.Attributes(m, func(dataType, text *string, binary []byte) types.MessageAttributeValue {
			return types.MessageAttributeValue{DataType: dataType, StringValue: text, BinaryValue: binary}
		})
		in.Entries = append(in.Entries, types.SendMessageBatchRequestEntry{
			Id: new(strconv.Itoa(i)), MessageBody: &m.Body, MessageAttributes: attributes, MessageGroupId: m.Group, MessageDeduplicationId: m.Deduplication,
		})
	}
	out, err := client.SendMessageBatch(ctx, in)
	if err != nil {
		s.url = nil // the queue may have been deleted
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
