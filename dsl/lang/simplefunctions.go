package lang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// cutArguments splits text after the parenthesised argument list at its start. If there is no list, rest is all of
// text.
func cutArguments(text string) (inside, rest string, err error) {
	if !strings.HasPrefix(text, "(") {
		return "", text, nil
	}
	end := indexOutside(text[1:], ")") + 1
	if end == 0 {
		return "", "", errors.New("a ( is not closed")
	}
	return text[1:end], text[end+1:], nil
}

func splitArguments(text string) (all []string) {
	for strings.TrimSpace(text) != "" {
		end := indexOutside(text, ",")
		if end < 0 {
			return append(all, text)
		}
		all, text = append(all, text[:end]), text[end+1:]
	}
	return all
}

var entities = strings.NewReplacer("&quot;", `"`, "&apos;", "'", "&empty;", "", "$param", "${body}")

// parseArgument compiles an argument, which is a template with optional quotes. The template's result is never parsed
// again, so text from a message cannot be run as Simple.
func parseArgument(text string) (term, error) {
	if text = strings.TrimSpace(text); len(text) > 1 && strings.ContainsAny(text[:1], `'"`) && text[0] == text[len(text)-1] {
		text = text[1 : len(text)-1]
	}
	t, err := parseTemplate(entities.Replace(text), true)
	if err != nil {
		return nil, err
	}
	return t.value, nil
}

