package processors

import (
	"context"
	"errors"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Recipients is a list of endpoints that is computed for each exchange.
type Recipients struct {
	// Addresses gives the endpoints' URIs, either as a list or as text separated by Delimiter.
	Addresses route.Expression
	// Delimiter is a comma by default. The value "false" treats the whole text as one address.
	Delimiter string
	// IgnoreInvalid skips an address for which Open returns [route.ErrNoSuchEndpoint], instead of failing the exchange.
	IgnoreInvalid bool
	// Open returns the step that sends to an address.
	Open func(address string) (route.Processor, error)
}

func (r Recipients) of(ctx context.Context, ex *route.Exchange) (steps []route.Processor, err error) {
	v, err := r.Addresses.Evaluate(ctx, ex)
	if err != nil {
		return nil, err
	}
	for _, address := range r.Split(v) {
		to, err := r.Open(address)
		if err == nil {
			steps = append(steps, to)
		} else if !r.IgnoreInvalid || !errors.Is(err, route.ErrNoSuchEndpoint) {
			return nil, err
		}
	}
	return steps, nil
}

// Split returns the addresses in a value.
func (r Recipients) Split(v any) (addresses []string) {
	all := java.Elements(v)
	if text, ok := java.Of(v).(string); ok && r.Delimiter == "false" {
		all = []any{text}
	} else if ok && r.Delimiter != "" {
		all = nil
		for _, piece := range java.Cut(text, r.Delimiter) {
			all = append(all, piece)
		}
	}
	for _, address := range all {
		addresses = append(addresses, strings.TrimSpace(java.Text(address)))
	}
	return addresses
}
