package kamelet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// An edit is a processor that changes a JSON body. It returns the new body, or "" to leave the body unchanged.
type edit func(ctx context.Context, ex *route.Exchange, body jsondoc.Value) (string, error)

// fieldAction returns an action that works on the members of a JSON body. The actions preserve the order of the members
// and the original text of their values.
func fieldAction(name string, values map[string]string) (route.Processor, error) {
	field, fields := values["field"], names(values["fields"])
	switch name {
	case "drop-field-action":
		return eachMember(func(name string, v jsondoc.Value) (string, string, error) {
			if name == field {
				return name, "", nil
			}
			return name, v.Raw(), nil
		}), nil
	case "mask-field-action":
		return eachMember(func(name string, v jsondoc.Value) (string, string, error) {
			if !slices.Contains(fields, name) {
				return name, v.Raw(), nil
			}
			text, err := mask(name, v, values["replacement"])
			return name, text, err
		}), nil
	case "replace-field-action":
		return replaceFields(values)
	case "insert-field-action":
		return insertField(field, values["value"])
	case "hoist-field-action":
		return edit(func(_ context.Context, ex *route.Exchange, body jsondoc.Value) (string, error) {
			ex.Headers.Set("Content-Type", "application/json")
			return "{" + jsondoc.Quote(field) + ":" + body.Raw() + "}", nil
		}), nil
	case "extract-field-action":
		header := values["headerOutputName"]
		if header == "none" {
			header = "CamelKameletsExtractFieldName"
		}
		return edit(func(_ context.Context, ex *route.Exchange, body jsondoc.Value) (string, error) {
			switch v := body.Get(field); {
			case values["headerOutput"] == "true":
				ex.Headers.Set(header, java.Export(java.Of(v)))
				return "", nil
			case v.Kind() == jsondoc.Missing:
				return "null", nil
			case values["trimField"] == "true":
				return "", ex.SetValue(java.Export(java.Of(v)))
			default:
				return v.Raw(), nil
			}
		}), nil
	}
	return edit(func(_ context.Context, ex *route.Exchange, body jsondoc.Value) (string, error) { // value-to-key-action
		key, err := members(body, func(name string, v jsondoc.Value) (string, string, error) {
			if !slices.Contains(fields, name) {
				return name, "", nil
			}
			return name, v.Raw(), nil
		})
		ex.Headers.Set(route.KeyHeader, java.Text(route.JSON(key))) // formatted like Java's Map.toString
		return "", err
	}), nil
}

func names(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// Process applies the edit. It leaves a null body, such as a Kafka tombstone, unchanged.
func (e edit) Process(ctx context.Context, ex *route.Exchange) error {
	view, err := ex.View(ctx)
	if err != nil || ex.IsNull() {
		return err
	}
	body, err := jsondoc.Parse(view.Text(), ex.Limits().Depth)
	if err != nil {
		return java.Raise(java.JSONParse, fmt.Errorf("body: %w", err))
	}
	text, err := e(ctx, ex, body)
	if _, unmarshalled := ex.Value().(route.JSON); err != nil || text == "" {
		return err
	} else if unmarshalled && jsondoc.IsContainer(text) {
		return ex.SetValue(route.JSON(text))
	}
	return ex.SetValue(text)
}

// A change returns the new name and JSON value of an object's member. An empty value removes the member.
type change func(name string, v jsondoc.Value) (string, string, error)

func members(object jsondoc.Value, f change) (string, error) {
	if object.Kind() != jsondoc.Object { // fail, because the body may contain the data that should be dropped or masked
		return "", java.Raise(java.IllegalArgument, errors.New("the body is not a JSON object"))
	}
	var kept []string
	for v := range object.Children() {
		name, text, err := f(v.Key(), v)
		if err != nil {
			return "", err
		} else if text != "" {
			kept = append(kept, jsondoc.Quote(name)+":"+text)
		}
	}
	return "{" + strings.Join(kept, ",") + "}", nil
}

func eachMember(f change) edit {
	return func(_ context.Context, _ *route.Exchange, body jsondoc.Value) (string, error) {
		return members(body, f)
	}
}

func mask(name string, v jsondoc.Value, replacement string) (string, error) {
	var number json.Number
	switch {
	case v.Kind() == jsondoc.String:
		return jsondoc.Quote(replacement), nil
	case v.Raw() == "null":
		return v.Raw(), nil
	case v.Kind() == jsondoc.Number && json.Unmarshal([]byte(replacement), &number) == nil && number != "":
		return number.String(), nil
	}
	return "", java.Raise(java.IllegalArgument, fmt.Errorf("the replacement does not fit the type of %s", name))
}

func replaceFields(values map[string]string) (route.Processor, error) {
	renames, enabled, disabled := map[string]string{}, names(values["enabled"]), names(values["disabled"])
	for _, rename := range names(values["renames"]) {
		from, to, ok := strings.Cut(rename, ":")
		if renames[from] = to; !ok {
			return nil, errors.New("write renames as old:new, with commas between them")
		}
	}
	return eachMember(func(name string, v jsondoc.Value) (string, string, error) {
		if values["enabled"] != "all" && !slices.Contains(enabled, name) || values["disabled"] != "none" && slices.Contains(disabled, name) {
			return "", "", nil
		} else if to := renames[name]; to != "" {
			name = to
		}
		return name, v.Raw(), nil
	}), nil
}

func insertField(field, value string) (route.Processor, error) {
	template, err := lang.Simple(value)
	return edit(func(ctx context.Context, ex *route.Exchange, body jsondoc.Value) (string, error) {
		filled, err := template.Evaluate(ctx, ex)
		if err != nil {
			return "", err
		}
		added, text := jsondoc.Quote(route.Text(filled)), body.Raw()
		if body.Kind() != jsondoc.Array {
			text, err = members(body, func(name string, v jsondoc.Value) (string, string, error) {
				if name == field {
					return name, added, nil
				}
				return name, v.Raw(), nil
			})
			if err != nil || body.Get(field).Kind() != jsondoc.Missing {
				return text, err
			}
			added = jsondoc.Quote(field) + ":" + added
		}
		start, end := strings.TrimSpace(text[:len(text)-1]), text[len(text)-1:]
		if len(start) > 1 {
			start += ","
		}
		return start + added + end, nil
	}), err
}
