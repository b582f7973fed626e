package lang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

var (
	headPattern = regexp.MustCompile(`^(?:in\.)?([a-zA-Z][a-zA-Z0-9-]*)`)
	typedPrefix = regexp.MustCompile(`^(int|integer|long|boolean|string):(.+)$`)
)

// parseFunction parses the text between ${ and }.
func parseFunction(text string) (term, error) {
	if question := indexOutside(text, " ? "); question >= 0 {
		return parseTernary(text[:question], text[question+len(" ? "):])
	}
	if m := typedPrefix.FindStringSubmatch(text); m != nil {
		to, _ := java.ParseType(m[1])
		t, err := parseFunction(m[2])
		return t.then(to.Convert), err
	}
	m := headPattern.FindStringSubmatch(text)
	if m == nil {
		return nil, errors.New("expected the name of a function")
	}
	name, rest := m[1], text[len(m[0]):]
	if name == "property" { // as in Camel 2
		name = "exchangeProperty"
	}
	if lookUp := collections[name]; lookUp != nil {
		return parseNamed(name, lookUp, rest)
	}
	if parse := prefixed(name); parse != nil && rest != "" {
		return parse(rest[1:])
	}
	if name == "body" {
		return parseCalls(bodyOf, rest)
	}
	if get := plainValues[name]; get != nil {
		return parseCalls(func(f frame) (any, error) { return java.Of(get(f)), nil }, rest)
	}
	if f, ok := simpleFunction(name); ok {
		inside, after, err := cutArguments(rest)
		if err != nil {
			return nil, err
		}
		t, err := f(inside)
		if err != nil {
			return nil, err
		}
		return parseCalls(t, after)
	}
	if instead, ok := map[string]string{"bean": "a process step", "ref": "a property", "type": "its value", "sys": "env"}[name]; ok {
		return nil, fmt.Errorf("%s needs Java; use %s", name, instead)
	}
	names := slices.Concat([]string{"body"}, slices.Collect(maps.Keys(collections)), slices.Collect(maps.Keys(plainValues)), simpleFunctionNames())
	return nil, option.Unknown("function", name, names)
}

func parseTernary(condition, branches string) (term, error) {
	colon := indexOutside(branches, " : ")
	if colon < 0 {
		return nil, errors.New("a ? needs a : after it")
	}
	test, testErr := parsePredicate(condition, true)
	yes, _, yesErr := parseValue(strings.TrimSpace(branches[:colon]))
	no, _, noErr := parseValue(strings.TrimSpace(branches[colon+len(" : "):]))
	return choose(test, yes, no), cmp.Or(testErr, yesErr, noErr)
}

func choose(test, yes, no term) term {
	return func(f frame) (any, error) {
		holds, err := test(f)
		if err != nil {
			return nil, err
		} else if holds == true {
			return yes(f)
		}
		return no(f)
	}
}

func bodyOf(f frame) (any, error) {
	if f.hasBody {
		return java.Of(f.body), nil
	}
	view, err := f.ex.View(f.ctx)
	if _, structured := view.Value().(route.JSON); structured {
		if doc, err := parsedBody(view); err == nil {
			return java.Of(doc.root), nil
		}
	}
	return java.Of(view.Value()), err
}

// header returns a header's value. A Kafka key that has a schema is decoded to JSON.
func header(ctx context.Context, ex *route.Exchange, name string) (any, error) {
	if headername.Same(name, route.KeyHeader) {
		if key, err := ex.TypedKey(ctx); key != nil {
			return route.JSON(key.JSON), nil
		} else if !route.IsPermanent(err) && err != nil { // after a permanent error, the key only looked as if it had a schema
			return nil, err
		}
	}
	return ex.Header(name), nil
}

func property(name string) func(frame) any {
	return func(f frame) any { return f.ex.Properties()[name] }
}

var plainValues = map[string]func(frame) any{
	"null": func(frame) any { return nil },
	"id":   messageID, "messageId": messageID, "exchangeId": messageID,
	"routeId":     func(f frame) any { return f.ex.RouteID() },
	"fromRouteId": func(f frame) any { return f.ex.Origin.Route },
	"stepId":      property("CamelStepId"), "exception": property(route.CaughtProperty), "messageHistory": property("CamelMessageHistory"),
	"messageTimestamp": func(f frame) any {
		return cmp.Or(f.ex.Headers.Get("kafka.TIMESTAMP"), f.ex.Headers.Get("CamelFileLastModified"), 0)
	},
	"threadName": func(f frame) any { return f.ex.Origin.Lane }, // the lane is the nearest equivalent of a thread
	"hostname":   func(frame) any { name, _ := os.Hostname(); return name },
}

func messageID(f frame) any { return f.ex.Origin.ID }

func headerOf(ex *route.Exchange, name string) any { return ex.Header(name) }

func propertyOf(ex *route.Exchange, name string) any {
	if name == "CamelToEndpoint" && ex.LastEndpoint() != "" {
		return ex.LastEndpoint()
	}
	return ex.Properties()[name]
}

var collections = map[string]func(*route.Exchange, string) any{
	"header": headerOf, "headers": headerOf, "exchangeProperty": propertyOf, "exchangeProperties": propertyOf,
	"variable": (*route.Exchange).Variable, "variables": (*route.Exchange).Variable,
}

