// Package sqsqueue reads an SQS queue, for the SQS component and for subscriptions to SNS.
package sqsqueue

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sakia-go/sakia/components/internal/amazon"
	"github.com/sakia-go/sakia/components/internal/pull"
	"github.com/sakia-go/sakia/route"
)

// perCall is the most messages that SQS handles in one call.
const perCall = 10

// Options contains the URI options of a source.
type Options struct {
	Visibility int `uri:"visibilityTimeout" default:"30" min:"2" doc:"Seconds for which a received message is hidden from other consumers. The time is extended while the message is unfinished."`
	Wait       int `uri:"waitTimeSeconds" default:"20" min:"1" doc:"Seconds that each long poll waits for messages, up to 20."`
	InFlight   int `uri:"inFlight" default:"100" min:"1" doc:"Maximum number of unfinished messages."`
}

// CheckReader returns an error for values that SQS would reject.
func (o Options) CheckReader() error {
	if o.Wait > 20 || o.Visibility > 43200 {
		return errors.New("waitTimeSeconds may be up to 20, and visibilityTimeout up to 43200")
	}
	return nil
}

type queue struct {
	Options
	client *sqs.Client
	url    *string
}

// Read delivers the messages of the queue at url, and deletes each once it is safe.
func (o Options) Read(ctx context.Context, in *route.Intake, client *sqs.Client, channel string, url *string) error {
	q := queue{o, client, url}
	in.Ready()
	return pull.Source[types.Message]{
		Channel: channel, InFlight: o.InFlight, Fetch: q.fetch, Open: open, Finish: q.remove, Renewal: time.Duration(o.Visibility) * time.Second / 3,
		Renew:   func(ctx context.Context, all []types.Message) error { return q.hide(ctx, all, o.Visibility) },
		Release: func(ctx context.Context, all []types.Message) error { return q.hide(ctx, all, 0) },
	}.Read(ctx, in)
}

func (q queue) fetch(ctx context.Context) ([]types.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, amazon.Patience)
	defer cancel()
	out, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: q.url, MaxNumberOfMessages: int32(min(perCall, q.InFlight)), WaitTimeSeconds: int32(q.Wait), VisibilityTimeout: int32(q.Visibility),
		MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameMessageGroupId},
	})
	if err != nil {
		return nil, amazon.Classify(err)
	}
	return out.Messages, nil
}

func open(_ context.Context, m types.Message) (*route.Exchange, error) {
	packed := amazon.Message{Body: aws.ToString(m.Body), Attributes: map[string]string{}}
	for name, a := range m.MessageAttributes {
		packed.Attributes[name] = aws.ToString(a.StringValue) + string(a.BinaryValue)
	}
	if group := m.Attributes[string(types.MessageSystemAttributeNameMessageGroupId)]; group != "" {
		packed.Group = &group
	}
	ex := packed.Exchange()
	ex.Origin.ID, ex.Origin.Position = aws.ToString(m.MessageId), aws.ToString(m.MessageId)
	ex.Headers.Add("CamelAwsSqsMessageId", ex.Origin.ID)
	return ex, nil
}

// inCalls runs call on chunks of at most perCall messages. It ignores an entry whose receipt handle has expired,
// because that message will be redelivered in any case.
func inCalls(ctx context.Context, all []types.Message, call func(context.Context, []types.Message) ([]types.BatchResultErrorEntry, error)) error {
	ctx, cancel := context.WithTimeout(ctx, amazon.Patience)
	defer cancel()
	var last error
	for some := range slices.Chunk(all, perCall) {
		failed, err := call(ctx, some)
		if err != nil {
			return amazon.Classify(err)
		}
		for _, f := range failed {
			if !f.SenderFault {
				last = amazon.Failure(aws.ToString(f.Code), false)
			}
		}
	}
	return last
}

func (q queue) remove(ctx context.Context, all []types.Message) error {
	return inCalls(ctx, all, func(ctx context.Context, some []types.Message) ([]types.BatchResultErrorEntry, error) {
		in := &sqs.DeleteMessageBatchInput{QueueUrl: q.url}
		for i, m := range some {
			in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
		}
		out, err := q.client.DeleteMessageBatch(ctx, in)
		if err != nil {
			return nil, err
		}
		return out.Failed, nil
	})
}

func (q queue) hide(ctx context.Context, all []types.Message, seconds int) error {
	return inCalls(ctx, all, func(ctx context.Context, some []types.Message) ([]types.BatchResultErrorEntry, error) {
		in := &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: q.url}
		for i, m := range some {
			in.Entries = append(in.Entries, types.ChangeMessageVisibilityBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: int32(seconds)})
		}
		out, err := q.client.ChangeMessageVisibilityBatch(ctx, in)
		if err != nil {
			return nil, err
		}
		return out.Failed, nil
	})
}

// Find returns the URL of a queue. If create is true, it creates a missing queue.
func Find(ctx context.Context, client *sqs.Client, name string, owner *string, create bool) (*string, error) {
	ctx, cancel := context.WithTimeout(ctx, amazon.Patience)
	defer cancel()
	found, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name, QueueOwnerAWSAccountId: owner})
	if err == nil {
		return found.QueueUrl, nil
	} else if !create || !errors.As(err, new(*types.QueueDoesNotExist)) {
		return nil, amazon.Classify(err)
	}
	attributes := map[string]string{"MessageRetentionPeriod": "1209600"} // the maximum, 14 days
	if strings.HasSuffix(name, ".fifo") {
		attributes["FifoQueue"] = "true"
	}
	made, err := client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes})
	if err != nil {
		return nil, amazon.Classify(err)
	}
	return made.QueueUrl, nil
}
