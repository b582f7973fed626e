package lang

import (
	"context"
	"strings"

	"github.com/sakia-go/sakia/internal/clone"
	"github.com/sakia-go/sakia/route"
)

// Constant always gives v. Each exchange gets a copy of its own.
func Constant(v any) route.Expression {
	return reader(func(*route.Exchange) any { return clone.Value(v) })
}

// Header gives the value of a header, or nil.
func Header(name string) route.Expression {
	return reader(func(ex *route.Exchange) any { return clone.Value(ex.Headers.Get(name)) })
}

// Tokenize cuts the body at each token, for a split. As in Camel, a token at the very end makes no
// empty part. The token "\n" cuts lines, whether they end in LF or CRLF.
func Tokenize(token string) route.Expression {
	return reader(func(ex *route.Exchange) any {
		text := strings.TrimPrefix(ex.Text(), "\ufeff")
		if token == "\n" {
			text = strings.ReplaceAll(text, "\r\n", "\n")
		}
		if text == "" {
			return nil
		}
		return strings.Split(strings.TrimSuffix(text, token), token)
	})
}

// A reader is an expression that cannot fail.
type reader func(*route.Exchange) any

func (r reader) Evaluate(_ context.Context, ex *route.Exchange) (any, error) { return r(ex), nil }