func parseArguments(text string) (all []term, err error) {
	for _, argument := range splitArguments(text) {
		t, err := parseArgument(argument)
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

func evaluateAll(f frame, terms []term) (values []any, err error) {
	values = make([]any, len(terms))
	for i := 0; i < len(terms) && err == nil; i++ {
		values[i], err = terms[i](f)
	}
	return values, err
}

// simpleFunction returns the parser for the arguments of a function.
func simpleFunction(name string) (func(inside string) (term, error), bool) {
	if special := specialForms()[name]; special != nil {
		return special, true
	}
	f, ok := library[name]
	return func(inside string) (term, error) {
		arguments, err := parseArguments(inside)
		given := len(arguments)
		switch {
		case err != nil:
			return nil, err
		case given < f.least || given > f.most:
			return nil, fmt.Errorf("%s cannot have %d arguments", name, given)
		case given == f.least && f.body == first, given < f.most && f.body == firstUnlessAll:
			arguments = slices.Insert(arguments, 0, bodyOf)
		case given < f.most && f.body == last:
			arguments = append(append(arguments, slices.Repeat([]term{constant(nil)}, f.most-1-given)...), bodyOf)
		}
		return func(at frame) (any, error) {
			values, err := evaluateAll(at, arguments)
			if err != nil {
				return nil, err
			}
			if name == "hash" || name == "base64Encode" {
				values[0] = bytesOf(at.ex, values[0])
			}
			return f.do(values)
		}, nil
	}, ok
}

func simpleFunctionNames() []string {
	return slices.Concat(slices.Collect(maps.Keys(library)), slices.Collect(maps.Keys(specialForms())))
}

// specialForms returns the functions that parse their own arguments, because an argument is a type, a predicate or an
// expression in another language.
func specialForms() map[string]func(inside string) (term, error) {
	named := func(lookUp func(*route.Exchange, string) any) func(string) (term, error) {
		return converting(func(name term) term {
			return func(f frame) (any, error) { n, err := name(f); return lookUp(f.ex, java.Text(n)), err }
		})
	}
	asItIs := converting(func(t term) term { return t })
	return map[string]func(string) (term, error){
		"bodyAs": asItIs, "convertTo": asItIs,
		"headerAs": named(headerOf), "exchangePropertyAs": named(propertyOf), "variableAs": named((*route.Exchange).Variable),
		"mandatoryBodyAs": converting(func(t term) term {
			return t.then(func(v any) (any, error) {
				if v == nil {
					return nil, java.Raise(java.InvalidPayload, errors.New("the body is null"))
				}
				return v, nil
			})
		}),
		"expr":  embedded(exprAsJSON),
		"xpath": embedded(func(path string) (route.Expression, error) { return XPath{Path: path, Type: "String"}.Compile() }),
		"jq":    embedded(JQ), "field": embedded(Field), "jsonpath": embedded(func(path string) (route.Expression, error) { return JSONPath{Path: path}.Compile() }),
		"not": func(inside string) (term, error) {
			test, err := parsePredicate(cmp.Or(inside, "${body}"), false)
			return choose(test, constant(false), constant(true)), err
		},
		"iif": withParts(3, func(a []string) (term, error) {
			test, testErr := parsePredicate(a[0], false)
			yes, yesErr := parseArgument(a[1])
			no, noErr := parseArgument(a[2])
			return choose(test, yes, no), cmp.Or(testErr, yesErr, noErr)
		}),
		"assert": withParts(2, func(a []string) (term, error) {
			test, testErr := parsePredicate(a[0], false)
			message, err := parseArgument(a[1])
			return choose(test, constant(nil), throw("java.lang.AssertionError", message)), cmp.Or(testErr, err)
		}),
		"throwException": func(inside string) (term, error) {
			a := append(splitArguments(inside), "", "")
			class := cmp.Or(strings.Trim(a[1], `'" `), java.IllegalArgument)
			message, err := parseArgument(a[0])
			return throw(class, message), cmp.Or(err, java.CheckClass(class))
		},
		"forEach": overElements(parseArgument, func(_, result any) (any, bool) { return result, true }),
		"filter": overElements(func(text string) (term, error) { return parsePredicate(text, false) },
			func(element, result any) (any, bool) { return element, result == true }),
	}
}

func withParts(n int, parse func([]string) (term, error)) func(string) (term, error) {
	return func(inside string) (term, error) {
		if parts := splitArguments(inside); len(parts) == n {
			return parse(parts)
		}
		return nil, fmt.Errorf("it needs %d arguments", n)
	}
}

// converting returns the parser for a conversion function, whose arguments are (TYPE) or (VALUE, TYPE). VALUE defaults
// to the body. subject maps VALUE to the term that is converted, such as the header of that name.
func converting(subject func(term) term) func(string) (term, error) {
	return func(inside string) (term, error) {
		parts := splitArguments(inside)
		if len(parts) == 1 {
			parts = []string{"${body}", parts[0]}
		} else if len(parts) != 2 {
			return nil, errors.New("it needs one or two arguments, and the last must be a type")
		}
		value, err := parseArgument(parts[0])
		to, typeErr := java.ParseType(parts[1])
		return subject(value).then(to.Convert), cmp.Or(err, typeErr)
	}
}

func embedded(compile func(string) (route.Expression, error)) func(string) (term, error) {
	return func(source string) (term, error) {
		input := inputPrefix.FindStringSubmatch(source)
		if input != nil {
			source = source[len(input[0]):]
		}
		e, err := compile(source)
		if input != nil && err == nil {
			e, err = From(input[1], e)
		}
		return func(f frame) (any, error) {
			ex := f.ex
			if f.hasBody {
				ex = withBody(ex, java.Export(f.body))
			}
			v, err := e.Evaluate(f.ctx, ex)
			return java.Of(v), err
		}, err
	}
}

// inputPrefix matches the prefix that makes an embedded language read something other than the body, as in
// ${jq(variable:order,.id)}.
var inputPrefix = regexp.MustCompile(`^((?:header|property|exchangeProperty|variable):[^,]+),\s*`)

// exprAsJSON compiles the argument of ${expr(...)}. A list or a map is returned as JSON text, whereas Camel's own
// functions format it as Java's toString does.
func exprAsJSON(source string) (route.Expression, error) {
	e, err := Expr(source)
	return route.ExpressionFunc(func(ctx context.Context, ex *route.Exchange) (any, error) {
		v, err := e.Evaluate(ctx, ex)
		if container, ok := java.Of(v).(jsondoc.Value); ok {
			return container.Raw(), err
		}
		return v, err
	}), err
}

// thrown is an error whose text the route's author wrote. It is reported without the expression as a prefix.
type thrown struct{ error }

func (t thrown) Unwrap() error { return t.error }

func throw(class string, message term) term {
	return message.then(func(text any) (any, error) { return nil, thrown{java.Raise(class, errors.New(java.Text(text)))} })
}

func overElements(parse func(string) (term, error), keep func(element, result any) (any, bool)) func(string) (term, error) {
	return withParts(2, func(a []string) (term, error) {
		list, listErr := parseArgument(a[0])
		each, err := parse(a[1])
		return func(f frame) (any, error) {
			v, err := list(f)
			var kept []any
			for _, element := range java.Elements(v) {
				result, eachErr := each(f.with(element))
				if result, ok := keep(element, result); ok {
					kept = append(kept, result)
				}
				err = cmp.Or(err, eachErr)
			}
			return java.List(kept), err
		}, cmp.Or(listErr, err)
	})
}
