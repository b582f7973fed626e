package route

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sakia-go/sakia/route/internal/content"
)

// storedVersion is the first byte of an exchange in the state layer. The origin, the body, the
// headers, the properties and the variables follow. Text has its length before it, and a value a
// byte for its type. Version 2 ends with the origin's time, in microseconds since 1970, and its hops.
const storedVersion = 2

// charsetProperty keeps a body's charset in a stored exchange.
const charsetProperty = "CamelSakiaCharset"

// AppendBinary appends the exchange in the form that the state layer keeps. Text, bytes, numbers,
// flags, times, and lists and maps of those keep their types; any other value becomes its [Text].
func (ex *Exchange) AppendBinary(b []byte) ([]byte, error) {
	b = append(b, storedVersion)
	for _, text := range [...]string{ex.Origin.Channel, ex.Origin.Lane, ex.Origin.ID, ex.Origin.Position} {
		b = content.AppendText(b, text)
	}
	b = content.AppendValue(b, ex.Value())
	headers := ex.Headers
	if ex.failure != nil {
		headers = slices.Clone(headers)
		for _, h := range ex.letterHeaders() {
			headers.Set(h.Name, h.Value)
		}
	}
	b = binary.AppendUvarint(b, uint64(len(headers)))
	for _, h := range headers {
		b = content.AppendValue(content.AppendText(b, h.Name), h.Value)
	}
	properties := ex.properties
	if charset := ex.body.CharsetToStore(); charset != "" {
		properties = maps.Clone(content.Ensure(&properties))
		properties[charsetProperty] = charset
	}
	b = content.AppendMap(content.AppendMap(b, properties), ex.variables)
	b = binary.AppendUvarint(b, uint64(max(ex.Origin.Time.UnixMicro(), 0)))
	return binary.AppendUvarint(b, uint64(ex.Origin.Hops)), nil
}

// UnmarshalBinary makes ex the exchange that [Exchange.AppendBinary] wrote.
func (ex *Exchange) UnmarshalBinary(data []byte) error {
	r := content.NewReader(data)
	version := r.Number()
	if version < 1 || version > storedVersion {
		return fmt.Errorf("a stored message has format version %d; this Sakia reads up to version %d", version, storedVersion)
	}
	*ex = Exchange{Origin: Origin{Channel: r.Text(), Lane: r.Text(), ID: r.Text(), Position: r.Text()}}
	bodyErr := ex.SetBody(r.Value())
	ex.Headers = make(Headers, r.Count())
	for i := range ex.Headers {
		ex.Headers[i] = Header{Name: r.Text(), Value: r.Value()}
	}
	ex.properties, ex.variables = r.Map(), r.Map()
	ex.SetCharset(Text(ex.properties[charsetProperty]))
	delete(ex.properties, charsetProperty)
	if version > 1 {
		if micros := r.Number(); micros > 0 {
			ex.Origin.Time = time.UnixMicro(int64(micros))
		}
		ex.Origin.Hops = int(r.Number())
	}
	if !r.Whole() || bodyErr != nil {
		return errors.New("a stored message is not in its format")
	}
	return nil
}

// decode returns a stored exchange, in this scope.
func (s *Scope) decode(data []byte) (*Exchange, error) {
	ex := &Exchange{}
	err := ex.UnmarshalBinary(data)
	ex.scope = s
	return ex, err
}
