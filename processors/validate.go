package processors

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/written"
	"github.com/sakia-go/sakia/route"
)

// ErrInvalid is the error for an exchange that [Validate] rejects.
var ErrInvalid = errors.New("the message does not meet the condition")

// Validate fails the exchanges that do not match cond. If cond has a method Source() string, the error quotes that
// text.
func Validate(cond route.Expression) route.Processor {
	invalid := ErrInvalid
	if text := written.Text(cond); text != "" {
		invalid = fmt.Errorf("%w %s", ErrInvalid, strings.Join(strings.Fields(text), " "))
	}
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		if valid, err := route.Match(ctx, cond, ex); valid || err != nil {
			return err
		}
		return java.Raise(java.Predicate, invalid)
	})
}
