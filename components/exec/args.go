package exec

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/route"
)

// longestArgument is Linux's limit.
const longestArgument = 128<<10 - 1

type argument struct {
	template route.Expression
	// guarded is set if the argument starts with a value from a message and no -- precedes it, so the program could
	// mistake the value for an option.
	guarded bool
}

// parseArguments splits text into arguments before any template is evaluated. As in Camel, two double quotes inside a
// quoted argument stand for one.
func parseArguments(s *route.Scope, text string) (all []argument, _ error) {
	var word strings.Builder
	var errs []error
	started, quoted, afterOptions, depth := false, false, false, 0
	for i := 0; i <= len(text); i++ {
		switch rest := text[i:] + " "; {
		case i == len(text) && (quoted || depth > 0):
			return nil, errors.New("args: a quote or a ${ is not closed")
		case depth == 0 && quoted && strings.HasPrefix(rest, `""`):
			word.WriteByte('"')
			i++
		case depth == 0 && rest[0] == '"':
			quoted, started = !quoted, true
		case depth > 0 || quoted || rest[0] != ' ' && rest[0] != '\t' && rest[0] != '\n':
			if rest[0] == '{' && (depth > 0 || strings.HasSuffix(text[:i], "$") || strings.HasSuffix(text[:i], "$simple")) {
				depth++
			} else if rest[0] == '}' && depth > 0 {
				depth--
			}
			word.WriteByte(rest[0])
			started = true
		case started:
			a, source := argument{}, word.String()
			var err error
			if a.template = route.ExpressionFunc(func(context.Context, *route.Exchange) (any, error) { return source, nil }); strings.Contains(source, "${") || strings.Contains(source, "$simple{") {
				a.template, err = s.Simple(source)
				a.guarded = source[0] == '$' && !afterOptions
			}
			all, errs, started, afterOptions = append(all, a), append(errs, err), false, afterOptions || source == "--"
			word.Reset()
		}
	}
	return all, errors.Join(errs...)
}

func fill(ctx context.Context, ex *route.Exchange, all []argument) ([]string, error) {
	args := make([]string, len(all))
	for i, a := range all {
		v, err := a.template.Evaluate(ctx, ex)
		if err != nil {
			return nil, err
		}
		args[i] = route.Text(v)
		_, notNumber := strconv.ParseFloat(args[i], 64)
		switch {
		case strings.ContainsRune(args[i], 0) || len(args[i]) > longestArgument:
			return nil, route.Permanent(fmt.Errorf("argument %d has a zero byte, or is longer than %d bytes", i+1, longestArgument))
		case a.guarded && strings.HasPrefix(args[i], "-") && (notNumber != nil || strings.Trim(args[i], "-.0123456789") != ""):
			return nil, route.Permanent(fmt.Errorf("argument %d starts with -, so the program could take it for an option; put -- before it, or join it to its option with =", i+1))
		}
	}
	return args, nil
}
