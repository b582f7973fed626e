package lang

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/option"
)

var callPattern = regexp.MustCompile(`^(\??)\.([\pL_][\pL\d_]*)`)

// parseCalls reads the methods, fields and indexes that follow a value, as in .trim() or [0].
func parseCalls(receiver term, text string) (term, error) {
	for first := true; text != ""; first = false {
		var apply func(frame, any) (any, error)
		var err error
		nilSafe := first || text[0] == '?' // as in Camel, the first call on a missing value gives nil
		if m := callPattern.FindStringSubmatch(text); m != nil {
			apply, text, err = parseMethod(m[2], text[len(m[0]):])
		} else if text = strings.TrimPrefix(text, "?"); strings.HasPrefix(text, "[") && indexOutside(text[1:], "]") >= 0 {
			end := indexOutside(text[1:], "]") + 1
			apply, err = parseIndex(text[1:end])
			text = text[end+1:]
		} else {
			err = fmt.Errorf("unexpected %q", text)
		}
		if err != nil {
			return nil, err
		}
		before := receiver
		receiver = func(f frame) (any, error) {
			v, err := before(f)
			if err != nil || v == nil && nilSafe {
				return nil, err
			}
			return apply(f, v)
		}
	}
	return receiver, nil
}

func misfit(format string, args ...any) error {
	return java.Raise(java.BeanExpression, fmt.Errorf(format, args...))
}

// structure returns v as a list or a map. Text is parsed as JSON, so that a body needs no unmarshal step first.
func structure(f frame, v any) (jsondoc.Value, bool) {
	if text, ok := v.(string); ok && jsondoc.IsContainer(text) {
		if !f.hasBody && text == f.ex.Text() {
			if doc, err := parsedBody(f.ex); err == nil {
				return doc.root, true
			}
		}
		root, err := jsondoc.Parse(text, f.ex.Limits().Depth)
		return root, err == nil
	}
	container, ok := v.(jsondoc.Value)
	return container, ok
}

func parseIndex(text string) (func(frame, any) (any, error), error) {
	key, err := parseArgument(text)
	return func(f frame, v any) (any, error) {
		k, err := key(f)
		container, ok := structure(f, v)
		if err != nil {
			return nil, err
		} else if !ok {
			return nil, misfit("[%s] needs a list or a map", text)
		}
		return element(container, java.Text(k))
	}, err
}

func element(container jsondoc.Value, key string) (any, error) {
	if container.Kind() == jsondoc.Object {
		return java.Of(container.Get(key)), nil
	}
	elements := slices.Collect(container.Children())
	i, err := strconv.Atoi(key)
	if back, ok := strings.CutPrefix(strings.ReplaceAll(key, " ", ""), "last"); ok {
		i, err = strconv.Atoi(cmp.Or(back, "0"))
		i += len(elements) - 1
	}
	if err != nil || i < 0 || i >= len(elements) {
		return nil, java.Raise("java.lang.IndexOutOfBoundsException", errors.New("the list has no such element"))
	}
	return java.Of(elements[i]), nil
}

