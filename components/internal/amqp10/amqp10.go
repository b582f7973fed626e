// Package amqp10 converts headers for the components that speak AMQP 1.0.
package amqp10

import (
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sakia-go/sakia/route"
)

// Properties converts the headers of ex to application properties, which must have simple types. If a header is
// repeated, its last value is used.
func Properties(ex *route.Exchange) map[string]any {
	all := map[string]any{}
	for name, value := range ex.Outbound() {
		switch v := value.(type) {
		case nil, bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64, time.Time:
			all[name] = v
		case int:
			all[name] = int64(v)
		default:
			if all[name] = route.Text(v); !utf8.ValidString(route.Text(v)) {
				all[name] = []byte(route.Text(v))
			}
		}
	}
	return all
}

// Exchange returns a new exchange whose headers are the given application properties.
func Exchange(properties map[string]any) *route.Exchange {
	ex := route.NewExchange(nil)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		ex.Headers.Accept(name, properties[name])
	}
	return ex
}

// SetBody sets the body of ex from a message's data sections or, if there are none, from its value section.
func SetBody(ex *route.Exchange, data [][]byte, value any) {
	_, isText := value.(string)
	if data != nil {
		value = string(slices.Concat(data...))
	}
	if err := ex.SetBody(value); err != nil {
		ex.Reject(err)
	} else if isText && data == nil { // an AMQP string is UTF-8, whatever charset its content declares
		ex.SetCharset("UTF-8")
	}
}
