package sql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// A statement is SQL text whose parameters have been rewritten as $1, $2 and so on, which both databases accept.
type statement struct {
	text       string
	parameters []parameter
	givesRows  bool
}

// A parameter is :#name, or :#${expression}.
type parameter struct {
	name       string
	expression route.Expression
}

var (
	// token matches quoted text, a comment, a parameter, a ${ that is not part of a parameter, or a word.
	token     = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|:#(?:in:|\$(?:simple)?\{(?:[^{}]|\{[^{}]*\})*\}|\w+)|\$\{|\w+`)
	rowsFirst = []string{"select", "with", "values", "table", "show", "explain", "pragma"}
)

func parse(s *route.Scope, text string) (st statement, err error) {
	var words []string
	st.text = token.ReplaceAllStringFunc(strings.TrimSpace(text), func(t string) string {
		name, isParameter := strings.CutPrefix(t, ":#")
		p := parameter{name: name}
		switch {
		case !isParameter && strings.Contains(t, "${"):
			err = errors.Join(err, errors.New("text from a message is never put into a statement; write :#${…}, with no quotes, to bind it"))
		case !isParameter && t[0] != '-' && t[0] != '/':
			words = append(words, strings.ToLower(t))
		case name == "in:":
			err = errors.Join(err, errors.New(":#in: is not supported; bind a JSON array, and read it with json_each or json_array_elements_text"))
		case isParameter && name[0] == '$':
			var compileErr error
			p.expression, compileErr = s.Simple(name)
			err = errors.Join(err, compileErr)
		}
		if !isParameter {
			return t
		}
		st.parameters = append(st.parameters, p)
		return "$" + strconv.Itoa(len(st.parameters))
	})
	if strings.HasPrefix(text, "classpath:") || strings.HasPrefix(text, "file:") {
		err = errors.New("a statement cannot come from a file; write it here, or in application.properties")
	}
	st.givesRows = len(words) > 0 && (slices.Contains(rowsFirst, words[0]) || slices.Contains(words, "returning"))
	return st, err
}

// bind returns the values of the parameters. As in Camel, a name is looked up first among the members of the body, then
// among the headers, and then among the variables.
func (st statement) bind(ctx context.Context, ex *route.Exchange, d dataSource) ([]any, error) {
	var body jsondoc.Value
	if slices.ContainsFunc(st.parameters, func(p parameter) bool { return p.expression == nil }) {
		view, err := ex.View(ctx)
		if err != nil {
			return nil, err
		}
		body, _ = jsondoc.Parse(view.Text(), ex.Limits().Depth) // a body that is not JSON has no members
	}
	values := make([]any, len(st.parameters))
	for i, p := range st.parameters {
		var v any
		var err error
		if member := body.Get(p.name); p.expression != nil {
			v, err = p.expression.Evaluate(ctx, ex)
		} else if member.Kind() != jsondoc.Missing {
			v = route.JSON(member.Raw())
		} else if v = ex.Header(p.name); v == nil {
			if v = ex.Variable(p.name); v == nil && !slices.ContainsFunc(ex.Headers, func(h route.Header) bool { return strings.EqualFold(h.Name, p.name) }) {
				err = java.Raise(java.SQL, fmt.Errorf("the message has no member, header or variable named %s", p.name))
			}
		}
		if values[i] = d.value(v); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// value converts v for the driver. PostgreSQL gets text, which it converts to the column's type without losing
// precision. SQLite gets a typed value, because it stores a value according to the value's own type.
func (d dataSource) value(v any) any {
	if encoded, ok := v.(textio.Encoded); ok {
		v = encoded.Text
	}
	text, isText := v.(string)
	if raw, ok := v.(route.JSON); ok && strings.HasPrefix(string(raw), `"`) {
		isText = json.Unmarshal([]byte(raw), &text) == nil
	}
	if b, ok := v.([]byte); ok || isText && (!utf8.ValidString(text) || strings.ContainsRune(text, 0)) {
		return append(append([]byte{}, b...), text...)
	} else if isText {
		return text
	} else if text = route.Text(v); v == nil || text == "null" {
		return nil
	} else if !d.isSQLite() {
		return text
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	} else if f, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		return f
	} else if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}