// parseNamed reads what follows header, exchangeProperty or variable: a name, and any calls on its value.
func parseNamed(kind string, lookUp func(*route.Exchange, string) any, text string) (term, error) {
	if strings.HasSuffix(kind, "s") && slices.Contains([]string{"", ".size", ".size()", ".length", ".length()"}, text) {
		return parseCalls(wholeCollection(kind), strings.Replace(text, "length", "size", 1))
	}
	named := func(name string) (term, error) {
		key, err := parseArgument(name)
		return func(f frame) (any, error) {
			name, err := key(f)
			if err == nil && strings.HasPrefix(kind, "header") {
				v, err := header(f.ctx, f.ex, java.Text(name))
				return java.Of(v), err
			}
			return java.Of(lookUp(f.ex, java.Text(name))), err
		}, err
	}
	if len(text) < 2 || !strings.ContainsAny(text[:1], ".:[") {
		return nil, fmt.Errorf("write %s.NAME", kind)
	}
	end := indexOutside(text[1:], ".", "?.", "[") + 1
	if text[0] == '[' {
		end = indexOutside(text[1:], "]") + 1
	}
	if end == 0 {
		return named(text[1:])
	}
	first, err := named(text[1:end])
	if err != nil {
		return nil, err
	}
	calls, callsErr := parseCalls(first, strings.TrimPrefix(text[end:], "]"))
	if text[0] == '[' || strings.ContainsAny(text, "([") {
		return calls, callsErr
	}
	// A name may contain dots, as kafka.KEY does. So at run time, try the whole text as a name first, and then as a
	// name followed by calls.
	whole, err := named(text[1:])
	return func(f frame) (any, error) {
		if v, err := whole(f); v != nil || err != nil || callsErr != nil {
			return v, err
		}
		return calls(f)
	}, err
}

func wholeCollection(kind string) term {
	return func(f frame) (any, error) {
		all := map[string]any{}
		switch kind {
		case "headers":
			for _, h := range f.ex.Headers {
				all[h.Name] = java.Export(java.Of(h.Value))
			}
		case "variables":
			all = f.ex.Variables()
		default:
			all = f.ex.Properties()
		}
		return java.Of(all), nil
	}
}

// prefixed returns the parser for the text after a prefix such as env., date: or file:. It returns nil if name is not
// such a prefix.
func prefixed(name string) func(string) (term, error) {
	switch name {
	case "env", "sysenv":
		return setting(func(_ frame, name string) (string, bool) {
			value, ok := os.LookupEnv(name)
			if !ok {
				value, ok = os.LookupEnv(strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name)))
			}
			return value, ok
		}, false)
	case "properties":
		return setting(configured, true)
	case "propertiesExist":
		return func(text string) (term, error) {
			name, negated := strings.CutPrefix(text, "!")
			return func(f frame) (any, error) { _, ok := configured(f, name); return ok != negated, nil }, nil
		}
	case "date":
		return func(text string) (term, error) { return parseDate(text, false) }
	case "date-with-timezone":
		return func(text string) (term, error) { return parseDate(text, true) }
	case "file":
		return parseFile
	}
	return nil
}

// configured looks up a configuration property. The loader provides these as the defaults of the pseudo-scheme
// "properties".
func configured(f frame, name string) (value string, ok bool) {
	if s := f.ex.Scope(); s != nil {
		value = s.Default("properties", name)
	}
	return value, value != ""
}

func setting(lookUp func(frame, string) (string, bool), required bool) func(string) (term, error) {
	return func(text string) (term, error) {
		var fallback term
		var fallbackErr error
		if colon := indexOutside(text, ":"); colon >= 0 {
			fallback, fallbackErr = parseArgument(text[colon+1:])
			text = text[:colon]
		}
		key, err := parseArgument(text)
		return func(f frame) (any, error) {
			name, err := key(f)
			switch value, ok := lookUp(f, java.Text(name)); {
			case ok || err != nil:
				return value, err
			case fallback != nil:
				return fallback(f)
			case required:
				return nil, errors.New("the property has no value")
			}
			return nil, nil
		}, cmp.Or(err, fallbackErr)
	}
}

func parseFile(what string) (term, error) {
	if header, ok := map[string]string{"length": "CamelFileLength", "size": "CamelFileLength", "modified": "CamelFileLastModified"}[what]; ok {
		return func(f frame) (any, error) { return java.Of(f.ex.Headers.Get(header)), nil }, nil
	}
	// An extension starts at the first dot of the name, or at the last dot with .single.
	kind, single := strings.CutSuffix(what, ".single")
	if !slices.Contains([]string{"name", "name.noext", "name.ext", "ext", "onlyname", "onlyname.noext"}, kind) {
		return nil, errors.New("after file: use name, name.noext, name.ext, onlyname, onlyname.noext, length or modified")
	}
	return func(f frame) (any, error) {
		name := f.ex.Headers.Get(route.FileNameHeader)
		if name == nil {
			return nil, nil
		}
		dir, base := path.Split(route.Text(name))
		stem, ext, _ := strings.Cut(base, ".")
		if single {
			stem, ext = strings.TrimSuffix(base, path.Ext(base)), strings.TrimPrefix(path.Ext(base), ".")
		}
		return map[string]string{"name": dir + base, "name.noext": dir + stem, "name.ext": ext, "ext": ext, "onlyname": base, "onlyname.noext": stem}[kind], nil
	}, nil
}
