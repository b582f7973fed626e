// Package marshaler reads a broker's message with a user's Watermill marshaler.
package marshaler

import (
	"context"
	"errors"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route"
)

// Read returns the message that unmarshal produces. If unmarshal fails or panics, Read marks raw as rejected and
// returns it, so that the route's error handler deals with it.
func Read(raw *route.Exchange, unmarshal func() (*message.Message, error)) *route.Exchange {
	ex := raw
	if route.Try(context.Background(), route.ProcessorFunc(func(context.Context, *route.Exchange) error {
		msg, err := unmarshal()
		if err == nil {
			ex = route.FromMessage(msg)
		}
		return err
	}), raw) != nil {
		raw.Reject(errors.New("the marshaler cannot read the message")) // the marshaler's own error may quote the message
	}
	return ex
}