func parseMethod(name, text string) (apply func(frame, any) (any, error), rest string, err error) {
	inside, rest, err := cutArguments(text)
	arguments, argumentsErr := parseArguments(inside)
	called := rest != text
	method := name
	if getter, ok := map[string]string{"empty": "isEmpty", "blank": "isBlank", "message": "getMessage", "class": "getClass"}[name]; ok {
		method = getter
	}
	onText, onContainer := textMethods[method], containerMethods[method]
	if called && onText.do == nil && onContainer == nil && exceptionMethod(method, nil) == nil {
		names := slices.Concat(slices.Collect(maps.Keys(textMethods)), slices.Collect(maps.Keys(containerMethods)))
		return nil, "", option.Unknown("method", name, names)
	}
	return func(f frame, v any) (any, error) {
		values, err := evaluateAll(f, arguments)
		if err != nil {
			return nil, err
		}
		if failure, ok := v.(error); ok && exceptionMethod(method, failure) != nil {
			return exceptionMethod(method, failure)(), nil
		}
		_, isText := v.(string)
		if !called || !isText || onText.do == nil {
			container, ok := structure(f, v)
			switch {
			case ok && !called && (container.Get(name).Kind() != jsondoc.Missing || onContainer == nil && onText.do == nil):
				return java.Of(container.Get(name)), nil
			case ok && onContainer != nil && (!isText || onText.do == nil):
				return onContainer(container, append(values, nil)[0])
			}
		}
		if text, _ := v.(string); onText.do == nil && jsondoc.IsContainer(text) {
			if _, err := jsondoc.Parse(text, f.ex.Limits().Depth); err != nil {
				return nil, misfit("the value has no %s: %v", name, err)
			}
		}
		if v == nil || onText.do == nil || len(values) < onText.arguments {
			return nil, misfit("the value has no %s", name)
		}
		return onText.do(java.Text(v), values)
	}, rest, cmp.Or(err, argumentsErr)
}

func exceptionMethod(name string, err error) func() any {
	switch name {
	case "getMessage", "getLocalizedMessage", "stacktrace":
		return func() any { return err.Error() }
	case "getClass":
		return func() any {
			class := java.Classes(err)[0]
			return java.Of(map[string]string{"name": class, "simpleName": java.SimpleName(class)})
		}
	case "cause", "getCause":
		return func() any {
			if e, ok := errors.AsType[*java.Exception](err); ok && errors.As(e.Err, &e) {
				return e
			}
			return nil
		}
	}
	i := slices.IndexFunc(java.ExceptionFields, func(field string) bool {
		return name == field || strings.EqualFold(name, "get"+field) || strings.EqualFold(name, "is"+field)
	})
	if i < 0 {
		return nil
	}
	return func() any { return java.Of(java.Field(err, java.ExceptionFields[i])) }
}

func keys(v jsondoc.Value) (all []string) {
	for child := range v.Children() {
		all = append(all, child.Key())
	}
	return all
}

func count(v jsondoc.Value, _ any) (any, error) { return java.Size(v), nil }

func hasElement(v jsondoc.Value, wanted any) (any, error) {
	return slices.ContainsFunc(slices.Collect(v.Children()), func(e jsondoc.Value) bool { return java.Equal(e, wanted) }), nil
}

var containerMethods = map[string]func(v jsondoc.Value, argument any) (any, error){
	"size": count, "length": count, "contains": hasElement, "containsValue": hasElement,
	"isEmpty":       func(v jsondoc.Value, _ any) (any, error) { return java.Size(v) == 0, nil },
	"get":           func(v jsondoc.Value, key any) (any, error) { return element(v, java.Text(key)) },
	"containsKey":   func(v jsondoc.Value, key any) (any, error) { return slices.Contains(keys(v), java.Text(key)), nil },
	"keySet":        func(v jsondoc.Value, _ any) (any, error) { return java.List(keys(v)), nil },
	"values":        func(v jsondoc.Value, _ any) (any, error) { return java.List(slices.Collect(v.Children())), nil },
	"getName":       func(v jsondoc.Value, _ any) (any, error) { return element(v, "name") },
	"getSimpleName": func(v jsondoc.Value, _ any) (any, error) { return element(v, "simpleName") },
}

// A textMethod implements a method of Java's String. Positions count characters, not bytes.
type textMethod struct {
	arguments int // the minimum number of arguments
	do        func(text string, arguments []any) (any, error)
}

func nullary[T any](do func(string) T) textMethod {
	return textMethod{0, func(text string, _ []any) (any, error) { return do(text), nil }}
}

func unary[T any](do func(text, argument string) T) textMethod {
	return textMethod{1, func(text string, a []any) (any, error) { return do(text, java.Text(a[0])), nil }}
}

