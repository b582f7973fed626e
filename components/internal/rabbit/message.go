package rabbit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/components/internal/marshaler"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// A message's AMQP properties are exposed as engine headers, with Camel's names.
const (
	prefix           = "CamelSpringRabbitmq"
	priorityHeader   = prefix + "Priority"
	timestampHeader  = prefix + "Timestamp"
	routingKeyHeader = prefix + "RoutingKey"
)

type textProperty struct {
	header string
	value  *string
}

func textProperties(p *amqp.Publishing) [9]textProperty {
	return [...]textProperty{
		{prefix + "ContentType", &p.ContentType}, {prefix + "ContentEncoding", &p.ContentEncoding},
		{prefix + "CorrelationId", &p.CorrelationId}, {prefix + "ReplyTo", &p.ReplyTo},
		{prefix + "Expiration", &p.Expiration}, {prefix + "MessageId", &p.MessageId},
		{prefix + "Type", &p.Type}, {prefix + "UserId", &p.UserId}, {prefix + "AppId", &p.AppId},
	}
}

func (s server) toExchange(d *amqp.Delivery) *route.Exchange {
	ex := route.NewExchange(nil)
	_ = ex.SetBody(frozen.String(d.Body))
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		ex.Headers.Accept(name, d.Headers[name])
	}
	ex.Origin.ID = d.MessageId
	if s.Marshaler != nil {
		ex = marshaler.Read(ex, func() (*message.Message, error) { return s.Marshaler.Unmarshal(*d) })
	}
	for _, p := range textProperties(&amqp.Publishing{
		ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo,
		Expiration: d.Expiration, MessageId: d.MessageId, Type: d.Type, UserId: d.UserId, AppId: d.AppId,
	}) {
		if *p.value != "" {
			ex.Headers.Add(p.header, *p.value)
		}
	}
	ex.Origin.Peer = d.UserId
	if d.Priority != 0 {
		ex.Headers.Add(priorityHeader, int(d.Priority))
	}
	if !d.Timestamp.IsZero() {
		ex.Headers.Add(timestampHeader, d.Timestamp)
	}
	ex.Headers.Add(routingKeyHeader, d.RoutingKey)
	return ex
}

func (s server) toPublishing(ctx context.Context, ex *route.Exchange) (p amqp.Publishing, err error) {
	if s.Marshaler != nil {
		if p, err = s.Marshaler.Marshal(route.ToMessage(ctx, ex)); err != nil {
			return p, fmt.Errorf("marshaler: %w", err)
		}
	} else {
		p = amqp.Publishing{Body: frozen.Bytes(ex.Text()), Headers: headerTable(ex), DeliveryMode: amqp.Persistent}
	}
	for _, property := range textProperties(&p) {
		if *property.value == "" {
			*property.value = route.Text(ex.Headers.Get(property.header))
		}
	}
	if priority, err := strconv.ParseUint(route.Text(ex.Headers.Get(priorityHeader)), 10, 8); err == nil && p.Priority == 0 {
		p.Priority = uint8(priority)
	}
	if p.Timestamp.IsZero() {
		p.Timestamp, _ = ex.Headers.Get(timestampHeader).(time.Time)
	}

	// Remove the fields that the broker would act on. CC and BCC would route the message to those queues a second time.
	// A user ID other than the connection's would be rejected. An expiration would let an audit copy or a dead letter
	// expire.
	delete(p.Headers, "CC")
	delete(p.Headers, "BCC")
	if p.UserId != s.user {
		p.UserId = ""
	}
	if ex.Scope().Tap() != "" || ex.Failure() != nil {
		p.Expiration = ""
	}
	return p, nil
}

// headerTable converts the headers to an AMQP table. A table cannot repeat a name, so the values of a repeated header
// become an array.
func headerTable(ex *route.Exchange) amqp.Table {
	var table amqp.Table
	if id, ok := route.Internal(private.Key).NewUUID(ex); ok {
		table = amqp.Table{headername.WatermillID: id}
	}
	var repeats map[string][]any
	for name, value := range ex.Outbound() {
		if table == nil {
			table = amqp.Table{}
		}
		value = fieldValue(value)
		if first, seen := table[name]; seen {
			if repeats == nil {
				repeats = map[string][]any{}
			}
			if repeats[name] == nil {
				repeats[name] = []any{first}
			}
			repeats[name] = append(repeats[name], value)
			value = repeats[name]
		}
		table[name] = value
	}
	return table
}

// fieldValue returns a deep copy of v, converted to a type that AMQP supports.
func fieldValue(v any) any {
	switch v := v.(type) {
	case nil, bool, uint8, int8, int16, uint16, int32, uint32, int64, float32, float64, string, amqp.Decimal, time.Time:
		return v
	case int:
		return int64(v) // the client would truncate an int to 32 bits
	case []byte:
		return slices.Clone(v)
	case map[string]any:
		return fieldValue(amqp.Table(v))
	case amqp.Table:
		table := make(amqp.Table, len(v))
		for name, value := range v {
			table[name] = fieldValue(value)
		}
		return table
	case []any:
		array := make([]any, len(v))
		for i, value := range v {
			array[i] = fieldValue(value)
		}
		return array
	}
	return route.Text(v)
}
