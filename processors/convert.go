package processors

import (
	"context"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// ConvertBodyTo converts the body to a Java type, such as String, byte[], Integer or Boolean. If charset is not empty,
// a conversion to String decodes the bytes from that charset, and a conversion to byte[] encodes the text in it.
func ConvertBodyTo(typeName, charset string) (route.Processor, error) {
	to, err := java.ParseType(typeName)
	var codec encoding.Encoding
	if err == nil && charset != "" {
		codec, err = textio.Charset(charset).Encoding()
	}
	return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		_, isText := ex.Value().(string)
		v := valueOf(ex)
		switch {
		case codec != nil && to == java.Bytes && v != nil:
			data, err := ex.TextIn(charset)
			if err != nil {
				return java.Raise(java.InvalidPayload, err)
			}
			return ex.SetValue(textio.Encoded{Data: data, Charset: textio.Charset(charset)})
		case codec != nil && isText && (ex.Charset() != string(textio.UTF8) || !utf8.ValidString(ex.Text())): // otherwise an earlier step has already decoded it
			v, _ = codec.NewDecoder().String(ex.Text()) // invalid bytes are replaced
		case isText && (to == java.Bytes || to == java.String):
			return nil
		}
		v, err := to.Convert(v)
		if err != nil {
			return java.Raise(java.InvalidPayload, fmt.Errorf("body: %w", err))
		} else if text, ok := v.(string); ok { // the result is UTF-8, even if the text declares another encoding
			v = textio.Encoded{Data: text, Charset: textio.UTF8}
		}
		return ex.SetValue(java.Export(v))
	}), err
}
