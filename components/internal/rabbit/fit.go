package rabbit

import (
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/route"
)

// fit returns an error if p exceeds a limit of the protocol, because sending it would close the whole connection. If a
// dead letter's headers are too large, fit shortens the error text if that is enough, and otherwise removes the
// envelope header.
func fit(p *amqp.Publishing, frameSize int) error {
	const frameOverhead = 48 // the frame's and the content header's fixed fields
	size, err := tableSize(p.Headers)
	if err != nil {
		return route.Permanent(err)
	}
	for _, property := range textProperties(p) {
		if len(*property.value) > longestName {
			return route.Permanent(fmt.Errorf("%s has %d bytes; AMQP allows %d", property.header, len(*property.value), longestName))
		}
		size += 1 + len(*property.value)
	}
	excess := size + frameOverhead - frameSize
	if frameSize == 0 || excess <= 0 {
		return nil
	}
	if reason, _ := p.Headers[route.ErrorHeader].(string); len(reason) >= excess {
		p.Headers[route.ErrorHeader] = strings.ToValidUTF8(reason[:len(reason)-excess], "")
		return nil
	}
	if _, ok := p.Headers[route.EnvelopeHeader]; ok { // a later resend reports that the envelope is missing
		delete(p.Headers, route.EnvelopeHeader)
		return fit(p, frameSize)
	}
	return route.Permanent(fmt.Errorf("the headers have %d bytes, and must fit in one frame of %d", size, frameSize))
}

// tableSize returns an upper bound of a table's encoded size.
func tableSize(table amqp.Table) (int, error) {
	size := 4
	for name, value := range table {
		if len(name) > longestName {
			return 0, fmt.Errorf("a header's name has %d bytes; AMQP allows %d", len(name), longestName)
		}
		n, err := valueSize(value)
		if err != nil {
			return 0, err
		}
		size += 1 + len(name) + n
	}
	return size, nil
}

func valueSize(value any) (int, error) {
	const tag, length, widest = 1, 4, 8
	switch v := value.(type) {
	case string:
		return tag + length + len(v), nil
	case []byte:
		return tag + length + len(v), nil
	case amqp.Table:
		n, err := tableSize(v)
		return tag + n, err
	case []any:
		size := tag + length
		for _, element := range v {
			n, err := valueSize(element)
			if err != nil {
				return 0, err
			}
			size += n
		}
		return size, nil
	}
	return tag + widest, amqp.Table{"header": value}.Validate()
}
