// Package option fills tagged structs from text, for URI options and YAML keys alike.
//
// A field's tag gives its name; `doc`, `alias`, `default`, `env`, `enum` and `min` describe it further.
package option

import (
	"encoding"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Field is one option of a struct.
type Field struct {
	// Name and Role are the parts of the tag before and after its comma.
	Name, Role string
	// Alias, Default and Env cache the tags of those names, which are read for every URI.
	Alias, Default, Env string
	reflect.StructTag
	index []int
	kind  reflect.Type
}

// Fields lists the fields of struct type t that have the tag key, including the fields of embedded structs. A struct
// field with the tag "within" is treated as if it were embedded, because Go cannot embed a type parameter.
func Fields(t reflect.Type, key string) []Field {
	var fields []Field
	for _, f := range reflect.VisibleFields(t) {
		if tag, ok := f.Tag.Lookup(key); ok {
			name, role, _ := strings.Cut(tag, ",")
			fields = append(fields, Field{name, role, f.Tag.Get("alias"), f.Tag.Get("default"), f.Tag.Get("env"), f.Tag, f.Index, f.Type})
		} else if _, ok := f.Tag.Lookup("within"); ok {
			for _, inner := range Fields(f.Type, key) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
		}
	}
	return fields
}

// Names returns the names of the fields, skipping any field without a name.
func Names(fields []Field) []string {
	var names []string
	for _, f := range fields {
		if f.Name != "" {
			names = append(names, f.Name)
		}
	}
	return names
}

// Find returns the field with the given name, which may be in kebab case.
func Find(fields []Field, name string) (Field, bool) {
	name = CamelCase(name)
	i := slices.IndexFunc(fields, func(f Field) bool {
		return f.Name != "" && name != "" && (CamelCase(f.Name) == name || f.Alias == name)
	})
	if i < 0 {
		return Field{}, false
	}
	return fields[i], true
}

// CamelCase turns set-header into setHeader. Camel's files use both forms.
func CamelCase(name string) string {
	if !strings.Contains(name, "-") {
		return name
	}
	words := strings.Split(name, "-")
	for i, word := range words[1:] {
		if word != "" {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// In returns the field's value in the struct owner.
func (f Field) In(owner reflect.Value) reflect.Value { return owner.FieldByIndex(f.index) }

// Set parses text into the field of owner. An error is a phrase such as "use true or false", which the caller appends
// to the option's name and value.
func (f Field) Set(owner reflect.Value, text string) error {
	if enum := f.Get("enum"); enum != "" {
		choices := strings.Split(enum, ",")
		i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, strings.TrimSpace(text)) })
		if i < 0 {
			return errors.New("use " + OneOf(choices))
		}
		text = choices[i]
	}
	var err error
	switch p := f.In(owner).Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		err = p.UnmarshalText([]byte(text))
	case *string:
		*p = text
	case *[]string:
		*p = list(text)
	case *bool:
		*p, err = Bool(text)
	case *time.Duration:
		*p, err = Duration(text)
	case *int:
		*p, err = f.integer(text)
	case *float64:
		if *p, err = strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || !(*p >= 0 && *p < math.MaxInt32) {
			err = errors.New("use a number, 0 or more")
		}
	default:
		panic(fmt.Sprintf("option: field %q has the unsupported type %T", f.Name, p))
	}
	return err
}

func (f Field) integer(text string) (int, error) {
	least, _ := strconv.Atoi(f.Get("min"))
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < least {
		return 0, fmt.Errorf("use a whole number, %d or more", least)
	}
	return n, nil
}

func list(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Bool parses true, yes, on or enabled, and false, no, off or disabled, ignoring case.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "enabled":
		return true, nil
	case "false", "no", "off", "disabled":
		return false, nil
	}
	return false, errors.New("use true or false")
}

// Duration parses Camel's forms: a bare number of milliseconds, 5s, 1h30m or 2d.
func Duration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		text += "ms"
	}
	var whole time.Duration
	if days, rest, ok := strings.Cut(text, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			whole, text = time.Duration(n)*24*time.Hour, "0s"+rest
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("use milliseconds, or a duration such as 5s or 1h30m")
	}
	return whole + d, nil
}

// Percent parses a percentage from 0% to 100%. The % sign is required, because a bare 1 could mean either 100% or 1%.
func Percent(text string) (float64, error) {
	number, ok := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), ",", ".", 1), 64)
	if !ok || err != nil || !(percent >= 0 && percent <= 100) {
		return 0, errors.New("use a percentage from 0% to 100%, with the % sign")
	}
	return percent, nil
}

var periodPattern = regexp.MustCompile(`^(\d{1,6}) ?(h|d|w|mo|y)$`)

// Period parses a retention period such as 30d or 7y. A month is 31 days and a year is 366 days, so that data that must
// be kept for the period is never removed early.
func Period(text string) (time.Duration, error) {
	m := periodPattern.FindStringSubmatch(text)
	if m == nil {
		return 0, errors.New("use a number with h, d, w, mo or y, such as 7y")
	}
	n, _ := strconv.Atoi(m[1])
	const longest = 250 * 366 * 24 // hours; a Duration holds little more
	return time.Duration(min(n*map[string]int{"h": 1, "d": 24, "w": 7 * 24, "mo": 31 * 24, "y": 366 * 24}[m[2]], longest)) * time.Hour, nil
}

// LogLevel returns the level that Camel calls TRACE, DEBUG, INFO, WARN, ERROR or OFF.
func LogLevel(name string) slog.Level {
	return map[string]slog.Level{
		"TRACE": slog.LevelDebug - 4, "DEBUG": slog.LevelDebug, "WARN": slog.LevelWarn, "ERROR": slog.LevelError, "OFF": math.MinInt,
	}[name]
}
