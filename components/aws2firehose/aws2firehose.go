// Package aws2firehose is the component for aws2-kinesis-firehose: URIs, which put each body on a delivery stream as a
// record. Firehose has no headers, does not preserve order, and adds no delimiter between records. Start with [New].
package aws2firehose

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/firehose"
	"github.com/aws/aws-sdk-go-v2/service/firehose/types"

	"github.com/sakia-go/sakia/components/internal/amazon"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

const largestRecord = 1000 << 10

type options struct {
	stream
	NewLine   bool   `uri:"appendNewLine" doc:"Append a line feed to each record, so that the records in a delivered file can be separated."`
	Operation string `uri:"operation" enum:"sendBatchRecord" doc:"Makes no difference: records are always sent in batches. Accepted for compatibility with Camel."`
}

type stream struct {
	Name string `uri:"streamName,path" doc:"Name of the delivery stream."`
	amazon.Account
}

// New returns the component for aws2-kinesis-firehose: URIs.
func New() route.Component {
	return route.NewComponent("aws2-kinesis-firehose", route.Endpoints[options]{
		To: func(_ *route.Scope, o options) (route.Processor, error) { return o, o.Check() },
	})
}

func (o options) Process(ctx context.Context, ex *route.Exchange) error {
	r := types.Record{Data: append([]byte{}, ex.Text()...)}
	if o.NewLine {
		r.Data = append(r.Data, '\n')
	}
	if len(r.Data) > largestRecord {
		return route.Permanent(fmt.Errorf("the record has %d bytes, but Firehose accepts at most %d", len(r.Data), largestRecord))
	}
	return batch.Write(ctx, ex, o.stream, r, len(r.Data), func() batch.Sink[types.Record] {
		send := amazon.Commit(o.Account, firehose.NewFromConfig, o.send)
		return batch.Sink[types.Record]{Subject: "aws2-kinesis-firehose:" + o.Name, MostItems: 500, MostBytes: 4_000_000, Commit: send}
	})
}

func (s stream) send(ctx context.Context, client *firehose.Client, all []types.Record) error {
	out, err := client.PutRecordBatch(ctx, &firehose.PutRecordBatchInput{DeliveryStreamName: &s.Name, Records: all})
	if err != nil {
		return amazon.Classify(err)
	}
	each := amazon.Unanswered(len(all))
	for i, r := range out.RequestResponses[:min(len(all), len(out.RequestResponses))] {
		if each[i] = nil; r.ErrorCode != nil { // every such code means that the service is busy or has failed
			each[i] = amazon.Failure(*r.ErrorCode, false)
		}
	}
	return each
}