func withPattern(arguments int, do func(text string, pattern *regexp.Regexp, replacement string) any) textMethod {
	return textMethod{arguments, func(text string, a []any) (any, error) {
		pattern, err := compileRegexp(java.Text(a[0]))
		if err != nil {
			return nil, err
		}
		return do(text, pattern, groupReference.ReplaceAllString(java.Text(append(a, nil)[1]), "$${$1}")), nil
	}}
}

var groupReference = regexp.MustCompile(`\$(\d)`)

func position(find func(text, part string) int) textMethod {
	return unary(func(text, part string) int {
		if i := find(text, part); i >= 0 {
			return utf8.RuneCountInString(text[:i])
		}
		return -1
	})
}

func substring(text string, from, to any) (any, error) {
	characters := []rune(text)
	start, startErr := java.Int(from)
	end, endErr := java.Int(cmp.Or(to, any(len(characters))))
	if startErr != nil || endErr != nil || start < 0 || end < start || end > len(characters) {
		return nil, java.Raise("java.lang.StringIndexOutOfBoundsException", errors.New("the text has no such part"))
	}
	return string(characters[start:end]), nil
}

func splitAt(text string, pattern *regexp.Regexp, _ string) any {
	pieces := pattern.Split(text, -1)
	for len(pieces) > 1 && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return java.List(pieces)
}

var textMethods = map[string]textMethod{
	"length": nullary(utf8.RuneCountInString), "toString": nullary(strings.Clone),
	"trim": nullary(strings.TrimSpace), "strip": nullary(strings.TrimSpace),
	"toUpperCase": nullary(strings.ToUpper), "toLowerCase": nullary(strings.ToLower),
	"isEmpty":  nullary(func(text string) bool { return text == "" }),
	"isBlank":  nullary(func(text string) bool { return strings.TrimSpace(text) == "" }),
	"contains": unary(strings.Contains), "startsWith": unary(strings.HasPrefix), "endsWith": unary(strings.HasSuffix),
	"equals": unary(func(a, b string) bool { return a == b }), "equalsIgnoreCase": unary(strings.EqualFold),
	"concat": unary(func(a, b string) string { return a + b }), "compareTo": unary(strings.Compare),
	"indexOf": position(strings.Index), "lastIndexOf": position(strings.LastIndex),
	"substring": {1, func(text string, a []any) (any, error) { return substring(text, a[0], append(a, nil)[1]) }},
	"charAt": {1, func(text string, a []any) (any, error) {
		i, _ := java.Int(a[0])
		return substring(text, a[0], i+1)
	}},
	"repeat": {1, func(text string, a []any) (any, error) {
		n, err := boundedCount(a[0], len(text))
		return strings.Repeat(text, n), err
	}},
	"replace": {2, func(text string, a []any) (any, error) {
		return strings.ReplaceAll(text, java.Text(a[0]), java.Text(a[1])), nil
	}},
	"split":      withPattern(1, splitAt),
	"replaceAll": withPattern(2, func(text string, p *regexp.Regexp, with string) any { return p.ReplaceAllString(text, with) }),
	"replaceFirst": withPattern(2, func(text string, p *regexp.Regexp, with string) any {
		if at := p.FindStringSubmatchIndex(text); at != nil {
			return string(p.ExpandString([]byte(text[:at[0]]), with, text, at)) + text[at[1]:]
		}
		return text
	}),
	"matches": {1, func(text string, a []any) (any, error) {
		matches, err := operators["regex"](a[0])
		return err == nil && matches(text), err
	}},
}

// boundedCount converts v to a count of items that are size bytes each. It limits the total size, because the count may
// come from a message.
func boundedCount(v any, size int) (int, error) {
	const most = 16 << 20
	n, err := java.Int(v)
	if err == nil && (n < 0 || n > most/max(size, 1)) {
		return 0, java.Raise(java.IllegalArgument, fmt.Errorf("a count is negative, or would make more than %d bytes", most))
	}
	return n, err
}
