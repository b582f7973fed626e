package processors

import (
	"context"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// ConvertBodyTo converts the body to a Java type, such as String, byte[], Integer or Boolean. If
// charset is not empty, it is what String reads the bytes in, and what byte[] writes the text in.
func ConvertBodyTo(typeName, charset string) (route.Processor, error) {
	to, err := java.ParseType(typeName)
	var codec encoding.Encoding
	if err == nil && charset != "" {
		if codec, _ = ianaindex.IANA.Encoding(charset); codec == nil {
			err = fmt.Errorf("unknown charset %q", charset)
		}
	}
	return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		v, err := to.Convert(ex.Value())
		if text, isText := v.(string); isText && codec != nil && to == java.Bytes {
			v, err = codec.NewEncoder().String(text)
		} else if isText && codec != nil {
			v, err = codec.NewDecoder().String(text)
		}
		if err != nil {
			return java.Raise(java.InvalidPayload, fmt.Errorf("body: %w", err))
		}
		return ex.SetBody(java.Export(v))
	}), err
}
