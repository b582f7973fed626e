// Package aws2eventbridge is the component for aws2-eventbridge: URIs, which put each body on an event bus as the
// detail of an event. EventBridge has no headers and does not preserve order. Start with [New].
package aws2eventbridge

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/sakia-go/sakia/components/internal/amazon"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	bus
	Source    string `uri:"source" doc:"Source field of each event. The default is the header CamelAwsEventbridgeSource or, without that header, sakia."`
	Type      string `uri:"detailType" doc:"Detail type of each event. The default is the header CamelAwsEventbridgeDetailType or, without that header, the message's channel."`
	Operation string `uri:"operation" enum:"putEvent" doc:"Operation to perform. Only putEvent is supported."`
}

type bus struct {
	Name string `uri:"eventbusNameOrArn,path" doc:"Name or ARN of the event bus, such as default."`
	amazon.Account
}

// New returns the component for aws2-eventbridge: URIs.
func New() route.Component {
	return route.NewComponent("aws2-eventbridge", route.Endpoints[options]{
		To: func(_ *route.Scope, o options) (route.Processor, error) { return o, o.Check() },
	})
}

func (o options) Process(ctx context.Context, ex *route.Exchange) error {
	text, _ := ex.Decoded() // on failure this returns the raw bytes, which the next check rejects
	detail, err := jsondoc.Parse(text, ex.Limits().Depth)
	if err != nil || detail.Kind() != jsondoc.Object || !utf8.ValidString(detail.Raw()) {
		return route.Permanent(errors.Join(errors.New("an event's detail must be a JSON object"), err))
	}
	header := func(name string) string { return route.Text(ex.Headers.Get("CamelAwsEventbridge" + name)) }
	e := types.PutEventsRequestEntry{
		EventBusName: &o.Name, Detail: new(detail.Raw()), Source: new(cmp.Or(o.Source, header("Source"), "sakia")),
		DetailType: new(cmp.Or(o.Type, header("DetailType"), ex.Origin.Channel[:min(len(ex.Origin.Channel), 128)])),
	}
	return batch.Write(ctx, ex, o.bus, e, len(*e.Detail)+len(*e.Source)+len(*e.DetailType), func() batch.Sink[types.PutEventsRequestEntry] {
		send := amazon.Commit(o.Account, eventbridge.NewFromConfig, (&sender{bus: o.bus}).send)
		return batch.Sink[types.PutEventsRequestEntry]{Subject: "aws2-eventbridge:" + o.Name, MostItems: 10, MostBytes: 250_000, Commit: send}
	})
}

type sender struct {
	bus
	found bool
}

func (s *sender) send(ctx context.Context, client *eventbridge.Client, all []types.PutEventsRequestEntry) error {
	// Check that the bus exists, because AWS accepts events for a missing bus and drops them. Ignore AccessDenied,
	// since a role may be allowed to put events but not to describe the bus.
	if !s.found {
		_, err := client.DescribeEventBus(ctx, &eventbridge.DescribeEventBusInput{Name: &s.Name})
		if err = amazon.Classify(err); err != nil && !strings.Contains(err.Error(), "AccessDenied") {
			return err
		}
		s.found = true
	}
	out, err := client.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: all})
	if err != nil {
		return amazon.Classify(err)
	}
	each := amazon.Unanswered(len(all))
	for i, e := range out.Entries[:min(len(all), len(out.Entries))] {
		if each[i] = nil; e.ErrorCode != nil {
			each[i] = amazon.Failure(*e.ErrorCode, !strings.HasPrefix(aws.ToString(e.ErrorCode), "Internal"))
		}
	}
	return each
}
